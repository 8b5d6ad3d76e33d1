package ratelimit_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

// A short run has this long to settle, and is judged from then until its end.
const (
	settled  = 10 * second
	shortRun = 34 * second
)

func eachSeed(t *testing.T, name string, check func(t *testing.T, seed uint64)) {
	t.Helper()
	for seed := range uint64(4) {
		t.Run(fmt.Sprintf("%s seed %d", name, seed), func(t *testing.T) { check(t, seed) })
	}
}

func wantPace(t *testing.T, r run, limit, leastUsed, mostRefused float64) {
	t.Helper()
	used, refused := r.used(limit, settled, shortRun), r.between(0, shortRun).refusedPercent()
	if used < leastUsed || refused > mostRefused {
		t.Errorf("%.1f%% used and %.2f%% refused; want at least %g%% and at most %g%%", used, refused, leastUsed, mostRefused)
	}
}

func TestHiddenLimitIsFoundInSeconds(t *testing.T) {
	for _, b := range []struct{ rate, burst float64 }{{10, 5}, {12, 2}, {15, 8}, {30, 10}, {60, 60}, {100, 20}, {130, 30}, {250, 50}} {
		eachSeed(t, fmt.Sprint(b), func(t *testing.T, seed uint64) {
			wantPace(t, simulate(roomy, bucket(b.rate, b.burst, 0), shortRun, seed), b.rate, 92, 1.6)
		})
	}
}

func TestStrayFailuresCostLittle(t *testing.T) {
	const length, seeds = 50 * second, 40
	for _, c := range []struct {
		name                  string
		site                  site
		limit, usual, unlucky float64
	}{
		{"1% throttles", flaky(0.01, ratelimit.Throttle, healthy), 50, 90, 60},
		{"30% errors", flaky(0.3, ratelimit.Failure, healthy), 35, 97, 60},
	} {
		mean, least := 0.0, 100.0
		for seed := range uint64(seeds) {
			used := simulate(flatOut(50), c.site, length, seed).used(c.limit, 0, length)
			mean, least = mean+used/seeds, min(least, used)
		}
		if mean < c.usual || least < c.unlucky {
			t.Errorf("%s: %.1f%% used on average and %.1f%% at least, want %g%% and %g%%", c.name, mean, least, c.usual, c.unlucky)
		}
	}
}

func TestAdvertisedLimitIsNeverHit(t *testing.T) {
	for _, q := range []struct {
		limit  int
		window time.Duration
	}{{50, second}, {30, 5 * second}, {120, 4 * second}, {600, 3 * second}} {
		eachSeed(t, fmt.Sprint(q.limit, " in ", q.window), func(t *testing.T, seed uint64) {
			wantPace(t, simulate(roomy, advertised(q.limit, q.window), shortRun, seed), float64(q.limit)/q.window.Seconds(), 94, 0)
		})
	}
}

func TestOnlyAShareOfAQuotaIsUsed(t *testing.T) {
	const limit, window, length = 200, 10 * second, 10 * minute
	for _, share := range []float64{0.1, 0.5, 0.9} {
		eachSeed(t, fmt.Sprint(share), func(t *testing.T, seed uint64) {
			settings := roomy
			settings.QuotaShare = share
			used := map[time.Time]int{}
			site := edited(advertised(limit, window), func(r request, _ *answer) { used[r.at.Truncate(window)]++ })
			r := simulate(settings, site, length, seed)
			if most := slices.Max(slices.Collect(maps.Values(used))); float64(most) > share*limit+1 {
				t.Errorf("%d requests in one window", most)
			}
			if got := r.used(share*limit/window.Seconds(), 0, length); got < 85 {
				t.Errorf("%.0f%% of the share is used", got)
			}
		})
	}
}

func TestHourlyQuotaIsSpreadEvenly(t *testing.T) {
	r := simulate(defaults, advertised(3000, hour), 2*hour, 1)
	for at := hour; at < 2*hour; at += minute {
		if served := r.between(at, at+minute).served; served < 48 || served > 52 {
			t.Errorf("%d requests in the minute from %s, want about 50", served, at)
		}
	}
}

func TestQueueIsUsedButNotFilled(t *testing.T) {
	for _, q := range []struct {
		servers int
		service time.Duration
	}{{1, 200 * ms}, {2, 100 * ms}, {3, 40 * ms}, {5, 60 * ms}, {4, 20 * ms}} {
		eachSeed(t, fmt.Sprint(q.servers, " at ", q.service), func(t *testing.T, seed uint64) {
			r := simulate(wide, queue(q.servers, q.service, 0.05), shortRun, seed)
			wantPace(t, r, float64(q.servers)/q.service.Seconds(), 87, 0)
			if late := r.between(settled, shortRun); late.latency > 2*q.service*time.Duration(late.served) {
				t.Errorf("answers took %s", late.latency/time.Duration(late.served))
			}
		})
	}
}

func TestBusyMachineCausesNoCut(t *testing.T) {
	for _, rate := range []float64{20, 100, 400} {
		eachSeed(t, fmt.Sprint(rate), func(t *testing.T, seed uint64) {
			if r := simulate(flatOut(rate), busyLoopback(), shortRun, seed); r.cuts > 0 {
				t.Errorf("%d cuts", r.cuts)
			}
		})
	}
}

func TestOutageGetsFewProbesAndEndsGently(t *testing.T) {
	const down, up = 2 * second, 12 * second
	for _, signal := range []ratelimit.Signal{ratelimit.Failure, ratelimit.Unavailable} {
		for _, rate := range []float64{20, 60, 120} {
			eachSeed(t, fmt.Sprint(signal, " at ", rate), func(t *testing.T, seed uint64) {
				r := simulate(flatOut(rate), switching(healthy, down, switching(failing(signal), up, healthy)), shortRun, seed)
				if sent := r.between(down, up).refused; sent > 18 {
					t.Errorf("%d requests during the outage", sent)
				}
				back := up
				for r.between(up, back+second).served == 0 {
					back += second
				}
				if first := r.between(back, back+2*second).served; back > up+7*second || float64(first) > 0.7*rate {
					t.Errorf("back after %s, with %d requests in two seconds", back-up, first)
				}
				if used := r.used(rate, 30*second, shortRun); used < 95 {
					t.Errorf("%.0f%% of the pace is used at the end", used)
				}
			})
		}
	}
}

func TestBrokenPagesHoldNothingBack(t *testing.T) {
	for _, nth := range []int{3, 4, 10} {
		eachSeed(t, fmt.Sprint("one in ", nth), func(t *testing.T, seed uint64) {
			r := simulate(flatOut(80), broken(nth), shortRun, seed)
			if used := r.used(80*(1-1/float64(nth)), 0, shortRun); used < 98 || r.cuts > 0 || r.openings > 0 {
				t.Errorf("%.0f%% used, after %d cuts and %d openings", used, r.cuts, r.openings)
			}
		})
	}
}
