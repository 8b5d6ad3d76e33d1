package plan

import (
	"slices"
	"time"
)

const (
	stepsAtOnce = 10_000 // bounds one call of Plan
	mostActive  = 5000   // sources of one job, for as long as they can keep the workers busy
	// activationsAtOnce is about how many one call of Plan makes ahead of need. Each may wait for the disk, and
	// after a takeover every source is dormant, so the first tickets would otherwise wait for thousands of reads.
	activationsAtOnce = 100
)

// Plan releases all that can be sent within the next moment. If open is false it releases nothing,
// and only keeps the gates up to date.
func (p *Planner) Plan(now time.Time, open bool) Orders {
	p.now = now
	for p.timers.due(now) {
		p.timers.pop()()
	}
	p.flights.revokeOverdue(now)
	p.refresh()
	p.sources.evict(p.origins)
	if open {
		p.release()
	}
	p.refresh()
	if !p.pruned {
		p.orders.Keep, p.pruned = p.documents(), true
	}
	orders := p.orders
	p.orders = Orders{}
	// A gate that was dropped and then tuned afresh must stay.
	orders.Drop = slices.DeleteFunc(orders.Drop, func(name string) bool { return p.sources.byName[name] != nil })
	return orders
}

// release is the release loop: a round robin over the ready sources, for as long as a worker has room.
//
// A visit releases at most a burst, and a source that has more goes to the back of the line, so a fast
// source cannot starve the rest. A source that must wait leaves the line, and sets a timer that touches
// it; so the loop costs what there is to send, however many sources wait. Only when the line is empty
// and workers would idle are dormant sources activated beyond each job's share.
func (p *Planner) release() {
	for _, j := range p.jobs {
		if j.sweeping() {
			j.sweep()
		}
		j.refile()
		for range min(j.backlog.Dormant(), mostActive-len(j.lanes), 1+activationsAtOnce/len(p.jobs)) {
			j.activateNext()
		}
	}
	p.refresh()
	p.sources.tarpits.call(p.workers.slots, p.now)
	ready := &p.sources.ready
	for steps := 0; steps < stepsAtOnce && p.workers.hasRoom(p.now) && p.Wanting(); steps++ {
		switch pits := &p.sources.tarpits; {
		case ready.len() > 0:
			steps += p.dispatcher.visit(ready.pop())
		case pits.wanting(p.workers.slots, p.now):
			pits.call(p.workers.slots, p.now)
		default:
			for _, j := range p.jobs {
				j.activateNext()
			}
		}
		p.refresh()
	}
	if !p.workers.hasRoom(p.now) {
		p.dispatcher.servePermits()
	}
}

// activateNext activates the job's next dormant source, if it has one.
func (j *Job) activateNext() {
	if name, ok := j.backlog.NextDormant(); ok && j.ending == nil {
		j.env.sources.activate(name)
	}
}

// refresh brings the gate and the note of each touched source up to date, and lists it for a visit.
func (p *Planner) refresh() {
	ss := p.sources
	for i := 0; i < len(ss.touched); i++ { //nolint:intrange // the list grows meanwhile
		s := ss.touched[i]
		s.listed.touched = false
		s.queues.balanceRetries()
		resolveHeld(s, p.network)
		s.gate.tune(s)
		ss.notes.update(s, false)
		ss.file(s)
	}
	clear(ss.touched)
	ss.touched = ss.touched[:0]
}
