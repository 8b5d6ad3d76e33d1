package plan

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/breaker"
)

const (
	// gateMargin lets the gate run a little over the pace, so that late tickets can catch up.
	gateMargin  = 1.05
	retuneAbove = 0.02
	retuneEvery = time.Hour // well within a gate's life
)

// gate is what a source's gate in Redis was last told.
type gate struct {
	dispatch.Tuning
	tunedAt time.Time
}

// invalidate has the gate tuned again, since it does not have what it was told.
func (g *gate) invalidate() { g.tunedAt = time.Time{} }

// tune orders new limits for the gate, if the source's differ enough from those that it has.
func (g *gate) tune(s *source) {
	pace := s.pace.State(s.now)
	hold, _ := s.hold()
	t := dispatch.Tuning{Source: s.name, PausedUntil: clock.Later(pace.PausedUntil, s.pace.gatePause), Limits: dispatch.Limits{
		Rate: min(gateMargin*pace.Rate, s.pace.maxRate()), Slots: pace.Concurrency, Hold: hold,
		Circuit: s.health.Circuit.State(s.now), Position: s.health.Circuit.Snapshot(), BarePause: pace.BarePause,
		RetryRate: s.pace.retryRate(s.now), RetryReserve: s.pace.retryReserve(),
		Volume: s.volume.limit(s.now), VolumeSpan: s.policy.Volume.Window, Bandwidth: s.policy.Bandwidth,
		MaxFailures: cmp.Or(s.health.Circuit.TellingRun(), math.MaxInt32), MaxRefusals: refusal.InRow,
		Groups: strings.Join(s.membership.names(), " "),
	}}
	current := s.now.Sub(g.tunedAt) < retuneEvery
	if current && alike(t.Limits, g.Limits) && !t.PausedUntil.After(g.PausedUntil) {
		return
	}
	if !current && !s.hasWork() && hold == "" {
		return // nobody will come to this gate
	}
	if t.Volume > 0 && (!current || g.Volume == 0) {
		t.Spent = s.volume.window.Buckets()
	}
	g.Tuning, g.tunedAt = t, s.now
	s.orders.Tune = append(s.orders.Tune, t)
}

// adoptCircuit takes on a circuit as another program on the fleet's Redis has left it.
func (s *source) adoptCircuit(position breaker.Snapshot) {
	wasOpen := s.health.Circuit.Snapshot().Open
	s.health.Circuit.Restore(position)
	switch {
	case position.Open && !wasOpen:
		s.circuitOpened("another program opened it: " + position.Reason)
	case !position.Open && wasOpen:
		s.record(journal.ChangeCircuitClosed, "another program's probe succeeded", time.Time{})
	}
	s.gate.invalidate()
	s.touch()
}

// alike reports whether a gate that has the limits b is near enough to a. It is never faster.
func alike(a, b dispatch.Limits) bool {
	if a.Rate < b.Rate || a.Rate > (1+retuneAbove)*b.Rate {
		return false
	}
	if math.Abs(a.RetryRate-b.RetryRate) <= retuneAbove*b.RetryRate {
		a.RetryRate = b.RetryRate
	}
	if (a.BarePause - b.BarePause).Abs() < b.BarePause/10 {
		a.BarePause = b.BarePause
	}
	a.Rate = b.Rate
	return a == b
}
