package ratelimit_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/pkg/ratelimit"
)

// The limits one by one, on a real Redis too, are tested with the fleet's ledger.

func limiterOn(t *testing.T, engine *miniredis.Miniredis) *ratelimit.Limiter {
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr(), MaxRetries: -1, DialerRetries: 1})
	l := ratelimit.NewLimiter(rdb)
	t.Cleanup(func() {
		l.Close()
		_ = rdb.Close()
	})
	return l
}

func acquire(l *ratelimit.Limiter, limits ratelimit.Limits) (*ratelimit.Turn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	return l.Acquire(ctx, ratelimit.Request{Source: "shop", Limits: limits})
}

func wantStop(t *testing.T, l *ratelimit.Limiter, limits ratelimit.Limits, cause ratelimit.Cause) {
	t.Helper()
	_, err := acquire(l, limits)
	if stop, ok := errors.AsType[*ratelimit.Stop](err); !ok || stop.Cause != cause {
		t.Fatalf("got %v, want a stop for %s", err, cause)
	}
}

func wantTurn(t *testing.T, l *ratelimit.Limiter, limits ratelimit.Limits) *ratelimit.Turn {
	t.Helper()
	turn, err := acquire(l, limits)
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

func TestLimitersShareTheLatestLimitsAndAPause(t *testing.T) {
	engine := miniredis.RunT(t)
	a, b := limiterOn(t, engine), limiterOn(t, engine)
	wantStop(t, a, ratelimit.Limits{}, ratelimit.NoLimits)
	wantTurn(t, a, ratelimit.Limits{Rate: 1.0 / 3600}).Release(0)
	wantStop(t, b, ratelimit.Limits{}, ratelimit.Paced)
	wantTurn(t, b, ratelimit.Limits{Rate: 1000})

	const week = 7 * 24 * time.Hour
	if err := a.Pause(t.Context(), "shop", week); err != nil {
		t.Fatal(err)
	}
	engine.FastForward(week - time.Hour)
	wantStop(t, b, ratelimit.Limits{Rate: 1000}, ratelimit.Paused)
}

func TestADeadCallersSlotIsFreedByItsLease(t *testing.T) {
	engine, one := miniredis.RunT(t), ratelimit.Limits{Rate: 1000, Slots: 1}
	engine.SetTime(time.Now())
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr()})
	wantTurn(t, ratelimit.NewLimiter(rdb), one)
	_ = rdb.Close()

	engine.SetTime(time.Now().Add(time.Second))
	next := limiterOn(t, engine)
	lease, err := next.Join(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, err = lease.TryVisit(t.Context(), ratelimit.Request{Source: "shop"})
	if stop, ok := errors.AsType[*ratelimit.Stop](err); !ok || stop.Cause != ratelimit.NoSlot {
		t.Fatalf("while its lease lasts: %v", err)
	}
	lease.Close()

	engine.SetTime(time.Now().Add(ratelimit.LeaseLength + time.Second))
	wantTurn(t, next, one)
}

func TestWithRedisAwayNothingIsAllowed(t *testing.T) {
	engine, limits := miniredis.RunT(t), ratelimit.Limits{Rate: 1000}
	l := limiterOn(t, engine)
	held := wantTurn(t, l, limits)
	engine.Close()
	if turn, err := acquire(l, limits); turn != nil || err == nil || l.Pause(t.Context(), "shop", 0) == nil {
		t.Fatalf("got %v, %v; want errors", turn, err)
	}

	engine.FlushAll()
	if err := engine.Restart(); err != nil {
		t.Fatal(err)
	}
	<-held.Context().Done()
	wantTurn(t, l, limits)
}

func TestWhatALimiterRefuses(t *testing.T) {
	engine := miniredis.RunT(t)
	l := limiterOn(t, engine)
	refuses := func(limits ratelimit.Limits, want string) {
		t.Helper()
		if _, err := acquire(l, limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", limits, err, want)
		}
	}
	refuses(ratelimit.Limits{Slots: 1}, "Rate")
	refuses(ratelimit.Limits{Rate: math.NaN()}, "Rate")
	refuses(ratelimit.Limits{Rate: math.Inf(1)}, "Rate")
	refuses(ratelimit.Limits{Rate: 1, Slots: -1}, "negative")
	refuses(ratelimit.Limits{Rate: 1, Volume: 5}, "VolumeSpan")
	_ = engine.Set("heed:format", "2")
	refuses(ratelimit.Limits{Rate: 1}, "upgrade")
	l.Close()
	refuses(ratelimit.Limits{Rate: 1}, "closed")
}
