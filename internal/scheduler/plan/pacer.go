package plan

import (
	"math"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	retryReserve = 10
	slowShare    = 0.25 // of the pace before a block, under the action slow
)

// A pacer is a source's pace, with all else that says when its next request or retry may go.
type pacer struct {
	*ratelimit.Pace
	policy     *config.Policy
	crawlDelay time.Duration
	slowed     float64       // the most that it may run at since a block; 0 for no such limit
	duration   time.Duration // an exponentially weighted moving average of its requests'
	budgetAt   time.Time     // when the retry budget will be whole again

	stop        ticket.Stop // the latest that holds for the whole source
	gatePause   time.Time   // a pause that only the gate knew of
	pauseReason string
	pauseSample status.Sample // zero if a valid page asked for the pause
}

func newPacer(now time.Time, policy *config.Policy, l Lessons) pacer {
	p := pacer{policy: policy, slowed: l.Slowed}
	p.Pace = ratelimit.NewPace(p.settings(), l.Pace, now)
	return p
}

func (p *pacer) settings() ratelimit.Settings {
	return ratelimit.Settings{
		Start: min(p.policy.Rate.PerSecond(), p.maxRate()), Ceiling: p.maxRate(),
		Concurrency: p.policy.Concurrency, Jitter: p.policy.PaceJitter, QuotaShare: p.policy.QuotaShare,
	}
}

func (p *pacer) maxRate() float64 {
	most := p.policy.MaxRate.PerSecond()
	if p.crawlDelay > 0 {
		most = min(most, 1/p.crawlDelay.Seconds())
	}
	if p.slowed > 0 {
		most = min(most, p.slowed)
	}
	return most
}

func (p *pacer) configure(policy *config.Policy) {
	p.policy = policy
	p.Configure(p.settings())
}

func (p *pacer) setCrawlDelay(delay time.Duration) {
	p.crawlDelay = delay
	p.Configure(p.settings())
}

func (p *pacer) slowDown(now time.Time) (rate float64) {
	p.slowed = slowShare * p.State(now).Rate
	p.Configure(p.settings())
	return p.slowed
}

// forget starts the search for the source's limit again, and keeps its pause.
func (p *pacer) forget(now time.Time) {
	p.slowed = 0
	p.restartAt(now, p.settings().Start)
}

// restartAt starts the search for the limit again from a rate, and keeps the pause.
func (p *pacer) restartAt(now time.Time, rate float64) {
	settings := p.settings()
	settings.Start = rate
	p.Pace = ratelimit.NewPace(settings, ratelimit.Snapshot{PausedUntil: p.Snapshot().PausedUntil}, now)
}

func (p *pacer) keepPause(until time.Time) { p.gatePause = clock.Later(p.gatePause, until) }

// explainPause says what the current pause is for. The sample is zero if a valid page asked for it.
func (p *pacer) explainPause(reason string, sample status.Sample) {
	p.pauseReason, p.pauseSample = reason, sample
}

// keepStop notes why the gate or a worker has stopped the whole source.
func (p *pacer) keepStop(stop ticket.Stop) { p.stop = stop }

func (p *pacer) clearStop() { p.stop = ticket.Stop{} }

func (p *pacer) pausedUntil(now time.Time) time.Time {
	return clock.Later(p.State(now).PausedUntil, p.gatePause)
}

func (p *pacer) nextTurn(now time.Time) time.Time {
	return clock.Later(p.Next(now), clock.Later(p.stop.Until, p.gatePause))
}

// record learns from a request.
func (p *pacer) record(r *ticket.Report, o ratelimit.Observation) {
	switch {
	case r.Answer.Status == 0:
	case p.duration == 0:
		p.duration = max(r.Duration, time.Microsecond)
	default:
		p.duration += (r.Duration - p.duration) / 8
	}
	p.Observe(o)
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
	case ticket.Failed(v):
		return ratelimit.Failure
	}
	return ratelimit.Neutral
}

// flow is how many requests a second the pace and the slots allow together, by Little's law.
func (p *pacer) flow(state ratelimit.State) float64 {
	if p.duration == 0 {
		return state.Rate
	}
	return min(state.Rate, float64(state.Concurrency)/p.duration.Seconds())
}

// window is how many tickets a source may have out: enough to keep its slots busy, and no more.
func (p *pacer) window(now time.Time, throttling bool, trip roundTrip) int {
	state := p.State(now)
	if p.duration == 0 || throttling {
		return state.Concurrency
	}
	return state.Concurrency + int(math.Round(p.flow(state)*trip.seconds()))
}

// retryRate is the retry budget, in retries a second.
func (p *pacer) retryRate(now time.Time) float64 {
	if b := p.policy.RetryBudget; b.Rate.N > 0 {
		return b.Rate.PerSecond()
	}
	return p.policy.RetryBudget.Share * p.State(now).Rate
}

func (p *pacer) retryReserve() int {
	if n := p.policy.RetryBudget.Rate.N; n > 0 {
		return max(1, min(retryReserve, int(n)))
	}
	return retryReserve
}

func (p *pacer) retryGap(now time.Time) time.Duration {
	return time.Duration(float64(time.Second) / p.retryRate(now))
}

// retryDue is when the next retry may go. It mirrors the gate's GCRA bucket, so that no ticket is
// released only to bounce.
func (p *pacer) retryDue(now time.Time) time.Time {
	return p.budgetAt.Add(-time.Duration(p.retryReserve()-1) * p.retryGap(now))
}

func (p *pacer) spendRetry(now, at time.Time) {
	p.budgetAt = clock.Later(p.budgetAt, at).Add(p.retryGap(now))
}
