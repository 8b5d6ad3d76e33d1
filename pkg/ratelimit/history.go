package ratelimit

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	mostHistory = 1024            // requests; by then the cycles between incidents are long enough to measure by
	settledUnit = 8 * time.Second // of the probe above a model that has been confirmed
	unevenCut   = 0.97            // what is kept of a pace that was refused again for its uneven sending
)

// history is a source's first requests, which the models of a limiter are tried on. Most models need
// every request from the start, so it is given up once it is full, or once no model explains it.
type history struct {
	replay
	began     time.Time
	model     model // the last that explained it, or zero
	confirmed bool  // that model found the limit where the one before it had
	uneven    bool  // by that model, the refused pace was safe but for uneven sending
	partial   bool  // its start is missing
	over      bool
}

func (h *history) add(o Observation) {
	full := len(h.requests) == mostHistory
	switch {
	case full && h.model.kind == spacing && h.confirmed: // which needs only the request before
		h.requests, h.partial = slices.Delete(h.requests, 0, mostHistory/2), true
	case h.over || full || o.Wait > 0: // trying a model costs a refusal, which a stated wait makes too dear
		h.giveUp()
		return
	case h.began.IsZero():
		h.began, h.skew = o.Sent, leastSkew
	}
	refused := o.Signal == Throttle || o.Signal == Unavailable || o.Signal == Timeout
	h.requests = append(h.requests, request{at: o.Sent.Sub(h.began).Seconds(), refused: refused})
}

func (h *history) giveUp() { *h = history{over: true} }

// explain returns a model that would have given every answer so far, if there is one. Where none does,
// the requests may have arrived less evenly than was supposed, so with mayWiden the skew is doubled until one does.
func (h *history) explain(in incident, mayWiden bool) (m model, found bool) {
	if h.refusals() == 0 {
		return model{}, false
	}
	slices.SortStableFunc(h.requests, func(a, b request) int { return cmp.Compare(a.at, b.at) })
	for {
		m, found = h.bestFit(in)
		if found && h.credible(m, in) {
			return m, true
		}
		if !mayWiden || h.skew >= mostSkew {
			return model{}, false
		}
		h.skew *= 2
	}
}

// credible rules out a model that keeps seeing no reason to slow down. Uneven sending may overfill any
// limiter once. One with no burst it may overfill again and again, but not at a pace far under its limit.
func (h *history) credible(m model, in incident) bool {
	return m.limit < in.rate || !h.uneven || m.kind == spacing && in.rate > firstCut*m.limit
}

// bestFit tries the simplest models first, since they are the least likely to fit by chance. Of the others
// it takes the most generous: a guess that is too high is soon refused, while one that is too low goes unnoticed.
func (h *history) bestFit(in incident) (best model, found bool) {
	best, found = h.fitSpacing()
	found = found && best.limit >= deepestCut*in.rate // an outage would pass for one long gap
	if found || h.partial {
		return best, found
	}
	best, found = h.fitBucket(in.rate)
	if in.signal != Throttle {
		return best, found // an outage would pass for a window
	}
	lengths := windowLengths
	if h.inconclusive(in) {
		lengths = lengths[:1]
	}
	for _, length := range lengths {
		sliding, slides := h.fitSlidingWindow(length)
		if slides && h.model.kind != unknown { // a first incident fits some such window, whatever its cause
			return sliding, true
		}
		if slides && sliding.limit > best.limit {
			best, found = sliding, true
		}
		if fixed, fits := h.fitFixedWindow(length); fits && fixed.limit > best.limit {
			best, found = fixed, true
		}
	}
	return best, found
}

// inconclusive reports whether an incident is the first, and was over after one pause. That fits many
// limiters, and may be a stray. So it is not put down to a long window, only a window's count can cut the
// pace further than firstCut, and the limit is neither shown nor remembered.
func (h *history) inconclusive(in incident) bool { return h.model.kind == unknown && !in.repeated }

func (h *history) refusals() (n int) {
	for _, r := range h.requests {
		if r.refused {
			n++
		}
	}
	return n
}

// clearAt is when an even pace may begin and never overfill a sliding window, which may still
// hold the faster requests of a climb.
func (h *history) clearAt(m model, pace float64, inFlight int) time.Time {
	at, room := 0.0, int(math.Round(m.limit*m.length))-inFlight
	for _, r := range slices.Backward(h.requests) {
		if room > 0 && !r.refused {
			room-- // so many new requests may go before this one must have left the window
			at = max(at, r.at+m.length+h.skew-float64(room)/pace)
		}
	}
	return h.began.Add(seconds(at))
}

// limitBy is the limit to use after an incident that a model explains.
func (h *history) limitBy(m model, in incident) float64 {
	switch {
	case m.limit >= in.rate && h.uneven:
		return unevenCut * in.rate
	case h.inconclusive(in) && m.length == 0:
		return min(max(m.limit, firstCut*in.rate), in.rate)
	default:
		return min(m.limit, in.rate)
	}
}

// adopt rests under the limit of a model that explains the history, and plans the probe that tests it.
// That comes late if the model has been confirmed. Otherwise it comes soon, and its steps cross what
// the model leaves uncertain.
func (p *Pace) adopt(m model, in incident, now time.Time) {
	h := &p.history
	limit, inconclusive := h.limitBy(m, in), h.inconclusive(in)
	h.confirmed = limit > 0.9*h.model.limit && limit < 1.1*h.model.limit
	h.model, h.uneven = m, m.limit >= in.rate

	p.estimate.lowerBound = 0
	p.cuts.noteCut(in.rate)
	p.learn(limit, restShare, p.estimate.horizon/2)
	if inconclusive {
		p.limit = 0
	}

	p.probe.step = min(max(guessStep*(min(m.most, in.rate)/p.rate-1), probeStep), widestStep)
	if h.confirmed && p.probe.step < 2*probeStep {
		p.probe.unit = max(p.probe.unit, settledUnit)
	} else {
		p.probe.unit = max(firstUnit, seconds(2/limit), seconds(m.length/2))
		p.probe.quick = p.probe.unit
	}
	if m.kind == slidingWindow {
		p.pause(h.clearAt(m, p.rate, p.inFlight))
		p.expirePause(now)
	}
}
