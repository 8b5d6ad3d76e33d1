package ratelimit

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

const (
	slowest     = 1.0 / 60 // no cut goes under one request a minute
	mostChanges = 32       // kept for a caller that does not drain them
)

// Pace decides when the requests to one source are sent.
//
// Ask [Pace.Next] for a turn and reserve it with [Pace.Take]. Follow each Take
// with one [Pace.Observe] or [Pace.Cancel]. Observations may come late, out of
// order, and for requests that took no turn.
type Pace struct {
	settings    Settings
	rate        float64
	limit       float64 // what the source was measured to accept, or 0
	inFlight    int
	waiting     int
	pausedUntil time.Time
	cutAt       time.Time // requests sent before this say nothing of the present pace

	turns    turns
	probe    probe
	incident incident
	history  history
	cycle    cycle
	estimate estimator
	noise    noise
	cuts     cutTest
	latency  latency
	quota    quota
	changes  []Change
}

// NewPace returns a Pace that starts just under the saved limit, or else at
// s.Start, and keeps a saved pause. A first run passes the zero Snapshot.
func NewPace(s Settings, saved Snapshot, now time.Time) *Pace {
	p := &Pace{settings: s.usable(), cycle: cycle{begun: now}}
	p.rate = p.settings.Start
	if saved.Limit > 0 {
		p.limit = saved.Limit
		p.restAt(restShare*saved.Limit, shortestUnit(saved.Limit, 0))
	}
	if saved.PausedUntil.After(now) {
		p.pausedUntil = saved.PausedUntil
	}
	return p
}

// Configure replaces the settings. A lower Ceiling holds from the next turn on.
// A higher start is taken up only if the source has not pushed back. A running
// pause keeps its end.
func (p *Pace) Configure(s Settings) {
	s = s.usable()
	if s.Start > p.settings.Start && p.cutAt.IsZero() && p.limit == 0 {
		p.rate = max(p.rate, s.Start)
	}
	p.settings = s
	p.rate = min(p.rate, s.Ceiling)
}

// SetWaiting says how many requests have yet to take a turn; 0 is unknown. A quota that covers them
// all is spent at the pace, and not spread until its reset.
func (p *Pace) SetWaiting(requests int) { p.waiting = requests }

// Snapshot returns what the next run should know.
func (p *Pace) Snapshot() Snapshot { return Snapshot{Limit: p.limit, PausedUntil: p.pausedUntil} }

// Next returns the earliest time, not before now, at which the next request may
// be sent. Any observation can move it, either way.
func (p *Pace) Next(now time.Time) time.Time {
	next := latest(now, p.pausedUntil)
	next = latest(next, p.turns.next(p.turnRate()))
	next = latest(next, p.nextRetry())
	return latest(next, p.quota.next(p.turns.last, p.inFlight, p.waiting))
}

// Take reserves the turn at a time that Next allowed. A share under 1 stretches
// the gap that follows, to use only that part of the pace. The draw, uniform in
// [0, 1), places the jitter.
func (p *Pace) Take(at time.Time, share, draw float64) {
	if !(share > 0 && share < 1) {
		share = 1
	}
	idle := p.turns.take(at, p.turnRate(), share, p.settings.Jitter*draw)
	if p.inFlight == 0 && !p.incident.open() {
		p.cycle.idle += idle
	}
	p.inFlight++
}

// Cancel says that a reserved turn was never sent. Its gap is not given back.
func (p *Pace) Cancel() { p.inFlight = max(p.inFlight-1, 0) }

// Observe learns from the ending of a request. A stated wait is always kept in
// full, whatever the signal.
func (p *Pace) Observe(o Observation) {
	p.inFlight = max(p.inFlight-1, 0)
	p.quota.observe(o, p.settings.Concurrency, p.settings.QuotaShare)
	p.expirePause(o.Sent)
	if o.Wait > 0 {
		p.pause(o.Received.Add(o.Wait))
	}
	p.history.add(o)
	switch o.Signal {
	case Throttle:
		p.throttled(o)
	case Unavailable, Timeout:
		p.overloaded(o)
	default:
		p.accepted(o)
	}
}

// accepted takes in a request that the source's limit let through. It may end an incident. If it was
// sent at the present pace, it then counts for that pace in the detectors, and a success raises the
// pace unless latency shows a queue.
func (p *Pace) accepted(o Observation) {
	if p.incident.open() && o.Signal != Failure && !o.Sent.Before(p.incident.retryFrom) {
		p.recovered(o)
	}
	p.cycle.accepted++
	if p.incident.open() || o.Sent.Before(p.cutAt) {
		return
	}
	p.noise.pass()
	p.cuts.pass(p.settings.Concurrency)
	if o.Signal != Success {
		return
	}
	mayRise := p.latency.inflation.batches == 0
	b, full := p.latency.add(o)
	if full {
		mayRise = p.applyLatency(b, o.Received)
	}
	if mayRise && p.turns.binding() {
		p.raise(o)
	}
}

// State returns what holds at now.
func (p *Pace) State(now time.Time) State {
	p.expirePause(now)
	state := State{
		Rate:        p.rate,
		Limit:       cmp.Or(p.limit, p.quota.rate),
		Concurrency: p.cuts.concurrency(p.settings.Concurrency),
		PausedUntil: p.pausedUntil,
		BarePause:   p.barePause(),
	}
	if p.incident.open() {
		state.Concurrency = 1
	}
	return state
}

// Changes returns the changes since the last call, oldest first. The steps of a
// climb are not among them.
func (p *Pace) Changes() []Change {
	changes := p.changes
	p.changes = nil
	return changes
}

func (p *Pace) record(at time.Time, reason string) {
	if len(p.changes) == mostChanges {
		p.changes = p.changes[1:]
	}
	p.changes = append(p.changes, Change{At: at, Rate: p.rate, Reason: reason})
}

// pause only ever lengthens a pause.
func (p *Pace) pause(until time.Time) {
	p.pausedUntil = latest(p.pausedUntil, until)
	p.turns.skipTo(until)
}

func (p *Pace) expirePause(now time.Time) {
	if !now.Before(p.pausedUntil) {
		p.pausedUntil = time.Time{}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// seconds converts to a Duration, rounding up and stopping at about 30 years.
func seconds(s float64) time.Duration {
	return time.Duration(math.Ceil(min(s, 1e9) * float64(time.Second)))
}

// perSecond writes a rate for a person to read.
func perSecond(rate float64) string {
	if rate >= 100 {
		return fmt.Sprintf("%.0f/s", rate)
	}
	return fmt.Sprintf("%.3g/s", rate)
}
