package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// lead is how long before its turn a ticket is released, to be at its worker in time.
	lead = 100 * time.Millisecond

	burst      = 16     // tickets for one source before the next has its turn
	mostParked = 10_000 // of one source's items in memory, before it takes no more from its lanes
)

// A dispatcher turns a source's items into tickets.
type dispatcher struct {
	*env
	workers *workers
	flights *flights
	origins *origins
}

// A turn is the time in which a ticket may pass the gate.
type turn struct{ at, expires time.Time }

// visit serves a source that was listed as ready, and counts the items that it looked at.
func (d *dispatcher) visit(s *source) (steps int) {
	if !s.isActive() {
		return 0
	}
	s.listed.ready = false
	if s.group != nil {
		return d.callMembers(s.group)
	}
	return d.serve(s)
}

// callMembers gives a group's near turns to the members that stand in line, one each.
func (d *dispatcher) callMembers(g *group) (steps int) {
	for ; len(g.line) > 0; steps++ {
		_, near := d.awaitOwnTurn(g.source)
		if !near {
			return steps
		}
		if steps >= burst || !d.workers.hasRoom(d.now) {
			g.source.markReady()
			return steps
		}
		if s := g.next(); s != nil {
			s.membership.call()
			steps += d.serve(s)
			s.membership.endCall()
		}
	}
	return steps
}

// serve releases what one source may send now.
func (d *dispatcher) serve(s *source) (steps int) {
	var w *worker // kept for the whole burst if it can be, so that its connection is reused
	for released := 0; released < burst && steps < 16*burst; steps++ {
		t, near := d.awaitTurn(s)
		if !near {
			return steps
		}
		it := s.queues.next(t.at)
		if it == nil {
			return steps
		}
		ready := d.prepare(it)
		if !ready {
			continue
		}
		if it.permit != nil {
			d.grant(it, t)
			continue
		}
		if w == nil || !d.workers.canTake(w, it, d.now) || w == it.avoid {
			w = d.workers.pick(it, d.now)
		}
		if w == nil {
			it.putBack()
			d.awaitWorker(s)
			return steps
		}
		d.send(it, w, t)
		released++
	}
	s.markReady()
	return steps
}

// servePermits gives permits their turns while the workers have no room, since they need none.
func (d *dispatcher) servePermits() {
	for s := range d.sources.withPermits {
		if !s.isActive() || len(s.queues.permits) == 0 {
			delete(d.sources.withPermits, s)
			continue
		}
		for range len(s.queues.permits) {
			t, near := d.awaitTurn(s)
			var it *item
			switch {
			case near && s.shut():
				it = s.prober.choosePermit()
			case near:
				it = s.queues.nextPermit(t.at)
			}
			if it == nil {
				break
			}
			ready := d.prepare(it)
			if ready {
				d.grant(it, t)
			}
		}
	}
}

// awaitTurn returns the source's next turn, if that is near by its own limits and by those that it shares.
// If not, the source will be visited again when it may be.
func (d *dispatcher) awaitTurn(s *source) (t turn, near bool) {
	t, near = d.awaitOwnTurn(s)
	if !near {
		return t, false
	}
	pits := &d.sources.tarpits
	if s.standing != answering && len(s.queues.permits) == 0 && pits.room(s.standing, d.workers.slots, d.now) <= 0 {
		pits.enqueue(s)
		return t, false
	}
	for _, g := range s.membership.groups {
		shared, near := d.awaitOwnTurn(g.source)
		if !near || len(g.line) > 0 && !s.membership.called {
			g.enqueue(s)
			return t, false
		}
		t.at = clock.Later(t.at, shared.at)
	}
	return t, true
}

// awaitOwnTurn is awaitTurn by a source's own limits alone. If the turn is not near, the source will be
// touched when it is: by a timer, a ticket that lands, or an operator.
func (d *dispatcher) awaitOwnTurn(s *source) (t turn, near bool) {
	hold, probeAt := s.hold()
	window := 1
	if hold == "" && (s.standing == answering || len(s.queues.permits) > 0) { // a permit takes no worker's slot
		window = s.pace.window(d.now, s.health.Throttling(), d.workers.roundTrip)
	}
	if hold == dispatch.HoldOperator || d.workers.wantingSlots(s.flights) >= window {
		return t, false
	}
	s.pace.SetWaiting(s.waiting())
	t.at = clock.Later(s.pace.nextTurn(d.now), probeAt)
	t.expires = t.at.Add(ticketLife)
	if hours := s.policy.Hours; hours != nil {
		opens, closes := hours.Next(t.at)
		t = turn{at: opens, expires: clock.Sooner(opens.Add(ticketLife), closes)}
	}
	if t.at.Sub(d.now) > lead {
		s.touchAt(t.at.Add(-lead))
		return t, false
	}
	return t, true
}

// awaitWorker has a source visited again when a worker may be able to take its next item.
func (d *dispatcher) awaitWorker(s *source) {
	if d.workers.hasRoom(d.now) { // but not for this item
		s.touchAt(d.now.Add(lead))
	} else {
		s.markReady()
	}
}

// prepare gets an item all that it needs to be sent: leave from robots.txt, a credential and a route, in
// that order, so that a forbidden page causes no login. Each step goes on, parks the item or ends it.
func (d *dispatcher) prepare(it *item) (ready bool) {
	s := it.at
	if it.ended() {
		s.touch()
		return false
	}
	it.leaveSample()
	joined := s.membership.joinDeclared(it.url)
	if joined > 0 { // the turn that it has is not the new group's
		it.enqueue()
		return false
	}
	if it.isTask() {
		if e, ends := unsendable(it); ends {
			it.end(e)
			return false
		}
		it.browser = it.rules().InBrowser() && !it.Trail.Sitemap
	}
	ready = d.origins.obey(it)
	if ready && it.needsCredential() {
		ready = s.login.authorize(it)
	}
	if ready && it.permit == nil {
		ready = s.routing.assign(it)
	}
	return ready
}

// unsendable returns the ending of a task that there is no point in sending.
func unsendable(it *item) (ending, bool) {
	if v, dead := it.at.health.Dead(it.at.now); dead {
		return endingOf(v), true
	}
	if it.Location != "" && !route.Offers(it.pool(), it.Location) {
		reason := fmt.Sprintf("no route in the pool of %s offers the location %q", it.home.name, it.Location)
		return ending{outcome: tasks.Failed, class: classify.Route, code: CodeNoRoute, reason: reason}, true
	}
	return ending{}, false
}

// send releases an item to a worker.
func (d *dispatcher) send(it *item, w *worker, t turn) {
	issued := d.issue(it, w, t)
	w.took(it, d.now)
	if d.orders.Tickets == nil {
		d.orders.Tickets = map[string][]ticket.Ticket{}
	}
	d.orders.Tickets[w.Holder] = append(d.orders.Tickets[w.Holder], issued)
}

// grant releases a permit to the program that asked for it.
func (d *dispatcher) grant(it *item, t turn) {
	issued := d.issue(it, nil, t)
	d.orders.Answers = append(d.orders.Answers, Answer{Permit: it.permit, Ticket: &issued})
}

// issue makes an item's ticket, and spends the source's turn on it.
func (d *dispatcher) issue(it *item, w *worker, when turn) ticket.Ticket {
	s := it.at
	probe := s.shut()
	t := ticket.Ticket{
		Token: ticket.Token{Serial: d.unique()}, Kind: it.kind, SendAt: when.at, Expires: when.expires,
		Source: s.name, Slots: s.policy.Concurrency, Probe: probe, Trusted: d.origins.trusts(it),
		Retry:  it.retry && it.chain == nil && !probe,
		Config: d.configKey, Task: it.Task.Task, Trail: it.Trail, Chain: it.chain,
		Identity: identityOf(it), Browser: it.browser, Partial: it.partial,
	}
	t.Task.Meta = nil
	if s != it.home {
		t.Home = it.home.name
	}
	if it.isTask() {
		j := it.lane.job
		t.Token.Job, t.Token.Task, t.Token.Attempt = j.name, it.ID, it.progress.Attempts+1
		t.Rules, t.Since, t.Trace = j.rulesKey, j.since, j.traceID(it.ID)
		it.began = clock.Sooner(it.began, d.now)
	}

	t.Carry = it.mayCarry()
	if t.Carry {
		it.carryTried = true
	} else {
		s.pace.Take(when.at, s.health.Circuit.Share(when.at), d.Rand.Float64())
	}
	if t.Retry {
		s.pace.spendRetry(d.now, when.at)
	}
	s.membership.tookTurn()
	d.flights.launch(it, &t, w)
	s.gate.tune(s)
	if s.gate.Volume > 0 {
		d.sources.notes.update(s, false)
	}
	d.orders.Release = append(d.orders.Release, t.Token)
	return t
}
