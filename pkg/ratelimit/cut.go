package ratelimit

import (
	"fmt"
	"time"
)

const (
	firstCut   = 0.7  // what is kept of the pace when there is nothing to measure by
	deepestCut = 0.25 // the least that any one cut keeps
	firstUnit  = 600 * time.Millisecond
)

// cycle runs from the end of one incident to the end of the next. The source
// had nothing to spare at either, so what it accepted in between is a measure
// of its limit that a burst allowance cannot inflate.
type cycle struct {
	begun            time.Time     // zero if there is no incident to measure from
	previous         time.Duration // the length of that incident
	idle             time.Duration // spent without work
	accepted, failed int
}

// measure returns the accepted rate. The two incidents may have caught a
// source's window at different points, so it counts the longer of them.
func (c *cycle) measure(in incident, length time.Duration) float64 {
	span := max(in.began.Sub(c.begun)-c.idle, 0) + max(c.previous, length)
	return float64(c.accepted) / span.Seconds()
}

// recovered ends an incident and makes its one cut.
func (p *Pace) recovered(o Observation) {
	in, ended := p.incident, p.cycle
	length := max(o.Sent.Sub(in.began), in.pause)
	p.incident, p.cutAt = incident{}, in.retryFrom
	p.cycle = cycle{begun: o.Sent, previous: length}
	p.latency.restart()
	p.noise.excess = 0

	if ended.begun.IsZero() {
		// It may never happen again, so the way back up is short.
		p.limit = 0
		p.doubt.suspect(in.rate)
		p.restAt(firstCut*in.rate, max(firstUnit, seconds(2/in.rate)))
		p.record(o.Received, fmt.Sprintf("%s at %s", in.cause(), perSecond(in.rate)))
		return
	}
	limit := min(max(ended.measure(in, length), deepestCut*in.rate), in.rate)
	expected := in.rate > p.limit
	if expected {
		limit = max(limit, p.limit) // a refused probe does not disprove what was measured before
	}
	if p.reconsider(in, ended, expected, o.Received) {
		return
	}
	if in.signal != Throttle {
		length = 0 // an outage says nothing of how often to probe
	}
	p.learn(limit, restShare, length)
	p.record(o.Received, fmt.Sprintf("%s at %s; the source accepts about %s", in.cause(), perSecond(in.rate), perSecond(p.limit)))
}
