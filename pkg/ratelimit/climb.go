package ratelimit

import (
	"math"
	"time"
)

const (
	climbStep  = math.Ln2 // added for each success, which doubles the pace every second
	climbShare = 0.25     // but no one success adds more than this share
	restShare  = 0.98     // of the measured limit, where the pace rests
	probeStep  = 0.01     // what a probe has added after its first unit
	outgrown   = 1.5      // a probe this far above its base has shown the limit to be gone
	probeUnits = 8        // and so has one that lasts this long, if the ceiling holds it
)

// probe is the slow rise that follows a cut. What it adds to the base doubles
// with each unit of time, so the pace rests for a while, feels for the limit,
// and gets away quickly if there is none.
type probe struct {
	base  float64 // 0 while climbing freely
	unit  time.Duration
	units float64 // gone by, counting only time spent at the pace
}

// raise is the reward for one success while the pace is what binds.
func (p *Pace) raise(now time.Time) {
	pr := &p.probe
	if pr.base == 0 {
		p.rate = min(p.rate+min(climbStep, climbShare*p.rate), p.settings.Ceiling)
		return
	}
	pr.units += 1 / (p.rate * pr.unit.Seconds())
	p.rate = min(pr.base*(1+probeStep*(math.Exp2(pr.units)-1)), p.settings.Ceiling)
	if p.rate < outgrown*pr.base && pr.units < probeUnits {
		return
	}
	pr.base = 0
	if p.limit > 0 {
		p.record(now, "the limit of "+perSecond(p.limit)+" no longer holds")
		p.limit, p.cycle.begun = 0, time.Time{}
	}
}

// restAt sets the pace and starts a probe from it.
func (p *Pace) restAt(rate float64, unit time.Duration) {
	p.rate = min(max(rate, slowest), p.settings.Ceiling)
	p.probe = probe{base: p.rate, unit: unit}
}

// learn rests under a newly measured limit. Each time the limit is found where
// it was, the next probe takes twice as long. The cost is how long the source
// was lost for by finding it.
func (p *Pace) learn(limit, share float64, cost time.Duration) {
	limit = max(limit, slowest)
	unit := shortestUnit(limit, cost)
	if limit > 0.85*p.limit && limit < 1.15*p.limit {
		unit = max(unit, min(2*p.probe.unit, longestUnit(limit, cost)))
	}
	p.limit = limit
	p.restAt(share*limit, unit)
}

func shortestUnit(rate float64, cost time.Duration) time.Duration {
	return max(2*time.Second, seconds(20/rate), cost/2)
}

func longestUnit(rate float64, cost time.Duration) time.Duration {
	return max(30*time.Second, seconds(200/rate), 4*cost)
}
