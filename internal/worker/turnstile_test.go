package worker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnstileIsFirstComeFirstServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ts turnstiles
		began := time.Now()
		got := make([]time.Duration, 6) // when each was let in, or -1
		for i, patience := range []time.Duration{0, 0, time.Hour, time.Second, time.Hour, time.Hour} {
			go func() {
				got[i] = -1
				if l := ts.join(t.Context(), "shop", 2, patience); l != nil {
					got[i] = time.Since(began)
					time.Sleep(time.Duration(i+1) * time.Minute)
					ts.leave(l)
				}
			}()
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if want := []time.Duration{0, 0, time.Minute, -1, 2 * time.Minute, 4 * time.Minute}; !slices.Equal(got, want) || len(ts.bySource) > 0 {
			t.Errorf("let in at %v, want %v; %d turnstiles are left", got, want, len(ts.bySource))
		}
	})
}

func TestTurnstileFollowsTheLatestWidth(t *testing.T) {
	var ts turnstiles
	first, _ := ts.queue("shop", 1)
	_, second := ts.queue("shop", 1)
	_, third := ts.queue("shop", 2)
	select {
	case <-second:
	default:
		t.Error("a wider turnstile did not let the oldest in")
	}
	ts.queue("shop", 1)
	ts.leave(first)
	select {
	case <-third:
		t.Error("a narrower turnstile let one more in")
	default:
	}
}
