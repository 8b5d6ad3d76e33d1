package worker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLaneIsFirstComeFirstServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ls lanes
		began := time.Now()
		got := make([]time.Duration, 6) // when each was let in, or -1
		for i, patience := range []time.Duration{0, 0, time.Hour, time.Second, time.Hour, time.Hour} {
			go func() {
				got[i] = -1
				if l := ls.join(t.Context(), "shop", 2, patience); l != nil {
					got[i] = time.Since(began)
					time.Sleep(time.Duration(i+1) * time.Minute)
					ls.leave(l)
				}
			}()
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if want := []time.Duration{0, 0, time.Minute, -1, 2 * time.Minute, 4 * time.Minute}; !slices.Equal(got, want) || len(ls.bySource) > 0 {
			t.Errorf("let in at %v, want %v; %d lanes are left", got, want, len(ls.bySource))
		}
	})
}

func TestLaneFollowsTheLatestWidth(t *testing.T) {
	var ls lanes
	first, _ := ls.queue("shop", 1)
	_, second := ls.queue("shop", 1)
	_, third := ls.queue("shop", 2)
	select {
	case <-second:
	default:
		t.Error("a wider lane did not let the oldest in")
	}
	ls.queue("shop", 1)
	ls.leave(first)
	select {
	case <-third:
		t.Error("a narrower lane let one more in")
	default:
	}
}
