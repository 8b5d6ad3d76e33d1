package ledger

import (
	"context"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
)

const slotPoll = 10 * time.Millisecond

// Await is Enter at the ticket's send time, asked again for as long as the gate may open before the
// ticket expires.
func (l *Lease) Await(ctx context.Context, t *ticket.Ticket) *ticket.Stop {
	for at := t.SendAt; clock.Sleep(ctx, at.Sub(l.ledger.Now())); {
		stop, err := l.Enter(t)
		switch {
		case err != nil:
			return &ticket.Stop{Cause: ticket.Leaving, Detail: err.Error()}
		case stop == nil:
			return nil
		case stop.Cause == ticket.Full:
			at = l.ledger.Now().Add(slotPoll)
		default:
			at = stop.Until
		}
		if at.IsZero() || !at.Before(t.Expires) {
			return stop
		}
	}
	return &ticket.Stop{Cause: ticket.Leaving}
}
