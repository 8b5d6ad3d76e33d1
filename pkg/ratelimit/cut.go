package ratelimit

import (
	"fmt"
	"time"
)

const (
	firstCut   = 0.7  // what is kept of the pace when there is nothing to measure by
	deepestCut = 0.25 // the least that any one cut keeps
	firstUnit  = 600 * time.Millisecond

	closeShare  = 0.85 // of the refused pace: a measure under it leaves the limit uncertain
	guessShare  = 0.6  // of the way from such a measure to the refused pace
	guessStep   = 0.2  // of what then remains, which a probe adds in its first unit
	wideShare   = 0.9  // as closeShare, where a refusal costs no stated wait
	widestStep  = 0.15 // of the limit: the most that a probe adds in its first unit
	fewRequests = 5    // under this, one request more or less moves a measure by more than a probe's widest step
	unitWaits   = 3    // a probe's unit lasts this many stated waits, since being refused costs one
)

// cycle runs from the end of one incident to the end of the next. The source
// had nothing to spare at either, so what it accepted in between is a measure
// of its limit that a burst allowance cannot inflate.
type cycle struct {
	begun            time.Time
	drained          bool          // it began with an incident, as all but the first do
	idle             time.Duration // spent without work
	accepted, failed int
	suddenDrop       bool // the cycle before was far worse than the source had been
}

// estimator closes in on the limit from both sides. What the source accepted is too
// little whenever allowance went unused, in a pause or a slow start. The pace
// that was refused is too much by whatever a burst allowance covered.
type estimator struct {
	accepted, span float64       // of the last cycle, and of older ones within the horizon
	horizon        time.Duration // how far back the source seems to count
	lowerBound     float64       // what to fall back on if the limit in use is a guess, or 0
	upperBound     float64       // the last guess that failed, or 0
}

// measure takes in a cycle and returns the rate that was accepted of late. A
// long refusal shows a long window, in which one short cycle means little.
func (e *estimator) measure(c cycle, end time.Time, refusal time.Duration) float64 {
	span := max(end.Sub(c.begun)-c.idle, shortestPause).Seconds()
	e.horizon = max(e.horizon-e.horizon/10, 2*refusal)
	if room := max(e.horizon.Seconds()-span, 0); e.span > room {
		e.accepted, e.span = e.accepted*room/e.span, room
	}
	e.accepted += float64(c.accepted)
	e.span += span
	return e.accepted / e.span
}

// probeRefused guesses half way between what was accepted and what was not.
func (e *estimator) probeRefused(accepted, refused float64) (limit float64) {
	e.lowerBound = accepted
	if e.upperBound > accepted {
		refused = min(refused, e.upperBound)
	}
	return (accepted + refused) / 2
}

// waitedOut guesses at the limit after a stated wait. What was accepted counts
// the wait as time in which allowance built up. That is right for a window that
// ends with the wait, and far too little for a small bucket, which is full long
// before. The two look alike, but a guess that is too high is soon refused and
// narrows the range, while one that is too low goes unnoticed.
func (e *estimator) waitedOut(accepted, refused float64) (limit float64) {
	e.lowerBound = accepted
	return accepted + guessShare*(refused-accepted)
}

// restRefused gives up a guess or, if there was none, the old measure.
func (e *estimator) restRefused(accepted, refused float64) (limit float64) {
	if e.lowerBound >= refused {
		e.lowerBound = 0 // the limit has fallen since
	}
	if e.lowerBound > 0 {
		e.upperBound = refused
	}
	limit = min(max(accepted, e.lowerBound), refused)
	e.lowerBound = 0
	return limit
}

// recovered ends an incident and makes its one cut. It is called for the first
// request that the source accepts after the pause, since only then is it known
// how long the refusal lasted.
//
// While a model of a limiter explains the source's history, the limit is that model's.
// Otherwise, with nothing to measure by, the cut is AIMD's multiplicative decrease. After
// that the limit lies between the rate that the source accepted and the pace
// that it refused, and each incident narrows that range as a bisection does:
// measure, check that cuts help at all, choose a limit, and rest just under it.
func (p *Pace) recovered(o Observation) {
	in, ended := p.incident, p.cycle
	p.incident, p.cutAt = incident{}, in.retryFrom
	p.latency.restart()
	if in.inflated {
		return // cut when it began
	}
	p.cycle = cycle{begun: o.Sent, drained: true}
	p.noise.excess = 0
	p.turns.forgetSlack()

	// First try the models. At the ceiling, stray throttles are the likelier reason why none fits.
	mayWiden := p.cuts.priorRate < p.settings.Ceiling
	limiter, explained := p.history.explain(in, mayWiden)
	if explained {
		p.measure(in, ended, o.Sent) // which keeps the estimator ready to take over
		p.adopt(limiter, in, o.Received)
		p.recordCut(in, o.Received)
		return
	}
	undone := p.abandonModels(in, o.Received)
	if undone {
		return
	}
	if !ended.drained && !in.repeated {
		// A first refusal measures nothing, since a burst allowance may have covered
		// the requests before it. It may never happen again, so the way back up is short.
		p.limit = 0
		p.cuts.noteCut(in.rate)
		p.restAt(p.keptAtFirst(in)*in.rate, max(firstUnit, seconds(2/in.rate)))
		p.recordCut(in, o.Received)
		return
	}

	// No model fits, and there is a cycle to measure by: take one step of the bisection.
	m := p.measure(in, ended, o.Sent)
	undone = p.undoIfSpurious(in, ended, o.Received)
	if undone {
		return
	}
	limit, step := p.chooseLimit(in, m)
	p.learn(limit, restShare, p.estimate.horizon/2)
	p.planProbe(in, m, limit, step)
	if m.sudden && ended.suddenDrop && p.cuts.priorRate < p.settings.Ceiling {
		// The limit has fallen, so no trial should go back to a pace from before that.
		p.cuts.priorRate, p.cuts.maxAccepted, p.cuts.lone = p.limit, 0, 0
	}
	p.recordCut(in, o.Received)
}

// keptAtFirst is the share of the pace that a first cut keeps. A free climb may have gone far past the limit,
// so where each refusal costs a long stated wait it is halved, as TCP halves after slow start.
func (p *Pace) keptAtFirst(in incident) float64 {
	climbing := p.probe.base == 0 && in.rate > p.settings.Start && p.rate < p.settings.Ceiling
	if climbing && in.stated && in.pause > rounding {
		return 0.5
	}
	return firstCut
}

func (p *Pace) recordCut(in incident, now time.Time) {
	reason := fmt.Sprintf("%s at %s", in.cause(), perSecond(in.rate))
	if p.limit > 0 {
		reason += "; the source accepts about " + perSecond(p.limit)
	}
	p.record(now, reason)
}

// A measurement is what one cycle shows of the limit.
type measurement struct {
	accepted   float64       // requests a second
	refusal    time.Duration // for how long the source is known to have refused
	waited     bool          // a stated wait ended the incident, and may have been longer than needed
	first      bool          // no incident came before the cycle
	fewSamples bool          // it rests on too few requests; never of 503s or timeouts, which a flaky source sends as often
	sudden     bool          // it is far below what the source had been accepting
}

// measure finds the rate that the source accepted in the cycle that an incident has ended.
func (p *Pace) measure(in incident, ended cycle, end time.Time) measurement {
	m := measurement{waited: in.stated && !in.repeated, first: !ended.drained}
	if in.repeated || in.stated {
		m.refusal = end.Sub(in.began)
	}
	m.accepted = min(max(p.estimate.measure(ended, end, m.refusal), deepestCut*in.rate), in.rate)
	m.fewSamples = in.signal == Throttle && p.estimate.accepted < fewRequests

	// On a source that was healthy, the first sudden drop is taken for an outlier: a stray throttle may come soon
	// after another by chance, while a limit that has fallen will show again at once.
	wasHealthy := p.cuts.maxAccepted > 0 || p.cuts.priorRate >= p.settings.Ceiling
	m.sudden = wasHealthy && ended.drained && ended.failed == 1 && m.refusal == 0 && m.accepted < firstCut*in.rate
	p.cycle.suddenDrop = m.sudden
	if m.sudden && !ended.suddenDrop {
		m.accepted = firstCut * in.rate
	}
	return m
}

// chooseLimit picks a limit between the measured rate and the refused pace, and the step by which a
// probe may pass it after a stated wait.
func (p *Pace) chooseLimit(in incident, m measurement) (limit, step float64) {
	limit, step = m.accepted, probeStep
	switch {
	case m.waited && limit < closeShare*in.rate: // the wait makes the measure too low: guess higher
		limit = p.estimate.waitedOut(limit, in.rate)
		step = max(step, guessStep*(in.rate/limit-1))
	case m.first || p.limit == 0 && !p.probe.limitGone && p.probe.units < restUnits: // the first measure: take it as it is
		p.estimate.lowerBound = 0
	case p.probe.units >= restUnits: // a probe went too far: halve the range
		limit = p.estimate.probeRefused(min(max(limit, p.probe.base), in.rate), in.rate)
	default: // refused while resting: the limit in use was too high
		limit = p.estimate.restRefused(limit, in.rate)
	}
	return limit, step
}

// planProbe adjusts the next probe above a limit that has just been learned. Where a refusal costs a
// stated wait, it comes less often. Where the range is still wide, it crosses that in larger steps, and
// soon if the measure is a poor one.
func (p *Pace) planProbe(in incident, m measurement, limit, step float64) {
	poor := m.sudden || m.first || m.fewSamples
	switch {
	case m.waited:
		p.probe.step, p.probe.unit = step, max(p.probe.unit, seconds(unitWaits*m.refusal.Seconds()))
	case limit < wideShare*in.rate && (poor || p.cuts.maxAccepted == 0):
		p.probe.step = min(guessStep*(in.rate/limit-1), widestStep)
		if poor {
			p.probe.unit = max(firstUnit, seconds(2/limit), p.estimate.horizon/4)
			p.probe.quick = p.probe.unit
		}
	}
}
