package scheduler_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

func TestPermitCountsOnceAndItsWaitPausesTheSource(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	s, _ := r.scheduler(brisk)
	check(t, s.Wait(ctx))
	request := scheduler.PermitRequest{URL: "https://shop.example/a", Life: time.Minute, Patience: time.Minute}
	permit := must(s.Permit(ctx, request))
	throttled := ticket.Report{Verdict: classify.Verdict{Class: classify.Throttled, Wait: time.Hour}}
	check(t, s.Redeem(permit.ID, request.URL, throttled))
	if err := s.Redeem(permit.ID, request.URL, ticket.Report{}); !errors.Is(err, scheduler.ErrNoPermit) {
		t.Errorf("a second report got %v, want ErrNoPermit", err)
	}
	_, err := s.Permit(ctx, request)
	if wait, ok := errors.AsType[*scheduler.WaitError](err); !ok || wait.Code != "paused" || wait.Source != "shop.example" {
		t.Errorf("the next permit got %v, want a pause", err)
	}
}

// A reportStopper keeps reports from Redis until it is let go.
type reportStopper struct {
	letGo   chan struct{}
	arrived atomic.Bool // a report has reached Redis
}

func (*reportStopper) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*reportStopper) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (s *reportStopper) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.ContainsFunc(cmd.Args(), func(arg any) bool { return arg == "report" }) {
			select {
			case <-s.letGo:
				s.arrived.Store(true)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return next(ctx, cmd)
	}
}

func TestAGoodAnswerDoesNotWaitForRedisAndStillFreesItsSlot(t *testing.T) {
	r, ctx := newIdleRig(t), t.Context()
	stopper := &reportStopper{letGo: make(chan struct{})}
	r.ledger.Redis().AddHook(stopper)
	s, _ := r.scheduler("defaults: {rate: 200/s, concurrency: 1, robots: ignore}")
	check(t, s.Wait(ctx))
	request := scheduler.PermitRequest{URL: "https://shop.example/a", Life: time.Minute, Patience: time.Minute}
	good := ticket.Report{Verdict: classify.Verdict{Class: classify.OK}}

	const failsafe = 20 * time.Second
	letGo := time.AfterFunc(failsafe, func() { close(stopper.letGo) })
	check(t, s.Redeem(must(s.Permit(ctx, request)).ID, request.URL, good))
	if stopper.arrived.Load() {
		t.Fatal("Redeem waited for Redis")
	}
	letGo.Reset(0)

	held := must(s.Permit(ctx, request))
	impatient := request
	impatient.Patience = 0
	if _, err := s.Permit(ctx, impatient); err == nil {
		t.Error("the one slot was given twice")
	}
	check(t, s.Redeem(held.ID, request.URL, good))
	must(s.Permit(ctx, request))
}
