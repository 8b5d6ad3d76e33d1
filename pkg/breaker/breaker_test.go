package breaker_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/breaker"
)

var (
	epoch    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	defaults = breaker.Settings{Failures: 5, Ratio: 0.5, Successes: 3, Cooldown: 5 * time.Second, MaxCooldown: 5 * time.Minute}
)

func TestWhatOpensACircuit(t *testing.T) {
	// . is a success and x a failure; r and R are the same for a retry.
	times := strings.Repeat
	for _, c := range []struct {
		name, results string
		settings      breaker.Settings
		want          string
	}{
		{"a run", "....xxxxx", defaults, "5 requests in a row failed"},
		{"a host that never answered", "xxxxx", defaults, "5 requests in a row failed"},
		{"a run with failed retries in it", "xRxRxRxRx", defaults, "5 requests in a row failed"},
		{"a run after a rare failure", "x" + times(".", 50) + "xxxxx", defaults, "5 requests in a row failed"},
		{"a short run", "....xxxx", defaults, ""},
		{"a run that a good retry ends", times(".", 60) + "xxxrxxx", defaults, ""},
		{"failed retries", times("R", 500), defaults, ""},
		{"a quarter broken, with retries", times("...xRR", 500), defaults, ""},
		{"a flaky source's chance run", times("x...", 16) + "xxxxxxxx", defaults, ""},
		{"a flaky source's outage", times("x...", 16) + times("x", 12), defaults, "12 requests in a row failed"},
		{"half failing", times(".x", 32), defaults, "32 of the last 64 requests failed"},
		{"most failing", times(".xxx", 5), defaults, "15 of the last 20 requests failed"},
		{"both rules off", times("x", 500), breaker.Settings{}, ""},
	} {
		b := breaker.New(c.settings)
		for _, r := range c.results {
			b.Record(breaker.Result{Failed: r == 'x' || r == 'R', Retry: r == 'r' || r == 'R'}, epoch)
		}
		if b.Reason() != c.want || (b.State(epoch) == breaker.Closed) != (c.want == "") {
			t.Errorf("%s: %s because %q, want %q", c.name, b.State(epoch), b.Reason(), c.want)
		}
	}
}

func TestAQuarterFailingAtRandomHardlyEverOpensIt(t *testing.T) {
	r, b, openings := rand.New(rand.NewPCG(1, 1)), breaker.New(defaults), 0
	for range 1_000_000 {
		if _, moved := b.Record(breaker.Result{Generation: b.Generation(), Failed: r.IntN(4) == 0}, epoch); moved {
			openings++
			b.Reset()
		}
	}
	if openings > 20 {
		t.Errorf("%d openings in a million requests", openings)
	}
}

func TestAFlakySourceIsNotTakenForDownUntilItGetsWorse(t *testing.T) {
	r, b := rand.New(rand.NewPCG(1, 2)), breaker.New(defaults)
	openings := func(share float64, requests int) (n int) {
		for range requests {
			if _, moved := b.Record(breaker.Result{Generation: b.Generation(), Failed: r.Float64() < share}, epoch); moved {
				n++
				b.Reset()
			}
		}
		return n
	}
	if n := openings(0.3, 300_000); n > 2 {
		t.Errorf("%d openings in 300,000 requests of which 30%% failed", n)
	}
	if n := openings(0.7, 100); n == 0 {
		t.Error("it stayed closed while 70% failed")
	}
}

func TestRamp(t *testing.T) {
	b := breaker.New(breaker.Settings{Successes: 1})
	b.Trip(epoch, "down")
	b.Record(breaker.Result{Generation: b.Generation(), Probe: true}, epoch)
	for since, want := range map[time.Duration]float64{-time.Second: 0.1, 0: 0.1, 2500 * time.Millisecond: 0.55, 5 * time.Second: 1} {
		if got := b.Share(epoch.Add(since)); math.Abs(got-want) > 1e-9 {
			t.Errorf("after %s the share is %g, want %g", since, got, want)
		}
	}
	if b.Reset(); b.Share(epoch) != 1 {
		t.Error("a reset kept the ramp")
	}
}

// model is the state machine, stated as plainly as it can be.
type model struct {
	open      bool
	good      int
	cooldown  time.Duration
	nextProbe time.Time
}

func (m *model) openFor(cooldown time.Duration, now time.Time) {
	*m = model{open: true, cooldown: cooldown, nextProbe: now.Add(cooldown)}
}

func TestStateMachineFollowsItsModel(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := breaker.Settings{Failures: 1 + r.IntN(6), Ratio: r.Float64(), Successes: 1 + r.IntN(4), Cooldown: time.Second, MaxCooldown: time.Duration(1+r.IntN(60)) * time.Second}
		b, now, failing := breaker.New(s), epoch, r.Float64()
		var m model
		for step := range 1000 {
			now = now.Add(time.Duration(r.IntN(2000)) * time.Millisecond)
			switch r.IntN(100) {
			case 0:
				b = restored(t, b, s)
			case 1:
				if b.Trip(now, "tripped"); !m.open {
					m.openFor(s.Cooldown, now)
				}
			}
			generation, stale, before := b.Generation(), r.IntN(10) == 0, m
			result := breaker.Result{Generation: generation, Failed: r.Float64() < failing, Retry: r.IntN(4) == 0, Probe: r.IntN(2) == 0}
			if stale {
				result.Generation--
			}
			_, moved := b.Record(result, now)
			switch {
			case stale || m.open && !result.Probe:
			case !m.open:
				if moved && result.Failed && !result.Retry {
					m.openFor(s.Cooldown, now)
				}
			case result.Failed && m.good > 0:
				m.openFor(s.Cooldown, now)
				before.nextProbe = time.Time{}
			case result.Failed:
				m.openFor(min(2*m.cooldown, s.MaxCooldown), now)
				before.nextProbe = time.Time{}
			default:
				if m.good++; m.good == s.Successes {
					m = model{}
				}
			}

			want := breaker.Closed
			if m.open {
				if want = breaker.HalfOpen; now.Before(m.nextProbe) {
					want = breaker.Open
				}
			}
			if b.State(now) != want || !b.NextProbe().Equal(m.nextProbe) {
				t.Fatalf("seed %d step %d: %+v, want %+v", seed, step, b.Snapshot(), m)
			}
			if moved != !m.nextProbe.Equal(before.nextProbe) || moved != (b.Generation() != generation) {
				t.Fatalf("seed %d step %d: moved is %t from %+v to %+v", seed, step, moved, before, m)
			}
		}
	}
}

func restored(t *testing.T, b *breaker.Breaker, s breaker.Settings) *breaker.Breaker {
	t.Helper()
	text, err := json.Marshal(b.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	var saved breaker.Snapshot
	if err := json.Unmarshal(text, &saved); err != nil {
		t.Fatal(err)
	}
	b = breaker.New(s)
	b.Restore(saved)
	return b
}
