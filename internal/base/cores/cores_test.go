package cores

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyHeavyWorkWaitsAndOnlyForOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns()
		wait := func(size int64) time.Duration {
			began := time.Now()
			turns.Take(size)()
			return time.Since(began)
		}
		for round := range 2 { // the second finds as many turns as the first
			var ends []func()
			for range runtime.GOMAXPROCS(0) {
				if waited := wait(light + 1); waited != 0 {
					t.Errorf("round %d: with a core free, work waited %s", round, waited)
				}
				ends = append(ends, turns.Take(light+1))
			}
			if waited := wait(light); waited != 0 {
				t.Errorf("round %d: light work waited %s", round, waited)
			}
			if waited := wait(light + 1); waited != longestTurn {
				t.Errorf("round %d: behind work that does not end, more waited %s", round, waited)
			}
			for _, end := range ends {
				end()
			}
			synctest.Wait()
		}
	})
}
