package breaker_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/pkg/breaker"
)

func TestSharedCircuit(t *testing.T) {
	const failures = 12
	ctx, engine, now := t.Context(), miniredis.RunT(t), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	advance := func(d time.Duration) {
		now = now.Add(d)
		engine.SetTime(now)
	}
	advance(0)
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr(), MaxRetries: -1, DialerRetries: 1})
	defer func() { _ = rdb.Close() }()
	// Each stands for another process.
	process := func() *breaker.Shared {
		return breaker.NewShared(rdb, breaker.Settings{Failures: failures, Successes: 1, Cooldown: time.Minute, MaxCooldown: time.Hour})
	}
	allow := func(ctx context.Context, probe bool) *breaker.Call {
		t.Helper()
		call, err := process().Allow(ctx, "shop")
		if err != nil || call.Probe != probe {
			t.Fatalf("got %+v, %v; want a call whose Probe is %v", call, err, probe)
		}
		return call
	}
	record := func(call *breaker.Call, failed bool) {
		if err := call.Record(ctx, failed, false); err != nil {
			t.Error(err)
		}
	}
	wantOpen := func(until time.Time) {
		t.Helper()
		_, err := process().Allow(ctx, "shop")
		if open, ok := errors.AsType[*breaker.OpenError](err); !ok || !open.Until.Equal(until) {
			t.Fatalf("got %#v; want it open until %s", err, until)
		}
	}

	// No result is lost when all come at once.
	straggler := allow(ctx, false)
	var calls sync.WaitGroup
	for range failures {
		call := allow(ctx, false)
		calls.Go(func() { record(call, true) })
	}
	calls.Wait()
	record(straggler, false)
	wantOpen(now.Add(time.Minute))

	// One probe goes at a time, and one whose caller dies is given to another.
	advance(time.Minute)
	dying, die := context.WithCancel(ctx)
	allow(dying, true)
	die()
	wantOpen(time.Time{})
	advance(10 * time.Second)
	allow(ctx, true).Cancel(ctx)
	record(allow(ctx, true), true)
	wantOpen(now.Add(2 * time.Minute))

	advance(2 * time.Minute)
	record(allow(ctx, true), false)
	allow(ctx, false)

	engine.Close()
	if call, err := process().Allow(ctx, "shop"); call != nil || err == nil {
		t.Errorf("with Redis away: %+v, %v", call, err)
	}
}
