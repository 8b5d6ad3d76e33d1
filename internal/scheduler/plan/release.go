package plan

import (
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// lead is how long before its turn a ticket is released, to be at its worker in time.
	lead = 100 * time.Millisecond
	// roundTrip is what it takes to hear that a slot is free and get a ticket to it.
	roundTrip = 130 * time.Millisecond

	burst       = 16     // tickets for one source before the next has its turn
	stepsAtOnce = 10_000 // bounds one call of Plan
	mostAwake   = 5000   // sources of one job, for as long as they can keep the workers busy
	mostParked  = 10_000 // of one source's items in memory, before it takes no more from its lanes
)

// Plan releases all that can be sent within the next moment. If open is false it releases nothing,
// and only keeps the gates up to date.
func (p *Planner) Plan(now time.Time, open bool) Orders {
	p.now = now
	for p.timers.due(now) {
		p.timers.pop()()
	}
	p.recallOverdue()
	p.attend()
	p.evict()
	if open {
		for _, j := range p.jobs {
			if j.sweeping() {
				p.sweep(j)
			}
		}
		p.rouseDormant(false)
		for steps := 0; steps < stepsAtOnce && p.crew.hasRoom(now); steps++ {
			if p.ready.len() == 0 && !p.rouseDormant(true) {
				break
			}
			if p.ready.len() > 0 {
				steps += p.visit(p.ready.pop())
			}
			p.attend()
		}
		if !p.crew.hasRoom(now) {
			p.visitAskers()
		}
	}
	p.attend()
	if !p.pruned {
		p.orders.Keep, p.pruned = p.documents(), true
	}
	orders := p.orders
	p.orders = Orders{}
	// A gate that was dropped and then tuned afresh must stay.
	orders.Drop = slices.DeleteFunc(orders.Drop, func(name string) bool { return p.sources[name] != nil })
	return orders
}

// rouseDormant wakes each job's next sources: up to its share, or one more if workers would be idle.
func (p *Planner) rouseDormant(beyond bool) (any bool) {
	for _, j := range p.jobs {
		for more := beyond; j.dormant.len() > 0 && (more || len(j.lanes)-j.dormant.len() < mostAwake); more = false {
			if s := j.dormant.pop(); len(s.lanes) > 0 {
				p.rouse(s)
			}
			any = true
		}
	}
	p.attend()
	return any
}

// visit releases what one source may send now, and counts the items that it looked at.
func (p *Planner) visit(s *source) (steps int) {
	if s.controls == nil {
		return 0
	}
	s.queued = false
	var w *worker
	for released := 0; released < burst && steps < 16*burst; steps++ {
		at, expires, ok := p.turn(s)
		if !ok {
			return steps
		}
		it := p.next(s, at)
		if it == nil {
			return steps
		}
		if !p.clear(it) {
			continue
		}
		if it.permit != nil {
			p.release(it, nil, at, expires)
			continue
		}
		if w == nil || !w.suits(it, p.now) || w == it.avoid {
			if w = p.crew.pick(it, p.now); w == nil {
				p.putBack(it)
				return steps
			}
		}
		p.release(it, w, at, expires)
		released++
	}
	p.lineUp(s)
	return steps
}

// turn returns the source's next turn, if that is near. If not, the source will be touched when it is.
func (p *Planner) turn(s *source) (at, expires time.Time, ok bool) {
	hold, probeAt := s.hold(p.now)
	if hold == dispatch.HoldOperator || p.crew.asking(s) >= s.window(hold, s.pace.State(p.now)) {
		return at, expires, false
	}
	at = clock.Later(clock.Later(s.pace.Next(p.now), probeAt), clock.Later(s.stop.Until, s.gatePause))
	expires = at.Add(ticketLife)
	if hours := s.policy.Hours; hours != nil {
		var closes time.Time
		at, closes = hours.Next(at)
		expires = clock.Sooner(at.Add(ticketLife), closes)
	}
	if at.Sub(p.now) > lead {
		p.touchAt(s, at.Add(-lead))
		return at, expires, false
	}
	return at, expires, true
}

// window is how many tickets a source may have out: enough to keep its slots busy, and no more.
func (s *source) window(hold dispatch.Hold, pace ratelimit.State) int {
	switch {
	case hold != "":
		return 1
	case s.duration == 0 || !s.health.throttledAt.IsZero():
		return pace.Concurrency
	}
	return pace.Concurrency + int(math.Round(s.flow(pace)*roundTrip.Seconds()))
}

// flow is how many requests a second the source's pace and slots allow together.
func (s *source) flow(pace ratelimit.State) float64 {
	if s.duration == 0 {
		return pace.Rate
	}
	return min(pace.Rate, float64(pace.Concurrency)/s.duration.Seconds())
}

// next takes the item that should have the turn at a time. Permits and tasks alternate.
func (p *Planner) next(s *source, at time.Time) *item {
	if s.errands.len() > 0 {
		return s.errands.pop()
	}
	if hold, _ := s.hold(p.now); hold != "" {
		return p.chooseProbe(s, hold)
	}
	if s.permitsTurn = !s.permitsTurn; s.permitsTurn {
		if it := p.nextPermit(s, at, false); it != nil {
			return it
		}
	}
	if it := p.nextTask(s, at); it != nil {
		return it
	}
	return p.nextPermit(s, at, false)
}

// nextTask puts retries that are due before fresh tasks, but only within their budget, so that
// neither can starve the other.
func (p *Planner) nextTask(s *source, at time.Time) *item {
	if s.front.len() > 0 {
		return s.front.pop()
	}
	var wake time.Time
	if s.retries.len() > 0 {
		wake = clock.Later(s.retries.next(), s.budgetDue(p.now))
		if !wake.After(at) || s.retries.peek().ended {
			return s.retries.pop()
		}
	}
	if s.parked < p.parking(s) && !s.backedUp() {
		it, until := p.fresh(s)
		if it != nil {
			return it
		}
		wake = clock.Sooner(wake, until)
	}
	p.touchAt(s, wake)
	return nil
}

// parking is how many of a source's items may be parked before it stops taking more. One is enough
// to set an errand going; more let the tasks behind pass those that are stuck.
func (p *Planner) parking(s *source) int {
	switch {
	case s.obstructed:
		return mostParked
	case p.Config.Named(s.name):
		return burst
	}
	return 1
}

// clear reports whether an item has all it needs to be sent. If not, it has been parked or ended.
func (p *Planner) clear(it *item) bool {
	if it.ended {
		p.touch(it.at)
		return false
	}
	it.leaveSample()
	if it.isTask() {
		if e := it.at.health.verdict(p.now); e != nil {
			p.end(it, *e)
			return false
		}
		browser := p.rules(it).Browser
		it.browser = browser != nil && browser.Enabled && !it.Trail.Sitemap
	}
	if it.permit != nil {
		return p.allowed(it)
	}
	return p.offered(it) && p.allowed(it) && p.authorised(it) && p.routed(it)
}

// putBack returns an item that no worker can take now.
func (p *Planner) putBack(it *item) {
	s := it.at
	if it.kind == ticket.Page && s.probe != it {
		s.front.unpop(it)
	} else {
		s.errands.unpop(it)
	}
	if p.crew.hasRoom(p.now) { // but not for this one
		p.touchAt(s, p.now.Add(lead))
	} else {
		p.lineUp(s)
	}
}
