package plan

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	retryReserve = 10
	// gateMargin lets the gate run a little over the pace, so that late tickets can catch up.
	gateMargin  = 1.05
	retuneAbove = 0.02
	retuneEvery = time.Hour // well within a gate's life
)

func (s *source) paceSettings() ratelimit.Settings {
	ceiling := s.ceiling()
	return ratelimit.Settings{
		Start: min(s.policy.Rate.PerSecond(), ceiling), Ceiling: ceiling,
		Concurrency: s.policy.Concurrency, Jitter: s.policy.PaceJitter,
	}
}

func (s *source) ceiling() float64 {
	ceiling := s.policy.MaxRate.PerSecond()
	if s.crawlDelay > 0 {
		ceiling = min(ceiling, 1/s.crawlDelay.Seconds())
	}
	if s.access.slowed > 0 {
		ceiling = min(ceiling, s.access.slowed)
	}
	return ceiling
}

func signalOf(r *ticket.Report) ratelimit.Signal {
	switch v := r.Verdict; {
	case v.Scope == classify.ScopeWorker, v.Code == ticket.CodeGateShut:
		return ratelimit.Neutral
	case v.Class == classify.OK:
		return ratelimit.Success
	case v.Class == classify.Throttled:
		return ratelimit.Throttle
	case v.Class == classify.Server && r.Answer.Status == http.StatusServiceUnavailable:
		return ratelimit.Unavailable
	case v.Class == classify.Transport && v.Code == classify.CodeTimeout:
		return ratelimit.Timeout
	case v.Class == classify.Server, v.Class == classify.Transport:
		return ratelimit.Failure
	}
	return ratelimit.Neutral
}

// observePace lets a source's pace and volume learn from a request.
func (p *Planner) observePace(f *flight, r *ticket.Report) {
	s, v := f.source, r.Verdict
	if r.Answer.Status == 0 && (v.Class == classify.Route || v.Scope == classify.ScopeWorker) {
		s.pace.Cancel()
		return
	}
	s.volume.count(r.Sent, 1+r.Background)
	if r.Answer.Status != 0 && s.duration == 0 {
		s.duration = max(r.Duration, time.Microsecond)
	} else if r.Answer.Status != 0 {
		s.duration += (r.Duration - s.duration) / 8
	}
	signal := signalOf(r)
	if signal == ratelimit.Success && f.item.kind == ticket.Robots {
		signal = ratelimit.Neutral // a static file says little of the pages' latency
	}
	before := s.pace.State(p.now).PausedUntil
	s.pace.Observe(ratelimit.Observation{
		Sent: r.Sent, Received: r.Answered(), Latency: r.Latency, Signal: signal, Wait: v.Wait, Quota: v.Quota,
	})
	if signal == ratelimit.Throttle {
		s.health.throttled(p.sampleOf(f, r))
	}
	if until := s.pace.State(p.now).PausedUntil; until.After(before) {
		s.pauseReason = v.Reason
		f.item.leaveSample()
		p.recallAll(s)
		if before.IsZero() || until.Sub(before) > time.Second {
			p.change(s, journal.ChangePause, v.Reason, until)
		}
	}
	for _, c := range s.pace.Changes() {
		p.change(s, journal.ChangePace, c.Reason, time.Time{})
	}
}

// retryRate is the retry budget, in retries a second.
func (s *source) retryRate(now time.Time) float64 {
	if b := s.policy.RetryBudget; b.Rate.N > 0 {
		return b.Rate.PerSecond()
	}
	return s.policy.RetryBudget.Share * s.pace.State(now).Rate
}

func (s *source) retryReserve() int {
	if n := s.policy.RetryBudget.Rate.N; n > 0 {
		return max(1, min(retryReserve, int(n)))
	}
	return retryReserve
}

func (s *source) retryGap(now time.Time) time.Duration {
	return time.Duration(float64(time.Second) / s.retryRate(now))
}

// budgetDue is when the next retry may go. It mirrors the gate's bucket, so that no ticket is
// released only to bounce.
func (s *source) budgetDue(now time.Time) time.Time {
	return s.budgetAt.Add(-time.Duration(s.retryReserve()-1) * s.retryGap(now))
}

func (s *source) spendBudget(now, at time.Time) {
	s.budgetAt = clock.Later(s.budgetAt, at).Add(s.retryGap(now))
}

// retune orders new limits for a source's gate, if they differ enough from those that it has.
func (p *Planner) retune(s *source) {
	pace := s.pace.State(p.now)
	hold, _ := s.hold(p.now)
	t := dispatch.Tuning{Source: s.name, PausedUntil: clock.Later(pace.PausedUntil, s.gatePause), Limits: dispatch.Limits{
		Rate: min(gateMargin*pace.Rate, s.ceiling()), Slots: pace.Concurrency, Hold: hold,
		Circuit: s.circuit.State(p.now), BarePause: pace.BarePause,
		RetryRate: s.retryRate(p.now), RetryReserve: s.retryReserve(),
		Volume: s.volumeLimit(p.now), VolumeSpan: s.policy.Volume.Window, Bandwidth: s.policy.Bandwidth,
		MaxFailures: s.policy.Breaker.Failures, MaxRefusals: refusalsInRow,
	}}
	if t.MaxFailures == 0 {
		t.MaxFailures = math.MaxInt32
	}
	current := p.now.Sub(s.tunedAt) < retuneEvery
	if current && alike(t.Limits, s.gate.Limits) && !t.PausedUntil.After(s.gate.PausedUntil) {
		return
	}
	if !current && !s.hasWork() && hold == "" && len(s.flights) == 0 {
		return // nobody will come to this gate
	}
	if t.Volume > 0 && (!current || s.gate.Volume == 0) {
		t.Spent = s.volume.window.Buckets()
	}
	s.gate, s.tunedAt = t, p.now
	p.orders.Tune = append(p.orders.Tune, t)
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

func perSecond(rate float64) string { return fmt.Sprintf("%.3g/s", rate) }
