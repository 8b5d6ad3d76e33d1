package ratelimit

import (
	"math"
	"time"
)

const (
	climbStep  = math.Ln2 // added for each success, which doubles the pace every second
	climbShare = 0.25     // but no one success adds more than this share
	mostGain   = 3        // both are up to this many times larger where answers are prompt
	restShare  = 0.98     // of the measured limit, where the pace rests
	probeStep  = 0.01     // what a probe from a close measure has added after its first unit
	restUnits  = 1.5      // until then the pace is under the limit
	quickUnits = 3.5      // from then on the limit has probably moved, and units are short
	goneUnits  = 7        // a probe that lasts this long has shown the limit to be gone
	freeUnits  = 12       // and after this long the pace climbs freely
)

// promptAnswer is the latency under which a free climb speeds up.
const promptAnswer = 150 * time.Millisecond

// probe is the slow rise that follows a cut. What it adds to the base doubles
// with each unit of time, so the pace rests for a while, feels for the limit,
// and gets away quickly if there is none.
type probe struct {
	base        float64 // 0 while climbing freely
	step        float64 // the share of the base that its first unit adds
	unit, quick time.Duration
	units       float64 // gone by, counting only time spent at the pace
	limitGone   bool    // it lasted for goneUnits, so the limit was dropped
}

// raise is the reward for one success while the pace is what binds. With no limit
// in sight it is TCP's slow start. After a cut it follows the probe's curve, which
// like CUBIC's is flat near the last limit and steep beyond it.
func (p *Pace) raise(o Observation) {
	pr, now := &p.probe, o.Received
	if pr.base == 0 {
		p.rate = min(p.rate+p.slowStartGain(o.Latency)*min(climbStep, climbShare*p.rate), p.settings.Ceiling)
		return
	}

	// Each success stands for one gap of the pace, so the probe's clock stops while the pace is not used.
	unit := pr.unit
	if pr.units >= quickUnits {
		unit = pr.quick
	}
	pr.units += 1 / (p.rate * unit.Seconds())
	p.rate = min(pr.base*(1+pr.step*(math.Exp2(pr.units)-1)), p.settings.Ceiling)

	// The longer the source keeps accepting, the less is kept of what was learned.
	if pr.units >= goneUnits && p.limit > 0 {
		p.record(now, "the limit of "+perSecond(p.limit)+" no longer holds")
		p.limit, pr.limitGone = 0, true
	}
	if pr.units >= freeUnits {
		p.forget(now)
	}
}

// slowStartGain speeds up a free climb, which overshoots by what it gains while an answer is on its way. So it
// may be faster where answers are prompt, and like HyStart it eases off when a queue begins to delay them.
// The gain is 1 where the latency is not known, or once the source has pushed back.
func (p *Pace) slowStartGain(latency time.Duration) float64 {
	if latency <= 0 || !p.cutAt.IsZero() {
		return 1
	}
	return min(max(promptAnswer.Seconds()/latency.Seconds(), 1), mostGain)
}

// aboveMeasured reports whether the pace is above what the source was measured to accept.
func (p *Pace) aboveMeasured() bool { return p.probe.units >= restUnits || p.estimate.lowerBound > 0 }

// forget drops all that was measured, and lets the pace climb freely.
func (p *Pace) forget(now time.Time) {
	p.limit, p.probe, p.estimate, p.cycle = 0, probe{}, estimator{}, cycle{begun: now}
}

// restAt sets the pace and starts a probe from it.
func (p *Pace) restAt(rate float64, unit time.Duration) {
	p.rate = min(max(rate, slowest), p.settings.Ceiling)
	p.probe = probe{base: p.rate, step: probeStep, unit: unit, quick: unit}
}

// learn rests under a newly measured limit. Each time the limit is found where
// it was, the next probe takes twice as long. The cost is how long the source
// was lost for by finding it.
func (p *Pace) learn(limit, share float64, cost time.Duration) {
	limit = max(limit, slowest)
	last, confirmed := p.probe.unit, limit > 0.85*p.limit && limit < 1.15*p.limit
	p.limit = limit
	p.restAt(share*limit, shortestUnit(limit, cost))
	if confirmed {
		p.probe.unit = max(p.probe.unit, min(2*last, longestUnit(limit, cost)))
	}
}

func shortestUnit(rate float64, cost time.Duration) time.Duration {
	return max(2*time.Second, seconds(20/rate), cost/2)
}

func longestUnit(rate float64, cost time.Duration) time.Duration {
	return max(30*time.Second, seconds(200/rate), seconds(12*cost.Seconds()))
}
