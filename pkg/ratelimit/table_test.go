package ratelimit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

const (
	minute = time.Minute
	hour   = time.Hour
)

var (
	defaults = ratelimit.Settings{Start: 2, Ceiling: 10, Concurrency: 4}
	roomy    = ratelimit.Settings{Start: 2, Ceiling: 500, Concurrency: 16}
	wide     = ratelimit.Settings{Start: 2, Ceiling: 2000, Concurrency: 64}
)

func flatOut(rate float64) ratelimit.Settings {
	return ratelimit.Settings{Start: rate, Ceiling: rate, Concurrency: 16}
}

// A row is one modelled source, and what every seed must reach on it.
type row struct {
	name        string
	settings    ratelimit.Settings
	site        func() site
	limit       float64 // what it can serve, in requests a second
	length      time.Duration
	leastUsed   float64 // percent of the limit
	mostRefused float64 // percent of the requests
}

var strayAndLimit = row{"12/s, and 1% random 429s", roomy, func() site { return flaky(0.01, ratelimit.Throttle, bucket(12, 6, 0)) }, 12, hour, 95, 4}

var table = []row{
	{"token bucket, 0.5/s", defaults, func() site { return bucket(0.5, 3, 0) }, 0.5, 4 * hour, 95, 0.5},
	{"token bucket, 2/s", defaults, func() site { return bucket(2, 2, 0) }, 2, hour, 95, 0.5},
	{"token bucket, 2/s, no burst", defaults, func() site { return bucket(2, 1, 0) }, 2, hour, 95, 0.5},
	{"token bucket, 12/s", roomy, func() site { return bucket(12, 6, 0) }, 12, hour, 95, 0.5},
	{"token bucket, 12/s, burst of 1,000", roomy, func() site { return bucket(12, 1000, 0) }, 12, hour, 95, 0.5},
	{"token bucket, 12/s, starting at 200/s", flatOut(200), func() site { return bucket(12, 6, 0) }, 12, hour, 95, 0.5},
	{"token bucket, 20/s, slow and uneven answers", wide, func() site { return slow(300*ms, 0.8, bucket(20, 10, 0)) }, 20, hour, 95, 0.5},
	{"token bucket, 110/s", roomy, func() site { return bucket(110, 25, 0) }, 110, hour, 95, 0.5},
	{"token bucket, 100/s, no burst", roomy, func() site { return bucket(100, 1, 0) }, 100, hour, 75, 0.5},
	{"token bucket, 500/s", wide, func() site { return bucket(500, 50, 0) }, 500, hour, 95, 0.5},
	{"12/s, refusals count against it", roomy, func() site { return bucket(12, 6, 1) }, 12, hour, 95, 0.5},
	{"12/s, a ban after 10 refusals in a minute", roomy, func() site { return banning(10, bucket(12, 6, 0)) }, 12, hour, 95, 0.5},
	{"12/s, signalled by bare 503s", roomy, func() site { return refusingWith(ratelimit.Unavailable, bucket(12, 6, 0)) }, 12, hour, 95, 0.5},
	{"2/s, bare 503s, starting at 100/s", flatOut(100), func() site { return refusingWith(ratelimit.Unavailable, bucket(2, 4, 0)) }, 2, 2 * hour, 95, 0.5},
	{"12/s, signalled by timeouts", roomy, func() site { return refusingWith(ratelimit.Timeout, bucket(12, 6, 0)) }, 12, hour, 95, 0.5},
	{"12/s, each refusal costs 1 s", roomy, func() site { return penalising(second, bucket(12, 6, 0)) }, 12, hour, 95, 0.5},
	{"12/s, each refusal costs 60 s", roomy, func() site { return penalising(minute, bucket(12, 6, 0)) }, 12, 4 * hour, 85, 0.5},
	{"7/s, each refusal asks for 3 s", defaults, func() site { return stating(3*second, bucket(7, 5, 0)) }, 7, hour, 90, 0.5},
	strayAndLimit,
	{"fixed window, 20 a second", roomy, func() site { return fixedWindow(20, second) }, 20, hour, 90, 1},
	{"fixed window, 100 in 10 s", roomy, func() site { return fixedWindow(100, 10*second) }, 10, hour, 90, 1},
	{"fixed window, 100 in 10 s, exact Retry-After", roomy, func() site { return exactWindow(100, 10*second) }, 10, hour, 90, 1},
	{"fixed window, 60 a minute", defaults, func() site { return fixedWindow(60, minute) }, 1, 4 * hour, 90, 1},
	{"fixed window, 1,000 a minute", roomy, func() site { return fixedWindow(1000, minute) }, 1000.0 / 60, hour, 90, 1},
	{"fixed window, 5,000 an hour", defaults, func() site { return fixedWindow(5000, hour) }, 5000.0 / 3600, 12 * hour, 90, 1},
	{"sliding window, 100 in 10 s", roomy, func() site { return slidingWindow(100, 10*second) }, 10, hour, 90, 1},
	{"sliding window, 60 a minute", defaults, func() site { return slidingWindow(60, minute) }, 1, 4 * hour, 90, 1},
	{"sliding window, 1,000 a minute", roomy, func() site { return slidingWindow(1000, minute) }, 1000.0 / 60, hour, 90, 1},
	{"sliding window, 5,000 an hour", defaults, func() site { return slidingWindow(5000, hour) }, 5000.0 / 3600, 12 * hour, 90, 1},
	{"advertised, 100 in 4 s", roomy, func() site { return advertised(100, 4*second) }, 25, hour, 98, 0},
	{"advertised, 60 a minute", defaults, func() site { return advertised(60, minute) }, 1, hour, 98, 0},
	{"advertised, 5,000 an hour", defaults, func() site { return advertised(5000, hour) }, 5000.0 / 3600, 12 * hour, 98, 0},
	{"advertised token bucket, 20/s", roomy, func() site { return advertisedBucket(20, 60) }, 20, hour, 98, 0},
	{"advertised, 10 a second", roomy, func() site { return advertised(10, second) }, 10, hour, 85, 0},
	{"advertised, 100 in 10 s, slow and uneven answers", roomy, func() site { return slow(300*ms, 0.8, advertised(100, 10*second)) }, 10, hour, 90, 0},
	{"healthy, 1% random 429s", defaults, func() site { return flaky(0.01, ratelimit.Throttle, healthy) }, 10, hour, 85, 1.2},
	{"healthy, 1% random 503s", defaults, func() site { return flaky(0.01, ratelimit.Unavailable, healthy) }, 10, hour, 85, 1.2},
	{"healthy, 25% random 503s", defaults, func() site { return flaky(0.25, ratelimit.Unavailable, healthy) }, 7.5, hour, 85, 26},
	{"healthy, very uneven latency", roomyDefaults, func() site { return slow(200*ms, 1, healthy) }, 10, hour, 98, 0},
	{"healthy, five times slower after a minute", roomyDefaults, func() site {
		return switching(slow(100*ms, 0.3, healthy), minute, slow(500*ms, 0.3, healthy))
	}, 10, hour, 98, 0},
	{"a queue that serves 80/s", wide, func() site { return queue(4, 50*ms, 0) }, 80, hour, 85, 0},
	{"a queue that serves 63/s, unevenly", wide, func() site { return queue(4, 50*ms, 0.7) }, 62.6, hour, 80, 0},
	{"10/s, rising to 40/s after 30 minutes", roomy, func() site { return switching(bucket(10, 5, 0), 30*minute, bucket(40, 20, 0)) }, 25, hour, 90, 0.5},
}

// roomyDefaults has the slots that slow answers need to fill the default pace.
var roomyDefaults = ratelimit.Settings{Start: 2, Ceiling: 10, Concurrency: 16}

// worst runs a row with each seed and returns the worst of each figure.
func (r row) worst(tb testing.TB, seeds uint64) (used, refused float64) {
	tb.Helper()
	used = 1000
	for seed := range seeds {
		run := simulate(r.settings, r.site(), r.length, seed)
		used = min(used, run.used(r.limit, 0, r.length))
		refused = max(refused, run.between(0, r.length).refusedPercent())
	}
	if used < r.leastUsed || refused > r.mostRefused {
		tb.Errorf("%s: %.1f%% used and %.2f%% refused; want at least %g%% and at most %g%%", r.name, used, refused, r.leastUsed, r.mostRefused)
	}
	return used, refused
}

// TestTable runs one seed of each row that is quick to simulate.
func TestTable(t *testing.T) {
	for _, r := range table {
		if r.limit*r.length.Seconds() <= 50_000 {
			r.worst(t, 1)
		}
	}
}

// How many stray throttles seem usual is judged from a few, so it takes several seeds to show a bad guess.
func TestARealLimitIsNotPutDownToChance(t *testing.T) {
	strayAndLimit.worst(t, 4)
}

// BenchmarkTable prints the table in docs/pace.md, and fails if a row misses its mark.
func BenchmarkTable(b *testing.B) {
	const seeds = 5
	for b.Loop() {
		fmt.Println("| source | hours | limit used | refused |\n|---|---|---|---|")
		for _, r := range table {
			used, refused := r.worst(b, seeds)
			fmt.Printf("| %s | %g | %.1f%% | %.2f%% |\n", r.name, r.length.Hours(), used, refused)
		}
		fmt.Println("\n| a limit that falls to a quarter | new limit used in the next 30 s | requests refused |\n|---|---|---|")
		for _, limit := range fallingLimits {
			used, refused := worstFall(b, limit, seeds)
			fmt.Printf("| from %g/s | %.1f%% | %d |\n", limit, used, refused)
		}
	}
}

var fallingLimits = []float64{8, 40, 110, 400}

func worstFall(tb testing.TB, limit float64, seeds uint64) (used float64, refused int) {
	tb.Helper()
	used = 1000
	for seed := range seeds {
		at := minute + time.Duration(seed)*17*second // at any point of a probe
		site := switching(bucket(limit, max(limit/4, 4), 0), at, bucket(limit/4, max(limit/16, 2), 0))
		run := simulate(wide, site, at+30*second, seed)
		used = min(used, run.used(limit/4, at, at+30*second))
		refused = max(refused, run.between(at, at+30*second).refused)
	}
	if used < 85 || refused > 20 {
		tb.Errorf("a fall from %g/s: %.1f%% used and %d refused; want at least 85%% and at most 20", limit, used, refused)
	}
	return used, refused
}

func TestFallingLimit(t *testing.T) {
	for _, limit := range fallingLimits {
		worstFall(t, limit, 2)
	}
	worstFall(t, fallingLimits[0], 15) // a slow source gives the least to measure by, so chance weighs most
}
