package tasks_test

import (
	"math"
	"testing"
	"time"

	"github.com/heed/heed/pkg/tasks"
)

func TestDelayRanges(t *testing.T) {
	const s = time.Second
	b := tasks.Backoff{Base: s, Cap: 30 * s}
	for _, c := range []struct {
		jitter          tasks.Jitter
		n               int
		last, low, high time.Duration
	}{
		{"", 1, 0, 0, s},
		{tasks.FullJitter, 0, 0, 0, s},
		{tasks.FullJitter, 4, 0, 0, 8 * s},
		{tasks.FullJitter, math.MaxInt, 0, 0, 30 * s},
		{tasks.EqualJitter, 1, 0, s / 2, s},
		{tasks.EqualJitter, 4, 0, 4 * s, 8 * s},
		{tasks.EqualJitter, 99, 0, 15 * s, 30 * s},
		{tasks.DecorrelatedJitter, 1, 0, s, 3 * s},
		{tasks.DecorrelatedJitter, 2, 5 * s, s, 15 * s},
		{tasks.DecorrelatedJitter, 2, math.MaxInt64, s, 30 * s},
	} {
		// The delay is spread evenly over its range, even where the cap binds.
		for _, draw := range []float64{0, 0.25, 0.5, 0.875} {
			want := c.low + time.Duration(draw*float64(c.high-c.low))
			if got := b.Delay(c.jitter, c.n, c.last, draw); got != want {
				t.Errorf("%+v at %v: got %s, want %s", c, draw, got, want)
			}
		}
	}
}

func TestDelayNeverOverflows(t *testing.T) {
	for _, b := range []tasks.Backoff{{}, {Base: time.Hour, Cap: time.Second}, {Base: math.MaxInt64, Cap: math.MaxInt64}} {
		for _, j := range jitters {
			if got := b.Delay(j, 1000, math.MaxInt64, math.Nextafter(1, 0)); got < b.Cap/2 || got > b.Cap {
				t.Errorf("%+v with %s jitter: got %s", b, j, got)
			}
		}
	}
}

var jitters = []tasks.Jitter{tasks.FullJitter, tasks.EqualJitter, tasks.DecorrelatedJitter}
