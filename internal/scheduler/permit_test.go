package scheduler_test

import (
	"errors"
	"testing"
	"time"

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
	check(t, s.Redeem(ctx, permit.ID, request.URL, throttled))
	if err := s.Redeem(ctx, permit.ID, request.URL, ticket.Report{}); !errors.Is(err, scheduler.ErrNoPermit) {
		t.Errorf("a second report got %v, want ErrNoPermit", err)
	}
	_, err := s.Permit(ctx, request)
	if wait, ok := errors.AsType[*scheduler.WaitError](err); !ok || wait.Code != "paused" || wait.Source != "shop.example" {
		t.Errorf("the next permit got %v, want a pause", err)
	}
}
