package plan

import (
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// A Permit is a wish for a turn at a source, by a program that sends the request itself. It takes
// turns with the source's jobs, and its report teaches the source like any other.
type Permit struct {
	item *item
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
	it := &item{Task: journal.Task{Task: tasks.Task{Method: method, URL: u.String()}}, kind: ticket.Permit, own: u, url: u, retry: retry}
	it.home = p.sourceOf(u)
	it.at, it.permit = it.home, &Permit{item: it, Tell: tell}
	p.enqueue(it)
	return it.permit
}

// Withdraw drops a permit that has not passed the gate.
func (p *Planner) Withdraw(now time.Time, permit *Permit) {
	p.now = now
	it := permit.item
	if it.ended = true; it.flight != nil {
		p.recall(it.flight)
	}
	if s := it.home; s.controls != nil {
		s.permits = slices.DeleteFunc(s.permits, func(other *item) bool { return other == it })
		p.touch(s)
	}
}

// PermitWait says what keeps a permit from its turn, or returns nil if only the pace does.
func (p *Planner) PermitWait(now time.Time, permit *Permit) *status.Wait {
	p.now = now
	it := permit.item
	s := it.home
	if s.controls == nil || it.flight != nil {
		return nil
	}
	w := p.wait(s)
	if due := s.budgetDue(now); w == nil && it.retry && due.After(now) {
		w = &status.Wait{Code: "retry_budget", Reason: "the source's retry budget is spent", Until: due}
	}
	if w == nil && s.errands.len() > 0 {
		w = p.stalled() // robots.txt needs a worker
	}
	if w != nil {
		w.Source = s.name
	}
	return w
}

// nextPermit takes the first permit that may have the turn at a time.
func (p *Planner) nextPermit(s *source, at time.Time, probe bool) *item {
	due := s.budgetDue(p.now)
	i := slices.IndexFunc(s.permits, func(it *item) bool {
		if probe {
			return it.probeworthy()
		}
		return !it.retry || !due.After(at)
	})
	if i < 0 {
		if len(s.permits) > 0 && !probe {
			p.touchAt(s, due)
		}
		return nil
	}
	it := s.permits[i]
	s.permits = slices.Delete(s.permits, i, i+1)
	return it
}

// visitAskers gives permits their turns while the workers have no room, since they need none.
func (p *Planner) visitAskers() {
	for s := range p.askers {
		if s.controls == nil || len(s.permits) == 0 {
			delete(p.askers, s)
			continue
		}
		for range len(s.permits) {
			at, expires, ok := p.turn(s)
			hold, _ := s.hold(p.now)
			if !ok || hold != "" && s.probing() {
				break
			}
			it := p.nextPermit(s, at, hold != "")
			if it == nil {
				break
			}
			if hold != "" {
				s.probe = it
			}
			if p.clear(it) {
				p.release(it, nil, at, expires)
			}
		}
	}
}

func (p *Planner) disallow(it *item, reason string) {
	it.ended = true
	p.orders.Answers = append(p.orders.Answers, Answer{Permit: it.permit, Disallowed: reason})
	p.touch(it.at)
}
