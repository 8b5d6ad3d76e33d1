package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/plan"
)

// How long the loop rests between exchanges. A longer rest makes larger batches, which cost less.
const (
	busyRest    = 10 * time.Millisecond // while reports are coming
	flyingRest  = 15 * time.Millisecond // while tickets are out
	wantingRest = 50 * time.Millisecond // while work waits for a worker
	idleRest    = time.Second
)

// loop exchanges orders for news until the term ends. If it ends by choice, it hears the last reports first.
func (t *term) loop(ctx context.Context) error {
	calls := context.WithoutCancel(ctx) // an exchange that was cut short would leave the ledger in doubt
	timer := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			cause := context.Cause(ctx)
			if cause != ctx.Err() && !errors.Is(cause, errRegrouped) { //nolint:errorlint // it has no cause of its own when the process is stopping
				return cause
			}
			err := t.drain(calls)
			t.drained = err == nil
			return cmp.Or(err, cause)
		case <-timer.C:
		case <-t.nudge:
		}
		heard, err := t.exchange(calls, true)
		if err != nil {
			return err
		}
		timer.Reset(t.rest(heard))
	}
}

func (t *term) drain(ctx context.Context) error {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
		if heard, err := t.exchange(ctx, false); err != nil || heard == 0 {
			return err
		}
	}
	return nil
}

// exchange takes one turn, and counts the reports that it brought. The order matters: a worker must be
// able to read a ticket's documents, and find its token in the ledger, by the time the ticket arrives.
func (t *term) exchange(ctx context.Context, open bool) (heard int, err error) {
	var orders plan.Orders
	var documents [][]byte
	var current *config.Config
	t.look(func(now time.Time) {
		orders = t.planner.Plan(now, open && t.open())
		orders.Jobs = t.announce()
		t.saver.offerInline(orders)
		documents, t.documents = t.documents, nil
		current = t.planner.Config
		err = t.planner.Err()
	})
	t.lease.Forget(t.saver.takeSaved())
	if err != nil {
		return 0, err
	}
	for _, text := range documents {
		if err := t.Ledger.Publish(ctx, text); err != nil {
			return 0, err
		}
	}
	if len(documents) > 0 { // a new config is one
		if err := t.publishLimits(ctx, current); err != nil {
			return 0, err
		}
	}
	news, err := t.lease.Exchange(ctx, orders.Orders)
	if err != nil {
		return 0, err
	}
	t.addTraceparents(orders.Tickets)
	if err := t.sender.SendAll(ctx, orders.Tickets); err != nil {
		t.Log.Warn("tickets were not sent, and will be revoked", "error", err)
	}
	for _, a := range orders.Answers {
		a.Permit.Tell(a)
	}
	t.look(func(now time.Time) {
		t.saver.gather(news.Reports)
		t.planner.Hear(now, news)
		t.saver.heard(len(news.Reports))
	})
	return len(news.Reports) + len(news.Revoked), nil
}

func (t *term) open() bool { return !t.saver.congested() && !t.unsettled.Load() }

func (t *term) rest(heard int) (rest time.Duration) {
	t.look(func(now time.Time) {
		switch p := t.planner; {
		case heard > 0:
			rest = busyRest
		case p.Flying() > 0:
			rest = flyingRest
		case p.Wanting():
			rest = wantingRest
		default:
			rest = idleRest
		}
		if wake := t.planner.Wake(); !wake.IsZero() && t.open() {
			rest = min(rest, max(wake.Sub(now), busyRest))
		}
	})
	return rest
}
