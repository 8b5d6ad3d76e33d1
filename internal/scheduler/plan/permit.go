package plan

import (
	"net/url"
	"time"

	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// A Permit is a request for a turn at a source, by a program that sends the request itself. It takes
// turns with the source's jobs, and its report teaches the source like any other.
type Permit struct {
	item   *item
	Source string // whose turn it waits for
	// Tell is for the Planner's caller: it is how an Answer finds whoever waits for it.
	Tell func(Answer)
}

// An Answer is a permit's ticket, or why it gets none. A ticket that is handed back unsent is
// followed by another.
type Answer struct {
	Permit     *Permit
	Ticket     *ticket.Ticket
	Disallowed string
}

// Ask lines up a permit. Its answers come in Orders.
func (p *Planner) Ask(now time.Time, method string, u *url.URL, retry bool, tell func(Answer)) *Permit {
	p.now = now
	it := newErrand(ticket.Permit, p.sources.of(u), tasks.Task{Method: method, URL: u.String()}, u)
	it.retry, it.permit = retry, &Permit{item: it, Source: it.home.name, Tell: tell}
	it.enqueue()
	return it.permit
}

// Withdraw drops a permit that has not passed the gate.
func (p *Planner) Withdraw(now time.Time, permit *Permit) {
	p.now = now
	it := permit.item
	it.discard()
	if s := it.home; s.isActive() {
		takeFirst(&s.queues.permits, func(other *item) bool { return other == it })
		s.touch()
	}
}

// PermitWait says what keeps a permit from its turn, or returns nil if only the pace does.
func (p *Planner) PermitWait(now time.Time, permit *Permit) *status.Wait {
	p.now = now
	it, s := permit.item, permit.item.home
	if !s.isActive() || it.flight != nil {
		return nil
	}
	w := sourceWait(s, p.workers)
	if due := s.pace.retryDue(now); w == nil && it.retry && due.After(now) {
		w = budgetWait(due)
	}
	if w == nil && s.queues.errands.len() > 0 {
		w = p.workers.stalled() // robots.txt needs a worker
	}
	if w != nil {
		w.Source = s.name
	}
	return w
}

func (p *Permit) disallow(reason string) {
	s := p.item.at
	p.item.discard()
	s.orders.Answers = append(s.orders.Answers, Answer{Permit: p, Disallowed: reason})
	s.touch()
}
