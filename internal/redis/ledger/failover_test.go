package ledger

import (
	"errors"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

func TestARedisThatRestartsFromASnapshotLetsNothingPass(t *testing.T) {
	addr, dir := testkit.FreeAddr(t), t.TempDir()
	server := testkit.StartRedis(t, addr, "--dir", dir)
	r := newRig(t, addr)
	ctx := r.Context()
	r.must(r.rdb.Del(ctx, "heed:server").Err()) // as a flush does
	r.must(r.term.Settle(ctx, false))
	r.tune(func(*dispatch.Tuning) {})
	released := r.release()
	r.must(r.rdb.Save(ctx).Err())

	server.Kill()
	testkit.StartRedis(t, addr, "--dir", dir)
	r.stopped(released, ticket.Void, 0)
	_, stop := r.lease.Visit(ctx, ratelimit.Request{Source: shop}, func(ticket.Cause) time.Time { return r.Now() })
	if stop == nil || stop.Cause != ticket.Paused || stop.Until.Sub(r.Now()) > DoubtLength {
		t.Errorf("a visit is stopped by %+v, want a pause of %s at most", stop, DoubtLength)
	}
	if _, err := r.term.Exchange(ctx, dispatch.Orders{}); !errors.Is(err, ErrDeposed) {
		t.Errorf("the term goes on: %v", err)
	}
	r.lead()
	if !r.term.InDoubt {
		t.Error("the next term trusts the ledger")
	}
}

func TestANewConnectionToTheSameRedisChangesNothing(t *testing.T) {
	r := newRig(t, testkit.Redis(t))
	r.tune(func(*dispatch.Tuning) {})
	released := r.release()
	r.must(r.rdb.ClientKillByFilter(r.Context(), "TYPE", "normal", "SKIPME", "no").Err())
	r.exchange(dispatch.Orders{})
	r.passes(released)
}

// Its wait was cut short, so the next term must make it.
func TestATermIsInDoubtUntilOneHasSettled(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		deposed := r.term
		r.lead()
		if err := deposed.Settle(r.Context(), false); !errors.Is(err, ErrDeposed) {
			r.Errorf("a term that is over settles with %v", err)
		}
		r.lead()
		if !r.term.InDoubt {
			r.Error("no term has settled, and this one is not in doubt")
		}
		r.must(r.term.Settle(r.Context(), false))
		r.lead()
		if r.term.InDoubt {
			r.Error("a term has settled, and this one is in doubt")
		}
	})
}
