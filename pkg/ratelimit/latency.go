package ratelimit

import (
	"fmt"
	"math"
	"time"
)

const (
	batchSamples  = 12 // a batch has at least this many successes,
	batchLength   = 250 * time.Millisecond
	longestStall  = 1500 * time.Millisecond // a shorter batch that is inflated must be confirmed by the next
	inflatedRatio = 2.5                     // latency is inflated at this many times its base,
	inflatedRise  = 50 * time.Millisecond   // if that is also this much more,
	inflatedNoise = 5                       // and this many standard errors
	severeRatio   = 8                       // at this many times its base, the cut waits for no good measure
	servedError   = 0.05                    // the standard error of a good measure of what a queue serves
	queueShare    = 0.9                     // of a queue's capacity, where the pace rests
)

// latency watches for a queue building up at the source, as delay-based
// congestion control does (TCP Vegas). It compares geometric means of batches,
// which a few cache hits or slow pages hardly move, with the lowest seen.
type latency struct {
	began    time.Time
	count    int
	sum      float64 // of logarithms, as are the next two
	previous float64
	steps    float64 // squared successive differences (von Neumann): spread that a trend does not inflate

	batches      int
	variance     float64 // of one sample's logarithm
	smooth       float64 // running mean of the batches, in seconds
	base         float64 // its lowest value: Vegas's BaseRTT
	baseVariance float64 // the variance before the inflation, which a queue hides
	inflation    inflation
	priorRate    float64 // the pace before cuts that have not helped yet, or 0
	served       float64 // what the source served then
}

// batch sums up a run of successes.
type batch struct {
	mean   float64 // geometric, in seconds
	count  int
	length time.Duration
	served float64 // answers a second
}

// inflation is the batches in a row that were inflated. Where some pages take much longer than others,
// queues come and go at a pace that the source can well keep. As in CoDel, only one that stays counts.
type inflation struct {
	batches, gaps int
	length        time.Duration
}

// standing takes in an inflated batch, and reports whether the inflation has outlasted one stall and is long
// enough to measure the source by.
func (l *latency) standing(b batch) bool {
	s := &l.inflation
	s.batches++
	s.gaps += b.count - 1
	s.length += b.length
	measured := float64(s.gaps) >= l.baseVariance/(servedError*servedError)
	return (s.batches > 1 || s.length >= longestStall) && (measured || b.mean >= severeRatio*l.base)
}

func (l *latency) restart() { l.count, l.sum, l.steps = 0, 0, 0 }

// add takes a sample, and returns the batch if that fills it.
func (l *latency) add(o Observation) (b batch, full bool) {
	sample := math.Log(max(o.Latency, time.Millisecond).Seconds())
	if l.count == 0 {
		l.began, l.previous = o.Received, sample
	}
	l.count++
	l.sum += sample
	l.steps += (sample - l.previous) * (sample - l.previous)
	l.previous = sample
	length := o.Received.Sub(l.began)
	if l.count < batchSamples || length < batchLength {
		return batch{}, false
	}
	gaps := float64(l.count - 1)
	b = batch{mean: math.Exp(l.sum / float64(l.count)), count: l.count, length: length, served: gaps / length.Seconds()}
	l.batches++
	l.variance += (l.steps/(2*gaps) - l.variance) / float64(min(l.batches, 8))
	l.restart()
	return b, true
}

func (l *latency) inflated(b batch) bool {
	chance := math.Exp(inflatedNoise * math.Sqrt(l.variance/float64(b.count)))
	return l.base > 0 && b.mean > l.base*max(inflatedRatio, chance) && b.mean > l.base+inflatedRise.Seconds()
}

// accept takes a batch as the source's ordinary latency.
func (l *latency) accept(b batch) {
	if l.base == 0 {
		l.smooth, l.base = b.mean, b.mean
	}
	l.smooth *= math.Pow(b.mean/l.smooth, 0.25)
	l.base, l.baseVariance = min(l.base, l.smooth), l.variance
	l.priorRate, l.inflation = 0, inflation{}
}

// applyLatency cuts the pace if a batch shows a standing queue, and says whether the pace
// may still rise. A source with a queue answers as fast as it can, so its limit
// is the rate of the inflation.
func (p *Pace) applyLatency(b batch, now time.Time) (mayRise bool) {
	l := &p.latency
	// By Little's law this product is the mean number in flight. Under one, our
	// requests cannot be queueing behind each other.
	queueing := b.served*b.mean >= 1
	if !l.inflated(b) || !queueing && l.priorRate == 0 {
		l.accept(b)
		return true
	}
	standing := l.standing(b)
	if !standing {
		return false
	}

	// The queue stands. Cut to what the source served meanwhile, unless cuts have been tried and failed.
	sending, mean := p.sending(), seconds(b.mean).Round(time.Millisecond)
	limit := min(max(float64(l.inflation.gaps)/l.inflation.length.Seconds(), deepestCut*sending), sending)
	l.inflation = inflation{}
	switch {
	case l.priorRate == 0: // the first cut: remember what to go back to
		l.priorRate, l.served = sending, limit
	case queueing && sending > l.served/2: // the last cut was not enough
		limit *= firstCut
	default: // the source is slow whatever we send
		p.undo(l.priorRate, now, fmt.Sprintf("answers take %s at any pace", mean))
		l.base = 0
		l.accept(b)
		return false
	}
	// Going one at a time until a new request is answered empties the queue.
	p.incident = incident{began: now, retryFrom: now, inflated: true}
	p.cutAt = now
	p.learn(limit, queueShare, seconds(b.mean-l.base))
	p.record(now, fmt.Sprintf("answers slowed from %s to %s; the source serves about %s",
		seconds(l.base).Round(time.Millisecond), mean, perSecond(p.limit)))
	return false
}
