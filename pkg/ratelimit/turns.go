package ratelimit

import "time"

const (
	turnWeight  = 1.0 / 16    // of the newest turn in the running means
	bindingFill = 0.8         // the share of its turns a pace must fill to be raised
	idleAfter   = time.Second // a turn this late had no work waiting for it
)

// turns spaces requests, and knows how much of the pace is really used.
type turns struct {
	last    time.Time
	resume  time.Time // the end of the latest pause, which is no sign of slack
	stretch float64   // the gap after last, in gaps of the pace
	offset  float64   // jitter: how far the next turn lies behind an even spacing, in gaps

	offered, taken float64 // moving averages (EWMA) of the gap the pace allowed and the gap there was, in seconds
}

func (t *turns) next(rate float64) time.Time { return t.last.Add(seconds(t.stretch / rate)) }

// take books a turn, and returns for how long there seems to have been no work.
// Jitter moves each turn from its even place, so it never adds up to a burst.
func (t *turns) take(at time.Time, rate, share, offset float64) (idle time.Duration) {
	if !t.last.IsZero() && !t.resume.After(t.last) {
		idle = max(0, at.Sub(t.next(rate))-idleAfter)
		t.offered += turnWeight * (1/rate - t.offered)
		t.taken += turnWeight * (max(0, at.Sub(t.last)-idle).Seconds() - t.taken)
	}
	t.last = latest(t.last, at)
	t.stretch, t.offset = (1+offset-t.offset)/share, offset
	return idle
}

func (t *turns) skipTo(end time.Time) { t.resume = latest(t.resume, end) }

// fill is the share of recent turns that were used.
func (t *turns) fill() float64 {
	if t.taken <= t.offered {
		return 1
	}
	return t.offered / t.taken
}

// binding reports whether the pace is what holds requests back, and not a lack
// of work, of slots or of quota.
func (t *turns) binding() bool { return t.fill() >= bindingFill }

// forgetSlack follows a cut to under what was being sent. The turns that the old
// pace left unused would otherwise keep the new one from rising.
func (t *turns) forgetSlack() {
	if !t.binding() {
		t.offered = t.taken
	}
}

// sending is the rate at which requests really go out.
func (p *Pace) sending() float64 {
	if p.turns.binding() {
		return p.rate
	}
	return p.rate * p.turns.fill()
}
