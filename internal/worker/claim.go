package worker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
	"github.com/heed/heed/pkg/tasks"
)

// slowClaim is how long a turn at the gate stays good. By then a pause may have begun.
const slowClaim = time.Second

// A claim is what has come of recording in the store that an unrepeatable request is about to be sent.
type claim struct {
	refusal *classify.Verdict // it must not be sent, and the attempt ends so
	visit   string            // the turn that it took in place of its ticket's, if any
}

// claim waits until the store answers. If it never does, the ticket must go back unsent: another attempt
// would have another claim, and nobody knows yet whether this one was sent before a crash.
func (s *shift) claim(x *exchange) (claim, *ticket.Stop) {
	t := x.ticket
	if !x.Once || t.Kind != ticket.Page {
		return claim{}, nil
	}
	claimant, began := rand.Text(), time.Now()
	var taken, failed bool
	err := s.keeper.retry(s.open, func() error {
		err := journal.Claim(s.flight, s.opts.Store, t.Token.Job, t.Token.Task, t.Token.Attempt, len(t.Chain.Redirects()), claimant)
		taken = errors.Is(err, store.ErrExists)
		if err == nil || taken {
			return nil
		}
		failed = true
		s.lease.Leave(t.Token, ledger.Neutral, 0, 0) // other workers can use the source's slot
		return err
	})
	switch {
	case err != nil:
		return claim{}, &ticket.Stop{Cause: ticket.Leaving, Detail: "the request could not be recorded before sending: " + err.Error()}
	case taken:
		return claim{refusal: &classify.Verdict{
			Class: classify.Transport, Scope: classify.ScopeRequest, Code: tasks.CodeOutcomeUnknown,
			Reason: "the request may have been sent before a crash, and is not safe to repeat",
		}}, nil
	case !s.lease.Valid():
		return notSent(ticket.CodeLeaseLost, "the worker's lease ran out before sending"), nil
	case failed || time.Since(began) > slowClaim:
		return s.acquireAgain(t), nil
	}
	return claim{}, nil
}

// acquireAgain gives up a turn that has gone stale, and takes a new one. It waits for the source's pace,
// or else a store that is always slow would let no such request go.
func (s *shift) acquireAgain(t *ticket.Ticket) claim {
	now := s.opts.Ledger.Now()
	s.lease.Leave(t.Token, ledger.Neutral, 0, 0)
	visit, stop := s.lease.Visit(s.open, ratelimit.Request{Source: t.Source, Probe: t.Probe}, func(cause ticket.Cause) time.Time {
		if cause == ticket.Paced {
			return now.Add(turnPatience)
		}
		return now.Add(slowClaim)
	})
	if stop != nil {
		return notSent(ticket.CodeStoreDown, fmt.Sprintf("the store was slow to record the request, and the gate has shut since (%s)", stop.Cause))
	}
	return claim{visit: visit}
}

func notSent(code, reason string) claim {
	v := ownFault(code, reason)
	v.NotActedOn = true
	return claim{refusal: &v}
}
