package ratelimit_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

// caller sends one request at a time, each at its turn, and is answered at once.
type caller struct {
	*ratelimit.Pace
	now time.Time
}

func newCaller(s ratelimit.Settings) *caller {
	return &caller{ratelimit.NewPace(s, ratelimit.Snapshot{}, epoch), epoch}
}

func (c *caller) send(times int, a answer) {
	for range times {
		c.now = c.Next(c.now)
		c.Take(c.now, 1, 0)
		a.Sent, a.Received = c.now, c.now
		c.Observe(a)
	}
}

func (c *caller) state() ratelimit.State { return c.State(c.now) }

func (c *caller) reasons() (all string) {
	for _, change := range c.Changes() {
		all += change.Reason + "\n"
	}
	return all
}

var (
	served    = answer{Signal: ratelimit.Success}
	throttled = answer{Signal: ratelimit.Throttle}
)

func TestOnlySuccessesAtFullPaceRaiseIt(t *testing.T) {
	c := newCaller(roomy)
	c.send(50, answer{Signal: ratelimit.Neutral})
	c.send(50, answer{Signal: ratelimit.Failure})
	if rate := c.state().Rate; rate != 2 {
		t.Errorf("errors moved the pace to %g", rate)
	}
	for range 200 {
		c.now = c.now.Add(second / 2)
		c.send(1, served)
	}
	if rate := c.state().Rate; rate > 10 {
		t.Errorf("two requests a second raised the pace to %g", rate)
	}
	c.send(2000, served)
	if rate := c.state().Rate; rate != roomy.Ceiling {
		t.Errorf("the pace is %g, want the ceiling", rate)
	}
}

func TestThrottlesPauseEverLongerAndCutOnce(t *testing.T) {
	c := newCaller(flatOut(100))
	c.send(500, served)
	for _, want := range []time.Duration{250 * ms, 500 * ms, second, 2 * second} {
		c.send(1, throttled)
		if state := c.state(); state.PausedUntil.Sub(c.now) != want || state.Concurrency != 1 {
			t.Errorf("paused for %s with concurrency %d, want %s and 1", state.PausedUntil.Sub(c.now), state.Concurrency, want)
		}
	}
	c.send(20, throttled)
	if pause := c.state().PausedUntil.Sub(c.now); pause != 2*minute {
		t.Errorf("the pause grew to %s", pause)
	}
	c.send(1, served)
	if state, cuts := c.state(), len(c.Changes()); cuts != 1 || state.Rate >= 100 || state.Concurrency != 16 {
		t.Errorf("%d cuts led to %+v", cuts, state)
	}
}

func TestLateRefusalsDoNotCutAgain(t *testing.T) {
	c := newCaller(flatOut(100))
	c.send(1, throttled)
	c.send(1, served)
	rate := c.state().Rate
	c.Observe(answer{Signal: ratelimit.Throttle, Sent: epoch, Received: c.now})
	c.send(1, served)
	if cuts := len(c.Changes()); cuts != 1 || c.state().Rate < rate {
		t.Errorf("%d cuts took the pace from %g to %g", cuts, rate, c.state().Rate)
	}
}

func TestStray503CutsNothing(t *testing.T) {
	c := newCaller(flatOut(100))
	for range 20 {
		c.send(1, answer{Signal: ratelimit.Unavailable})
		c.send(60, served)
	}
	if reasons := c.reasons(); reasons != "" {
		t.Error(reasons)
	}
}

func TestUselessCutsNarrowConcurrencyAndAreThenUndone(t *testing.T) {
	c := newCaller(flatOut(10))
	var reasons string
	for range 20 {
		c.send(1, answer{Signal: ratelimit.Throttle, Wait: 250 * ms})
		c.send(25, served)
		reasons += c.reasons()
	}
	narrowed, undone := strings.Index(reasons, "concurrency is cut to 8"), strings.Index(reasons, "fail at any pace; the cuts are undone")
	if state := c.state(); narrowed < 0 || undone < narrowed || state.Rate != 10 || state.Concurrency != 16 || state.Limit != 0 {
		t.Errorf("ended at %+v after:\n%s", state, reasons)
	}
}

func TestCutsThatWereUndoneOnTrialAreMadeAgainForARealLimit(t *testing.T) {
	c := newCaller(flatOut(10))
	for range 5 {
		c.send(1, throttled)
		c.send(25, served)
	}
	if reasons := c.reasons(); !strings.Contains(reasons, "the cuts are undone") || c.state().Rate != 10 {
		t.Fatalf("the pace is %g after:\n%s", c.state().Rate, reasons)
	}
	for range 5 {
		c.send(1, throttled)
		c.send(1, served)
	}
	if rate := c.state().Rate; rate > 7 {
		t.Errorf("the pace is still %g", rate)
	}
}

func TestMemoryCarriesLimitAndPause(t *testing.T) {
	m := ratelimit.Snapshot{Limit: 30, PausedUntil: epoch.Add(hour)}
	p := ratelimit.NewPace(roomy, m, epoch)
	if rate := p.State(epoch).Rate; rate < 27 || rate >= 30 || !p.Next(epoch).Equal(m.PausedUntil) || p.Snapshot() != m {
		t.Errorf("starts at %g/s at %s, remembering %+v", rate, p.Next(epoch), p.Snapshot())
	}
	later := epoch.Add(2 * hour)
	if state := ratelimit.NewPace(defaults, m, later).State(later); state.Rate != defaults.Ceiling || !state.PausedUntil.IsZero() {
		t.Errorf("under a lower ceiling, after the pause: %+v", state)
	}
}

func TestConfigure(t *testing.T) {
	c := newCaller(defaults)
	for _, rate := range []float64{50, 5} {
		if c.Configure(flatOut(rate)); c.state().Rate != rate {
			t.Errorf("the pace is %g, want %g", c.state().Rate, rate)
		}
	}
	c.send(1, throttled)
	c.send(1, served)
	if c.Configure(flatOut(50)); c.state().Rate > 5 {
		t.Errorf("a higher start overrode a cut: %g", c.state().Rate)
	}
}

func TestUnusableSettingsStillGiveTurns(t *testing.T) {
	nan := math.NaN()
	for _, s := range []ratelimit.Settings{{}, {Start: -1, Ceiling: -1, Concurrency: -1, Jitter: -1}, {Start: nan, Ceiling: nan, Jitter: nan}} {
		c := newCaller(s)
		c.send(2, served)
		if gap := c.now.Sub(epoch).Round(ms); gap != minute || c.state().Concurrency != 1 {
			t.Errorf("%+v: a gap of %s and %+v", s, gap, c.state())
		}
	}
}

func TestShareStretchesTheGap(t *testing.T) {
	c := newCaller(flatOut(10))
	c.Take(epoch, 0.25, 0)
	if gap := c.Next(epoch).Sub(epoch); gap != 400*ms {
		t.Errorf("a gap of %s", gap)
	}
}

func TestQuotaCountsRequestsInFlight(t *testing.T) {
	c := newCaller(flatOut(100))
	c.send(1, answer{Quota: classify.Quota{Limit: 10, Remaining: 3, Reset: minute}})
	reset := epoch.Add(minute)
	for range 3 {
		if c.now = c.Next(c.now); !c.now.Before(reset) {
			t.Fatal("part of the quota is left unused")
		}
		c.Take(c.now, 1, 0)
	}
	if next := c.Next(c.now); next.Before(reset) {
		t.Errorf("a fourth request may go %s before the reset", reset.Sub(next))
	}
	c.Cancel()
	if !c.Next(c.now).Before(reset) {
		t.Error("a cancelled turn still counts")
	}
}

func TestSlowerAnswersWithNoQueueCutNothing(t *testing.T) {
	p := ratelimit.NewPace(flatOut(5), ratelimit.Snapshot{}, epoch)
	for i := range 300 {
		at, latency := p.Next(epoch), 20*ms
		if i > 100 {
			latency = 90 * ms // still over before the next request goes
		}
		p.Take(at, 1, 0)
		p.Observe(ratelimit.Observation{Sent: at, Received: at.Add(latency), Latency: latency})
	}
	if changes := p.Changes(); len(changes) > 0 {
		t.Errorf("the pace changed: %+v", changes)
	}
}
