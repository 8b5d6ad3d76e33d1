package ratelimit

import "time"

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 2 * time.Minute // of those we choose; a stated wait has no bound
)

// incident lasts from a push-back until a request sent after the pause gets
// through. Meanwhile requests go one at a time.
type incident struct {
	began     time.Time
	signal    Signal
	rate      float64       // what was being sent when it began
	pause     time.Duration // the latest
	retryFrom time.Time     // requests sent before this were under way when that pause began
	stated    bool          // the source said how long to wait
	inflated  bool          // it began with latency, not with a refusal
	repeated  bool          // a request sent after a pause was refused too
}

func (i *incident) open() bool { return !i.began.IsZero() }

// turnRate is the rate at which turns are handed out. An incident's cut is made only at its end, and the
// turns taken until then must not be at the pace that was just refused.
func (p *Pace) turnRate() float64 {
	if p.incident.open() && !p.incident.inflated {
		return firstCut * p.rate
	}
	return p.rate
}

// nextRetry is the earliest turn after one that is finding out whether the incident is over. A turn close
// behind that one would only wait for its slot, and then leave in a bunch with the turns that follow.
func (p *Pace) nextRetry() time.Time {
	if in := p.incident; !in.open() || in.inflated || p.inFlight == 0 || p.turns.last.Before(in.retryFrom) {
		return time.Time{}
	}
	return p.turns.last.Add(shortestPause)
}

// barePause is for a throttle that states no wait. Where throttles come by chance, and no more often
// than usual of late, two gaps are pause enough.
func (p *Pace) barePause() time.Duration {
	if p.noise.quiet() && !p.incident.open() {
		return min(seconds(2/p.rate), longestPause)
	}
	return min(max(shortestPause, seconds(2/p.rate)), longestPause)
}

// throttled pauses the source. Without a stated wait, the pause doubles for
// each request that is refused after one.
func (p *Pace) throttled(o Observation) {
	p.cycle.failed++
	pause := o.Wait
	if pause <= 0 {
		pause = p.barePause()
	}
	if p.incident.inflated {
		p.incident = incident{}
	}
	switch in := &p.incident; {
	case o.Sent.Before(p.cutAt) || in.open() && o.Sent.Before(in.retryFrom): // it left before the last cut or pause
		p.pause(o.Received.Add(pause))
	case in.open(): // it was sent after the pause, which was therefore too short
		if o.Wait <= 0 {
			pause = max(pause, min(2*in.pause, longestPause))
		}
		in.repeated = true
		p.backOff(o.Received, pause)
	default: // it begins an incident, unless chance explains it
		p.noise.fail()
		if p.noise.explainsThrottle() {
			p.pause(o.Received.Add(pause))
			return
		}
		if p.noise.onTrial > 0 {
			p.noise = noise{failedTrials: p.noise.failedTrials + 1}
		}
		p.incident = incident{began: o.Received, signal: Throttle, rate: p.sending(), stated: o.Wait > 0}
		p.backOff(o.Received, pause)
	}
}

// overloaded takes in a bare 503 or a timeout. These also happen for reasons
// other than load, so one alone is rarely an incident. Their pause does not
// grow: a source that is down is the circuit breaker's business.
func (p *Pace) overloaded(o Observation) {
	p.cycle.failed++
	if p.incident.open() || o.Sent.Before(p.cutAt) {
		return
	}
	p.noise.fail()
	if p.noise.explainsOverload(p.limit > 0 && p.aboveMeasured() || p.history.model.kind != unknown) {
		return
	}
	p.incident = incident{began: o.Received, signal: o.Signal, rate: p.sending()}
	p.backOff(o.Received, p.barePause())
}

func (p *Pace) backOff(now time.Time, pause time.Duration) {
	p.pause(now.Add(pause))
	// Half way, so that a sender's clock may be a little off either way.
	p.incident.pause, p.incident.retryFrom = pause, now.Add(pause/2)
}

// cause names the incident in the reason for a change.
func (i *incident) cause() string {
	switch i.signal {
	case Unavailable:
		return "503s"
	case Timeout:
		return "timeouts"
	default:
		return "throttling"
	}
}
