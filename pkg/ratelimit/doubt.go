package ratelimit

import (
	"fmt"
	"time"
)

const (
	narrowAfter   = 3    // strikes before concurrency is cut as well
	undoAfter     = 5    // strikes before all cuts are undone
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

// doubt asks whether cuts help. A real limit is silent while the pace is under
// it, so each incident at a pace that was measured to be safe is a strike. It
// also takes longer to reach at a lower pace, so a guess that is refused sooner
// than the pace before it is a strike too.
//
// Waiting for proof would cost a source with stray throttles most of its pace,
// so after two lone throttles, or a few that no limiter would have given, the cuts are undone on trial. A real
// limit then answers with several throttles at once, and the cuts are made again.
// Chance can do that too, so a source that has been at the ceiling gets further trials, ever more rarely.
type doubt struct {
	strikes         float64
	lone            int     // see countLone
	best            float64 // the highest rate that was accepted over a whole cycle
	before          float64 // the highest pace that was cut
	answers, failed int     // since the first strike
	clean           int     // answers since the last incident
	accepted        int     // in the last cycle
	slots           int     // the concurrency left, or 0 if it is not cut
}

func (d *doubt) suspect(rate float64) { d.before, d.clean = max(d.before, rate), 0 }

func (d *doubt) concurrency(most int) int {
	if d.slots == 0 {
		return most
	}
	return min(d.slots, most)
}

// pass counts an answer that was no push-back.
func (d *doubt) pass(concurrency int) {
	d.clean++
	if d.slots > 0 && d.clean%widenAfter == 0 {
		d.slots += 1 + d.slots/4
		if d.slots >= concurrency {
			d.slots = 0
		}
	}
	if d.clean == forgetAfter {
		*d = doubt{slots: d.slots}
	}
}

// reconsider weighs an incident against the cuts before it. If they have not
// helped it tries less concurrency, and at last undoes them and returns true.
func (p *Pace) reconsider(in incident, ended cycle, now time.Time) (undone bool) {
	d := &p.doubt
	d.suspect(in.rate)
	if d.strikes == 0 {
		d.answers, d.failed = 0, 0
	}
	d.answers += ended.accepted + ended.failed
	d.failed += ended.failed

	// Is it a strike? Being refused above the measured limit is what a probe is for, and none.
	sooner := in.stated && p.probe.units < restUnits && float64(ended.accepted) < soonerShare*float64(d.accepted)
	d.accepted = ended.accepted
	expected := p.venturing() && !sooner || in.repeated || p.limit == 0
	if expected {
		d.strikes = max(d.strikes-0.25, 0)
	} else {
		d.strikes++
	}
	lone := p.countLone(in, ended, now, expected)
	if expected && !lone {
		return false
	}

	// If the failures are rare enough to be chance, undo the cuts: for good after enough strikes, and
	// on trial after a few lone throttles.
	share := float64(d.failed) / float64(d.answers)
	byChance := share <= mostThrottles || in.signal != Throttle && share <= mostNoise
	proven := d.strikes >= undoAfter
	mayTry := p.noise.refuted == 0 || d.before >= p.settings.Ceiling
	if byChance && (proven || mayTry && d.lone >= trialAfter<<p.noise.refuted) {
		if in.signal == Throttle {
			// A few throttles that came close together overstate their share, and a real limit could hide in the excess.
			share = min(share, max(rareShare, shareGrowth*p.noise.share))
		}
		p.putDownToChance(share, proven, now)
		return true
	}

	// Otherwise the limit may be on requests at once, which no pace would meet.
	if slots := d.concurrency(p.settings.Concurrency); !expected && d.strikes >= narrowAfter && slots > 1 {
		d.slots = slots / 2
		p.record(now, fmt.Sprintf("a lower pace did not end the %s; concurrency is cut to %d", in.cause(), d.slots))
	}
	return false
}

// abandonModels follows an incident that no model explains. If one explained those before it, and they
// were rare throttles of a source that has been at the ceiling, it undoes the cuts on trial and returns true.
func (p *Pace) abandonModels(in incident, now time.Time) (undone bool) {
	h := p.history
	p.history.giveUp()
	if h.model.kind == unknown || in.signal != Throttle || p.doubt.before < p.settings.Ceiling {
		return false
	}
	// The history ends at a throttle, so counting that one would overstate their share.
	share := float64(h.refusals()-1) / float64(len(h.requests))
	if share <= 0 || share > mostThrottles {
		return false
	}
	p.putDownToChance(share, false, now)
	return true
}

// putDownToChance undoes the cuts and allows for a share of failures: for good if that is proven, or else on trial.
func (p *Pace) putDownToChance(share float64, proven bool, now time.Time) {
	p.noise = noise{share: share, refuted: p.noise.refuted}
	if !proven {
		p.noise.share, p.noise.onTrial = min(share, rareShare), trialLength
	}
	p.undo(p.doubt.before, now, fmt.Sprintf("%.2g%% of requests fail at any pace", 100*share))
}

// countLone counts an incident if it was a lone throttle: one that stated no wait, was over after one
// pause, followed a stretch at about the full pace, and came at a pace that the source has accepted before.
// Where the source has been at the ceiling, any pace at which it was resting counts as such.
func (p *Pace) countLone(in incident, ended cycle, now time.Time, expected bool) (lone bool) {
	d := &p.doubt
	accepted := float64(ended.accepted) / now.Sub(ended.begun).Seconds()
	resting := p.probe.units < restUnits && p.limit > 0
	fromCeiling := d.before >= p.settings.Ceiling
	wasSafe := in.rate < d.best || fromCeiling && resting
	if ended.drained && ended.accepted >= fairSample {
		d.best = max(d.best, accepted)
	}
	bare := in.signal == Throttle && ended.failed == 1 && !in.stated && p.gauge.horizon < longWindow
	switch {
	case !bare || expected && !wasSafe && !fromCeiling:
		d.lone = 0
	case ended.accepted >= loneAfter && accepted >= in.rate/2 && (!expected || wasSafe && (resting || fromCeiling)):
		d.lone++
		return true
	}
	return false
}

// undo goes back to the pace before the cuts, and climbs on from there.
func (p *Pace) undo(rate float64, now time.Time, why string) {
	p.rate = min(max(rate, p.rate), p.settings.Ceiling)
	p.doubt = doubt{}
	p.history.giveUp()
	p.forget(now)
	p.record(now, why+"; the cuts are undone")
}
