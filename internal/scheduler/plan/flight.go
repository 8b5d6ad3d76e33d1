package plan

import (
	"strconv"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	// ticketLife is how long after its turn a ticket may still pass the gate.
	ticketLife = 2 * time.Second
	// recallAfter is how long past that its worker has to hand it back.
	recallAfter = 500 * time.Millisecond
)

// A flight is a ticket that is out. It lands exactly once: reported, recalled or lost.
type flight struct {
	item   *item
	source *source
	worker *worker // nil for a permit, or if an earlier term released it
	token  ticket.Token
	route  *route

	released, sendAt time.Time
	generation       uint64 // the circuit's
	index            int    // in source.flights
	recalled, trial  bool
	probe            bool // a task that was released to a held source
}

func (p *Planner) unique() string {
	p.serial++
	return p.Term + "-" + strconv.FormatInt(p.serial, 36)
}

func (p *Planner) release(it *item, w *worker, at, expires time.Time) {
	s := it.at
	hold, _ := s.hold(p.now)
	t := ticket.Ticket{
		Token: ticket.Token{Serial: p.unique()}, Kind: it.kind, SendAt: at, Expires: expires,
		Source: s.name, Slots: s.policy.Concurrency, Probe: hold != "", Trusted: p.trusts(it),
		Retry:  it.retry && it.chain == nil && hold == "",
		Config: p.configKey, Task: it.Task.Task, Trail: it.Trail, Chain: it.chain,
		Identity: p.identity(it), Browser: it.browser,
	}
	t.Task.Meta = nil
	if s != it.home {
		t.Home = it.home.name
	}
	if it.isTask() {
		j := it.lane.job
		t.Token.Job, t.Token.Task, t.Token.Attempt = j.name, it.ID, it.progress.Attempts+1
		t.Rules, t.Since, t.Trace = j.rulesKey, j.since, p.traceID(j, it.ID)
		it.began = clock.Sooner(it.began, p.now)
	}

	s.pace.Take(at, s.circuit.Share(at), p.Rand.Float64())
	if t.Retry {
		s.spendBudget(p.now, at)
	}
	f := p.launch(it, t.Token)
	f.worker, f.released, f.sendAt = w, p.now, at
	p.startTrial(f)
	p.expiring.push(f)

	if p.retune(s); s.gate.Volume > 0 {
		p.note(s, false)
	}
	p.orders.Release = append(p.orders.Release, t.Token)
	if it.permit != nil {
		granted := t
		p.orders.Answers = append(p.orders.Answers, Answer{Permit: it.permit, Ticket: &granted})
		return
	}
	w.took(it, p.now)
	if p.orders.Tickets == nil {
		p.orders.Tickets = map[string][]ticket.Ticket{}
	}
	p.orders.Tickets[w.Holder] = append(p.orders.Tickets[w.Holder], t)
}

// trusts reports whether the user named the host of an item's next request, in a local run's list
// or as a place to log in.
func (p *Planner) trusts(it *item) bool {
	if !p.Local {
		return false
	}
	host := weburl.Host(it.url)
	_, listed := p.trusted[host]
	return listed || it.kind == ticket.Login && host == weburl.Host(it.own)
}

func (p *Planner) launch(it *item, token ticket.Token) *flight {
	s := it.at
	f := &flight{item: it, source: s, token: token, generation: s.circuit.Generation(), index: len(s.flights)}
	if it.session != nil {
		f.route = it.session.route
	}
	it.flight = f
	s.flights = append(s.flights, f)
	p.flights[token.Serial] = f
	if it.isTask() {
		it.lane.job.flying++
		if hold, _ := s.hold(p.now); hold != "" {
			f.probe = true
			it.lane.job.probes++
		}
	}
	return f
}

// land returns a token's flight, or nil if it is not out.
func (p *Planner) land(token ticket.Token) *flight {
	f := p.flights[token.Serial]
	if f == nil {
		return nil
	}
	delete(p.flights, token.Serial)
	s, it := f.source, f.item
	last := s.flights[len(s.flights)-1]
	s.flights[f.index], last.index = last, f.index
	s.flights[len(s.flights)-1] = nil
	s.flights = s.flights[:len(s.flights)-1]
	it.flight = nil
	if it.isTask() {
		it.lane.job.flying--
	}
	if f.probe {
		it.lane.job.probes--
	}
	if f.worker != nil {
		f.worker.gave(it)
	}
	p.touch(s)
	return f
}

// recall takes a ticket back, unless it has passed the gate by then.
func (p *Planner) recall(f *flight) {
	if !f.recalled && f.item.flight == f {
		f.recalled = true
		p.orders.Recall = append(p.orders.Recall, f.token)
	}
}

// recallAll takes back what a source had planned, since the plan no longer holds.
func (p *Planner) recallAll(s *source) {
	for _, f := range s.flights {
		p.recall(f)
	}
}

func (p *Planner) recallOverdue() {
	for p.expiring.len() > 0 {
		f := p.expiring.peek()
		if f.item.flight == f && !f.overdue(p.now) {
			return
		}
		p.recall(p.expiring.pop())
	}
}

func (f *flight) overdue(now time.Time) bool { return now.Sub(f.sendAt) > ticketLife+recallAfter }

// firstHop reports whether the request is surely its attempt's first. Of one that an earlier term
// released, that is not known.
func (f *flight) firstHop() bool { return f.item.chain == nil && !f.released.IsZero() }
