package ledger

import (
	"context"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
)

// A slot that another process frees sends no signal, so a full source is asked again and again.
const firstPoll, slowestPoll = 5 * time.Millisecond, 100 * time.Millisecond

// Wait calls ask until the gate lets it through. It returns the last Stop if nobody can tell when
// that will end, or if that is after the deadline for its cause.
func (l *Lease) Wait(ctx context.Context, deadline func(ticket.Cause) time.Time, ask func() *ticket.Stop) *ticket.Stop {
	for poll := firstPoll; ctx.Err() == nil; {
		stop := ask()
		if stop == nil {
			return nil
		}
		now := l.ledger.Now()
		wait := max(stop.Until.Sub(now), time.Millisecond)
		switch {
		case stop.Cause == ticket.Full:
			wait, poll = poll, min(2*poll, slowestPoll)
		case stop.Until.IsZero():
			return stop
		}
		if !now.Add(wait).Before(deadline(stop.Cause)) {
			return stop
		}
		clock.Sleep(ctx, wait)
	}
	return &ticket.Stop{Cause: ticket.Leaving, Detail: ctx.Err().Error()}
}

// Await is Enter at the ticket's send time, asked again for as long as the gate may open before the
// ticket expires.
func (l *Lease) Await(ctx context.Context, t *ticket.Ticket) *ticket.Stop {
	clock.Sleep(ctx, t.SendAt.Sub(l.ledger.Now()))
	return l.Wait(ctx, t.Deadline, func() *ticket.Stop {
		stop, err := l.Enter(t)
		if err != nil {
			return &ticket.Stop{Cause: ticket.Leaving, Detail: err.Error()}
		}
		return stop
	})
}
