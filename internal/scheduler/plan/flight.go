package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	// ticketLife is how long after its turn a ticket may still pass the gate.
	ticketLife = 2 * time.Second
	// revokeAfter is how long past that its worker has to hand it back.
	revokeAfter = 500 * time.Millisecond
)

// flights has the tickets that are out.
type flights struct {
	bySerial map[string]*flight
	expiring fifo[*flight]
}

// A flight is a ticket that is out. It lands exactly once: reported, revoked or lost.
type flight struct {
	item   *item
	source *source
	worker *worker // nil for a permit, or if an earlier term released it
	token  ticket.Token
	route  *route.Route
	groups []*group // in which it took a turn

	released, sendAt time.Time // zero if an earlier term released it
	generation       uint64    // the circuit's
	index            int       // in source.flights
	standing         standing  // its source's, when it was released to a worker
	revoked          bool
	carry            bool // it allows no request; see carry.go
	trial            bool // it tries a quarantined route
	probe            bool // a task that was released to a source that is shut
}

// launch starts the flight of a ticket that has just been issued.
func (fs *flights) launch(it *item, t *ticket.Ticket, w *worker) {
	f := fs.adopt(it, t.Token)
	f.worker, f.released, f.sendAt, f.carry = w, f.source.now, t.SendAt, t.Carry
	if router := &f.source.routing.router; router.Shut(f.route) {
		f.trial = true
		router.StartTrial(f.route)
	}
	if !f.carry {
		f.groups = slices.Clone(f.source.membership.groups)
	}
	for _, g := range f.groups {
		g.launch(f)
	}
	if w != nil {
		f.standing = f.source.standing
		f.source.sources.tarpits.launch(f.standing, f.released)
	}
	fs.expiring.push(f)
}

// adopt keeps track of a ticket, which an earlier term may have released.
func (fs *flights) adopt(it *item, token ticket.Token) *flight {
	s := it.at
	f := &flight{item: it, source: s, token: token, generation: s.health.Circuit.Generation(), index: len(s.flights)}
	f.probe = it.isTask() && s.shut()
	if it.session != nil {
		f.route = it.session.Route
	}
	it.fly(f)
	s.flights = append(s.flights, f)
	fs.bySerial[token.Serial] = f
	f.count(+1)
	return f
}

// land returns a token's flight, or nil if it is not out. The caller must then move its item on.
func (fs *flights) land(token ticket.Token) *flight {
	f := fs.bySerial[token.Serial]
	if f == nil {
		return nil
	}
	delete(fs.bySerial, token.Serial)
	s, last := f.source, len(f.source.flights)-1
	s.flights[f.index] = s.flights[last]
	s.flights[f.index].index = f.index
	s.flights = slices.Delete(s.flights, last, last+1)
	f.item.flight = nil
	f.count(-1)
	if f.worker != nil {
		f.worker.gave(f.item)
		s.sources.tarpits.land(f.standing)
	}
	for _, g := range f.groups {
		g.land(f)
	}
	if f.trial {
		s.routing.router.EndTrial(f.route)
	}
	s.touch()
	return f
}

func (fs *flights) revokeOverdue(now time.Time) {
	for fs.expiring.len() > 0 {
		if f := fs.expiring.peek(); f.out() && !f.overdue(now) {
			return
		}
		fs.expiring.pop().revoke()
	}
}

// count keeps the tally of a task's job.
func (f *flight) count(n int) {
	if f.item.isTask() {
		f.item.lane.job.flying += n
	}
	if f.probe {
		f.item.lane.job.probes += n
	}
}

// cancelTurns tells the paces at which a flight took a turn that it has no answer to learn from.
// Each turn ends once, here or in pacer.record, or a pace would lose count of its requests in flight.
func (f *flight) cancelTurns() {
	if f.carry {
		return
	}
	f.source.pace.Cancel()
	for _, g := range f.groups {
		g.source.pace.Cancel()
	}
}

// revoke takes a ticket back, unless it has passed the gate by then.
func (f *flight) revoke() {
	if f.out() && !f.revoked {
		f.revoked = true
		f.source.orders.Revoke = append(f.source.orders.Revoke, f.token)
	}
}

func (f *flight) out() bool { return f.item.flight == f }

func (f *flight) overdue(now time.Time) bool { return now.Sub(f.sendAt) > ticketLife+revokeAfter }

// firstHop reports whether the request is surely its attempt's first. Of one that an earlier term
// released, that is not known.
func (f *flight) firstHop() bool { return f.item.chain == nil && !f.released.IsZero() }
