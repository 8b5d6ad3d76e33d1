package clock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if !clock.Sleep(ctx, time.Second) || clock.Sleep(ctx, time.Hour) || clock.Sleep(ctx, 0) || time.Since(began) != time.Minute {
			t.Errorf("want one whole sleep and two cut short in a minute; took %s", time.Since(began))
		}
	})
}

func TestZeroTimeIsNeitherSoonerNorLater(t *testing.T) {
	var zero time.Time
	first, second := time.Unix(1, 0), time.Unix(2, 0)
	for _, c := range []struct{ a, b, sooner, later time.Time }{{first, second, first, second}, {zero, first, first, first}, {zero, zero, zero, zero}} {
		for _, pair := range [][2]time.Time{{c.a, c.b}, {c.b, c.a}} {
			if sooner, later := clock.Sooner(pair[0], pair[1]), clock.Later(pair[0], pair[1]); !sooner.Equal(c.sooner) || !later.Equal(c.later) {
				t.Errorf("of %v, the sooner is %s and the later %s", pair, sooner, later)
			}
		}
	}
}
