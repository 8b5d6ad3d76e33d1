package worker

import (
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
)

// A pass is what a ticket holds once the gate has let it through: a place in its source's turnstile,
// and one of the worker's slots.
type pass struct {
	shift     *shift
	turnstile *turnstile    // nil once left
	place     chan struct{} // the worker's slots, or later its places for storing
}

// leaveTurnstile lets the source's next ticket ask at the gate. The ledger must have been told first
// that the source's slot is free.
func (p *pass) leaveTurnstile() {
	if p.turnstile != nil {
		p.shift.turnstiles.leave(p.turnstile)
		p.turnstile = nil
	}
}

// leaveSlot lets another request go while this one's body is stored, if there is a place for that.
// A slow store fills those places and then the slots, and so holds fetching back.
func (p *pass) leaveSlot() {
	select {
	case p.shift.storing <- struct{}{}:
		<-p.place
		p.place = p.shift.storing
	default:
	}
}

// release gives up all that is still held.
func (p *pass) release() {
	p.leaveTurnstile()
	<-p.place
}

// acquire waits until t must be sent, or says why it goes back.
func (s *shift) acquire(t *ticket.Ticket) (pass, *ticket.Stop) {
	if !clock.Sleep(s.open, s.until(t.SendAt)) {
		return pass{}, s.gaveUp(ticket.Late)
	}
	turnstile := s.turnstiles.join(s.open, t.Source, t.Slots, s.until(t.Expires))
	if turnstile == nil {
		return pass{}, s.gaveUp(ticket.Full)
	}
	if stop := s.lease.Wait(s.open, t.Deadline, func() *ticket.Stop { return s.tryAcquire(t) }); stop != nil {
		s.turnstiles.leave(turnstile)
		return pass{}, stop
	}
	return pass{s, turnstile, s.slots}, nil
}

// tryAcquire returns nil holding one of the worker's slots. A ticket that waits for its source holds none.
func (s *shift) tryAcquire(t *ticket.Ticket) *ticket.Stop {
	if !s.takeSlot(t.Expires) {
		return s.gaveUp(ticket.Late)
	}
	stop := s.enter(t)
	if stop != nil {
		<-s.slots
	}
	return stop
}

func (s *shift) takeSlot(expires time.Time) bool {
	select {
	case s.slots <- struct{}{}:
		return true
	default:
	}
	select {
	case s.slots <- struct{}{}:
		return true
	case <-time.After(s.until(expires)):
	case <-s.open.Done():
	}
	return false
}

// enter asks at the gate once.
func (s *shift) enter(t *ticket.Ticket) *ticket.Stop {
	if s.open.Err() != nil || s.keeper.troubled() {
		return &ticket.Stop{Cause: ticket.Leaving}
	}
	return s.lease.Enter(t)
}

// gaveUp is the stop for a wait that ended badly: for cause, unless the shift is closing.
func (s *shift) gaveUp(cause ticket.Cause) *ticket.Stop {
	if s.open.Err() != nil {
		cause = ticket.Leaving
	}
	return &ticket.Stop{Cause: cause}
}

func (s *shift) until(t time.Time) time.Duration { return t.Sub(s.opts.Ledger.Now()) }
