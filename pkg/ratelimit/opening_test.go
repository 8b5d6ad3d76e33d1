package ratelimit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

// opening is the start of a run, in which finding the limit weighs most.
const opening = 35 * second

// limitReq is nginx's, with no burst.
func limitReq(rate float64) site { return refusingWith(ratelimit.Unavailable, bucket(rate, 1, 0)) }

var openings = []row{
	{"fixed window, 10 a second", roomy, func() site { return fixedWindow(10, second) }, 10, opening, 93, 1.7},
	{"fixed window, 20 a second", roomy, func() site { return fixedWindow(20, second) }, 20, opening, 93, 1},
	{"fixed window, 50 a second", roomy, func() site { return fixedWindow(50, second) }, 50, opening, 91, 1},
	{"fixed window, 100 a second", roomy, func() site { return fixedWindow(100, second) }, 100, opening, 90, 1},
	{"fixed window, 100 in 4 s", roomy, func() site { return fixedWindow(100, 4*second) }, 25, opening, 93, 1.5},
	{"sliding window, 10 a second", roomy, func() site { return slidingWindow(10, second) }, 10, opening, 94, 1.5},
	{"sliding window, 20 a second", roomy, func() site { return slidingWindow(20, second) }, 20, opening, 93, 1},
	{"sliding window, 50 a second", roomy, func() site { return slidingWindow(50, second) }, 50, opening, 92, 1},
	{"sliding window, 100 a second", roomy, func() site { return slidingWindow(100, second) }, 100, opening, 90, 1},
	{"sliding window, 100 in 4 s", roomy, func() site { return slidingWindow(100, 4*second) }, 25, opening, 94, 1.2},
	{"no burst, 10/s", roomy, func() site { return bucket(10, 1, 0) }, 10, opening, 92, 1.4},
	{"no burst, 20/s", roomy, func() site { return bucket(20, 1, 0) }, 20, opening, 89, 1},
	{"no burst, 100/s", roomy, func() site { return bucket(100, 1, 0) }, 100, opening, 72, 1},
	{"no burst, 10/s, bare 503s", roomy, func() site { return limitReq(10) }, 10, opening, 91, 2.3},
	{"no burst, 20/s, bare 503s", roomy, func() site { return limitReq(20) }, 20, opening, 89, 1},
	{"no burst, 10/s, bare 503s, uneven network", roomy, func() site { return jittery(3*ms, limitReq(10)) }, 10, opening, 81, 3.2},
	{"no burst, 20/s, bare 503s, uneven network", roomy, func() site { return jittery(3*ms, limitReq(20)) }, 20, opening, 71, 2.1},
	{"sliding window, 20 a second, uneven network", roomy, func() site { return jittery(3*ms, slidingWindow(20, second)) }, 20, opening, 86, 1},
	{"token bucket, 12/s", roomy, func() site { return bucket(12, 6, 0) }, 12, opening, 97, 1.3},
	{"token bucket, 110/s", roomy, func() site { return bucket(110, 25, 0) }, 110, opening, 92, 1},
}

// mean runs a row with each seed. It returns the mean of each figure, and of the limit used once settled.
func (r row) mean(tb testing.TB) (used, usedLate, refused float64) {
	tb.Helper()
	const seeds = 12
	for seed := range uint64(seeds) {
		run := simulate(r.settings, r.site(), r.length, seed)
		used += run.used(r.limit, 0, r.length) / seeds
		usedLate += run.used(r.limit, settled, r.length) / seeds
		refused += run.between(0, r.length).refusedPercent() / seeds
	}
	if used < r.leastUsed || refused > r.mostRefused {
		tb.Errorf("%s: %.1f%% used and %.2f%% refused; want at least %g%% and at most %g%%", r.name, used, refused, r.leastUsed, r.mostRefused)
	}
	return used, usedLate, refused
}

// best is what a run uses that need not search: it climbs to the ceiling that suits the source best.
func (r row) best() (best float64) {
	const seeds = 3
	for _, share := range []float64{0.75, 0.78, 0.8, 0.85, 0.9, 0.95, 0.96, 0.97, 0.98, 0.99, 1} {
		settings, used := r.settings, 0.0
		settings.Ceiling = share * r.limit
		for seed := range uint64(seeds) {
			used += simulate(settings, r.site(), r.length, seed).used(r.limit, 0, r.length) / seeds
		}
		best = max(best, used)
	}
	return best
}

func TestLimitsAreNearlyFilledAtOnce(t *testing.T) {
	for _, r := range openings {
		r.mean(t)
	}
}

// BenchmarkOpening prints the table of the first 35 s in docs/pace.md.
func BenchmarkOpening(b *testing.B) {
	for b.Loop() {
		fmt.Println("| source | limit used | from 10 s on | refused | with the best `max_rate` |\n|---|---|---|---|---|")
		for _, r := range openings {
			used, usedLate, refused := r.mean(b)
			fmt.Printf("| %s | %.1f%% | %.1f%% | %.2f%% | %.1f%% |\n", r.name, used, usedLate, refused, r.best())
		}
	}
}

// ask sends a site one request at a time for a while.
func (c *caller) ask(s site, length time.Duration) {
	for end, random := c.now.Add(length), rand.New(rand.NewPCG(0, 1)); c.now.Before(end); {
		at := c.Next(c.now)
		c.send(1, answer{Signal: s(request{at: at, random: random}).Signal})
	}
}

func TestTheSizeOfAWindowIsFound(t *testing.T) {
	for name, window := range map[string]func(int, time.Duration) site{"fixed": fixedWindow, "sliding": slidingWindow} {
		for _, w := range []struct {
			size   int
			length time.Duration
		}{{7, second}, {23, second}, {33, 2 * second}, {64, 3 * second}, {47, 5 * second}, {90, 10 * second}} {
			c := newCaller(roomy)
			c.ask(window(w.size, w.length), 30*second+2*w.length)
			if got := c.state().Limit * w.length.Seconds(); math.Abs(got-float64(w.size)) > 1 {
				t.Errorf("a %s window of %d in %s is taken for %.1f:\n%s", name, w.size, w.length, got, c.reasons())
			}
		}
	}
}

func TestOneRefusalIsNotRemembered(t *testing.T) {
	c := newCaller(flatOut(20))
	c.send(100, served)
	c.send(1, throttled)
	c.send(1, served)
	if rate := c.state().Rate; rate >= 20 || c.Snapshot().Limit != 0 {
		t.Errorf("the pace is %g, and the next run would know %+v", rate, c.Snapshot())
	}
}

func TestSlowAnswersSlowTheClimb(t *testing.T) {
	climb := func(latency time.Duration) float64 {
		c := newCaller(roomy)
		c.send(10, answer{Latency: latency})
		return c.state().Rate
	}
	if prompt, tardy := climb(20*ms), climb(300*ms); prompt < 1.5*tardy {
		t.Errorf("ten answers take the pace to %g if they are prompt, and to %g if not", prompt, tardy)
	}
}
