package cores

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyHeavyWorkWaitsAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := NewLimiter()
		wait := func(size int64) time.Duration {
			began := time.Now()
			limiter.Acquire(size)()
			return time.Since(began)
		}
		for round := range 2 { // the second finds as many places as the first
			var releases []func()
			for range runtime.GOMAXPROCS(0) {
				if waited := wait(light + 1); waited != 0 {
					t.Errorf("round %d: with a core free, work waited %s", round, waited)
				}
				releases = append(releases, limiter.Acquire(light+1))
			}
			if waited := wait(light); waited != 0 {
				t.Errorf("round %d: light work waited %s", round, waited)
			}
			if waited := wait(light + 1); waited != longestHold {
				t.Errorf("round %d: behind work that does not end, more waited %s", round, waited)
			}
			for _, release := range releases {
				release()
			}
			synctest.Wait()
		}
	})
}
