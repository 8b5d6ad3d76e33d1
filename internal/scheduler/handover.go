package scheduler

import (
	"context"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

// longestHandover and closingTime together are well within the grace that a stopped scheduler is given.
const longestHandover = 15 * time.Second

// untilHandover returns a context that ends some time after stop does: at once, unless a standby is still
// reading the store. Nothing would be fetched until that one had finished, so the leader goes on meanwhile.
func (s *Scheduler) untilHandover(stop context.Context) (context.Context, context.CancelFunc) {
	if s.opts.Local {
		return context.WithCancel(stop)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() {
		defer cancel()
		waiting, giveUp := context.WithTimeout(ctx, longestHandover)
		defer giveUp()
		for s.standbyIsCatchingUp(waiting) {
			clock.Sleep(waiting, campaignEvery)
		}
	})
	return ctx, func() {
		forget()
		cancel()
	}
}

func (s *Scheduler) standbyIsCatchingUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	catchingUp, err := s.opts.Ledger.CatchingUp(ctx)
	return err == nil && catchingUp
}
