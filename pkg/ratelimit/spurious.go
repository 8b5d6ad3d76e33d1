package ratelimit

import (
	"cmp"
	"fmt"
	"time"
)

const (
	narrowAfter   = 3    // anomalies before concurrency is cut as well
	undoAfter     = 5    // anomalies before all cuts are undone
	trialAfter    = 2    // lone throttles before the cuts are undone on trial
	loneAfter     = 10   // accepted requests that make the next throttle a lone one
	fairSample    = 20   // accepted requests that make a cycle's rate worth remembering
	widenAfter    = 100  // clean answers that win back some concurrency
	forgetAfter   = 1000 // clean answers that show a cut has worked
	mostThrottles = 0.05 // a larger share of throttles is always meant
	shareGrowth   = 1.5  // the most by which one undoing raises the share of throttles that is put down to chance
	soonerShare   = 0.8  // a cycle that accepts less than this of the one before was refused sooner
)

// longWindow is a horizon that one throttle repeated by chance does not reach.
const longWindow = 2 * time.Second

// cutTest detects spurious cuts: those made for failures that do not follow the load. Like TCP after a
// spurious timeout (Eifel, RFC 4015), it remembers the rate before the cuts, so that they can be undone.
//
// A real limit is silent while the pace is under it, so each incident at a pace that was measured to be
// safe is an anomaly. A real limit also takes longer to reach at a lower pace, so a guess that is refused
// sooner than the pace before it is an anomaly too.
//
// Waiting for proof would cost a source with stray throttles most of its pace,
// so after two lone throttles, or a few that no limiter would have given, the cuts are undone on trial. A real
// limit then answers with several throttles at once, and the cuts are made again.
// Chance can do that too, so a source that has been at the ceiling gets further trials, ever more rarely.
type cutTest struct {
	anomalies       float64 // each incident that is none takes off a quarter
	lone            int     // see countLone
	maxAccepted     float64 // the highest rate that was accepted over a whole cycle
	priorRate       float64 // the highest pace that was cut
	answers, failed int     // since the first anomaly
	clean           int     // answers since the last incident
	accepted        int     // in the last cycle
	slots           int     // the concurrency left, or 0 if it is not cut
}

// noteCut counts an incident at a pace.
func (c *cutTest) noteCut(rate float64) {
	c.priorRate = max(c.priorRate, rate)
	c.clean = 0
}

func (c *cutTest) concurrency(most int) int { return min(cmp.Or(c.slots, most), most) }

// pass counts an answer that was no push-back.
func (c *cutTest) pass(concurrency int) {
	c.clean++
	if c.slots > 0 && c.clean%widenAfter == 0 {
		c.slots += 1 + c.slots/4
		if c.slots >= concurrency {
			c.slots = 0
		}
	}
	if c.clean == forgetAfter {
		*c = cutTest{slots: c.slots}
	}
}

// undoIfSpurious weighs an incident against the cuts before it. If they have not
// helped it tries less concurrency, and at last undoes them and returns true.
func (p *Pace) undoIfSpurious(in incident, ended cycle, now time.Time) (undone bool) {
	c := &p.cuts
	c.noteCut(in.rate)
	if c.anomalies == 0 {
		c.answers, c.failed = 0, 0
	}
	c.answers += ended.accepted + ended.failed
	c.failed += ended.failed

	// Is it an anomaly? Being refused above the measured limit is not, since that is what a probe is for.
	sooner := in.stated && p.probe.units < restUnits && float64(ended.accepted) < soonerShare*float64(c.accepted)
	c.accepted = ended.accepted
	expected := p.aboveMeasured() && !sooner || in.repeated || p.limit == 0
	if expected {
		c.anomalies = max(c.anomalies-0.25, 0)
	} else {
		c.anomalies++
	}
	lone := p.countLone(in, ended, now, expected)
	if expected && !lone {
		return false
	}

	// If the failures are rare enough to be chance, undo the cuts: for good after enough anomalies, and
	// on trial after a few lone throttles.
	share := float64(c.failed) / float64(c.answers)
	byChance := share <= mostThrottles || in.signal != Throttle && share <= mostNoise
	proven := c.anomalies >= undoAfter
	mayTry := p.noise.failedTrials == 0 || c.priorRate >= p.settings.Ceiling
	if byChance && (proven || mayTry && c.lone >= trialAfter<<p.noise.failedTrials) {
		if in.signal == Throttle {
			// A few throttles that came close together overstate their share, and a real limit could hide in the excess.
			share = min(share, max(rareShare, shareGrowth*p.noise.share))
		}
		p.undoAsNoise(share, proven, now)
		return true
	}

	// Otherwise the limit may be on requests at once, which no pace would meet.
	if slots := c.concurrency(p.settings.Concurrency); !expected && c.anomalies >= narrowAfter && slots > 1 {
		c.slots = slots / 2
		p.record(now, fmt.Sprintf("a lower pace did not end the %s; concurrency is cut to %d", in.cause(), c.slots))
	}
	return false
}

// abandonModels follows an incident that no model explains. If one explained those before it, and they
// were rare throttles of a source that has been at the ceiling, it undoes the cuts on trial and returns true.
func (p *Pace) abandonModels(in incident, now time.Time) (undone bool) {
	h := p.history
	p.history.giveUp()
	if h.model.kind == unknown || in.signal != Throttle || p.cuts.priorRate < p.settings.Ceiling {
		return false
	}
	// The history ends at a throttle, so counting that one would overstate their share.
	share := float64(h.refusals()-1) / float64(len(h.requests))
	if share <= 0 || share > mostThrottles {
		return false
	}
	p.undoAsNoise(share, false, now)
	return true
}

// undoAsNoise undoes the cuts and allows for a share of failures: for good if that is proven, or else on trial.
func (p *Pace) undoAsNoise(share float64, proven bool, now time.Time) {
	p.noise = noise{share: share, failedTrials: p.noise.failedTrials}
	if !proven {
		p.noise.share, p.noise.onTrial = min(share, rareShare), trialLength
	}
	p.undo(p.cuts.priorRate, now, fmt.Sprintf("%.2g%% of requests fail at any pace", 100*share))
}

// countLone counts an incident if it was a lone throttle: one that stated no wait, was over after one
// pause, followed a stretch at about the full pace, and came at a pace that the source has accepted before.
// Where the source has been at the ceiling, any pace at which it was resting counts as such.
func (p *Pace) countLone(in incident, ended cycle, now time.Time, expected bool) (lone bool) {
	c := &p.cuts
	accepted := float64(ended.accepted) / now.Sub(ended.begun).Seconds()
	resting := p.probe.units < restUnits && p.limit > 0
	fromCeiling := c.priorRate >= p.settings.Ceiling
	wasSafe := in.rate < c.maxAccepted || fromCeiling && resting
	if ended.drained && ended.accepted >= fairSample {
		c.maxAccepted = max(c.maxAccepted, accepted)
	}

	// An incident of another kind ends the count, and so does one that a real limit explains. One that is
	// of this kind, but follows too few or too slow requests, proves nothing either way.
	bare := in.signal == Throttle && ended.failed == 1 && !in.stated && p.estimate.horizon < longWindow
	switch {
	case !bare || expected && !wasSafe && !fromCeiling:
		c.lone = 0
	case ended.accepted >= loneAfter && accepted >= in.rate/2 && (!expected || wasSafe && (resting || fromCeiling)):
		c.lone++
		return true
	}
	return false
}

// undo goes back to the pace before the cuts, and climbs on from there.
func (p *Pace) undo(rate float64, now time.Time, why string) {
	p.rate = min(max(rate, p.rate), p.settings.Ceiling)
	p.cuts = cutTest{}
	p.history.giveUp()
	p.forget(now)
	p.record(now, why+"; the cuts are undone")
}
