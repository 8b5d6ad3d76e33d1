package ratelimit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

const firstStretch = 100 * second

// stating adds the same wait to each throttle, whether or not so much is needed.
func stating(wait time.Duration, s site) site {
	return edited(s, func(_ request, a *answer) {
		if a.Signal == ratelimit.Throttle {
			a.Wait = wait
		}
	})
}

// exactWindow is a fixed window whose throttles state the time until its end.
func exactWindow(limit int, window time.Duration) site {
	return edited(advertised(limit, window), func(_ request, a *answer) {
		if a.Quota = (classify.Quota{}); a.Signal == ratelimit.Success {
			a.Wait = 0
		}
	})
}

// threefold leaves room to overshoot a limit.
func threefold(limit float64) ratelimit.Settings {
	return ratelimit.Settings{Start: 2, Ceiling: 3 * limit, Concurrency: 4 + int(limit/8)}
}

func wantEarlyUse(t *testing.T, r run, limit, leastUsed float64) {
	t.Helper()
	used, refused := r.used(limit, 0, firstStretch), r.between(0, firstStretch).refusedPercent()
	if used < leastUsed || refused > 3 {
		t.Errorf("%.1f%% used and %.2f%% refused; want at least %g%% and at most 3%%", used, refused, leastUsed)
	}
}

func TestNeedlessWaitDoesNotHideTheLimit(t *testing.T) {
	// The marks fall with the wait because finding a limit takes three or four of them.
	for wait, leastUsed := range map[time.Duration]float64{second: 85, 3 * second: 79, 10 * second: 55} {
		for _, b := range []struct{ rate, burst float64 }{{3, 2}, {3, 9}, {7, 2}, {7, 5}, {7, 21}, {20, 5}, {20, 15}, {20, 60}, {100, 25}, {100, 70}, {100, 300}} {
			eachSeed(t, fmt.Sprint(b, " asking for ", wait), func(t *testing.T, seed uint64) {
				wantEarlyUse(t, simulate(threefold(b.rate), stating(wait, bucket(b.rate, b.burst, 0)), firstStretch, seed), b.rate, leastUsed)
			})
		}
	}
}

// With no burst, uneven arrival alone is refused, so only a slow source can be filled.
func TestNeedlessWaitWithNoBurst(t *testing.T) {
	for wait, leastUsed := range map[time.Duration]float64{second: 85, 3 * second: 75, 10 * second: 55} {
		for _, rate := range []float64{3, 7} {
			eachSeed(t, fmt.Sprint(rate, " asking for ", wait), func(t *testing.T, seed uint64) {
				wantEarlyUse(t, simulate(threefold(rate), stating(wait, bucket(rate, 1, 0)), firstStretch, seed), rate, leastUsed)
			})
		}
	}
}

func TestExactWaitFillsItsWindow(t *testing.T) {
	for _, window := range []time.Duration{second, 3 * second, 10 * second} {
		for _, rate := range []float64{3, 7, 20, 100} {
			eachSeed(t, fmt.Sprint(rate, " over ", window), func(t *testing.T, seed uint64) {
				site := exactWindow(int(rate*window.Seconds()), window)
				wantEarlyUse(t, simulate(threefold(rate), site, firstStretch, seed), rate, 85)
			})
		}
	}
}

func TestRandomThrottlesWithWaitsDoNotWearThePaceDown(t *testing.T) {
	eachSeed(t, "1%", func(t *testing.T, seed uint64) {
		r := simulate(defaults, stating(second, flaky(0.01, ratelimit.Throttle, healthy)), hour, seed)
		if used := r.used(defaults.Ceiling, 0, hour); used < 80 {
			t.Errorf("%.1f%% used", used)
		}
	})
}

// A cut starts from what was really sent, which may be far under the pace.
func TestSlowCallerSoonRegainsItsPace(t *testing.T) {
	const gap = 1400 * ms
	c := newCaller(defaults)
	sendSlowly := func(times int) {
		for range times {
			c.now = c.now.Add(gap)
			c.send(1, served)
		}
	}
	sendSlowly(20)
	c.now = c.now.Add(gap)
	c.send(1, answer{Signal: ratelimit.Throttle, Wait: 3 * second})
	c.send(1, served)
	if kept := c.state().Rate * gap.Seconds(); kept < 0.69 {
		t.Errorf("the cut kept %.0f%% of what was sent", 100*kept)
	}
	if sendSlowly(12); c.state().Rate*gap.Seconds() < 1 {
		t.Errorf("a pace of %g still holds the caller back", c.state().Rate)
	}
}
