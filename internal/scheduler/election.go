package scheduler

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/redis/ledger"
)

const renewEvery = 500 * time.Millisecond

// An election keeps the lead that a scheduler has won, and knows when it may have been lost.
type election struct {
	renew   func(context.Context) error
	expires atomic.Pointer[time.Time] // on this machine's clock
}

// keep renews the lead until ctx ends, or says why it is lost. It rides out failed calls for as long as
// the last renewal lasts.
func (e *election) keep(ctx context.Context) error {
	for clock.Sleep(ctx, renewEvery) {
		asked := time.Now()
		switch err := e.renew(ctx); {
		case err == nil:
			e.granted(asked)
		case errors.Is(err, ledger.ErrDeposed) || e.expired():
			return err
		}
	}
	return nil
}

// bound returns a context that ends when the lead runs out, at once if it has.
func (e *election) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if e.expired() {
		cancel()
	}
	go func() {
		defer cancel()
		for !e.expired() && ctx.Err() == nil { // each renewal moves the end
			clock.Sleep(ctx, time.Until(*e.expires.Load())+time.Nanosecond)
		}
	}()
	return ctx, cancel
}

// granted counts from when Redis was asked, not from its answer, so the lead ends here before it does there.
func (e *election) granted(asked time.Time) { e.expires.Store(new(asked.Add(ledger.TermLength))) }

// expired reports whether another scheduler may have taken over, as after this process was frozen.
func (e *election) expired() bool { return time.Now().After(*e.expires.Load()) }
