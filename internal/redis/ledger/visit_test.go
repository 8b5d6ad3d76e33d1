package ledger

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

// visits wants the gate to stop a visit for cause, or to let it in if that is empty.
func (r *rig) visits(probe bool, cause ticket.Cause) string {
	r.Helper()
	v, err := r.lease.TryVisit(r.Context(), ratelimit.Request{Source: shop, Probe: probe})
	stop := stopOf(err)
	if stop == nil && cause != "" || stop != nil && stop.Cause != cause {
		r.Fatalf("a visit was stopped by %+v, want %q", stop, cause)
	}
	r.advance(time.Millisecond)
	return v
}

func TestVisitsShareEveryLimitWithTickets(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.visits(false, ticket.Untuned)

		r.tune(func(t *dispatch.Tuning) { t.Slots = 1 })
		v := r.visits(false, "")
		r.stopped(r.release(), ticket.Full, 0)
		r.visits(false, ticket.Full)
		r.lease.Release(v, "", 0, 0)

		r.lease.Pause(shop, time.Minute)
		r.visits(true, ticket.Paused)
		r.advance(2 * time.Minute)

		r.tune(func(t *dispatch.Tuning) { t.Hold = dispatch.HoldCircuit })
		r.visits(false, ticket.Held)
		r.lease.Release(r.visits(true, ""), "", 0, 0)

		r.tune(func(t *dispatch.Tuning) { t.Bandwidth = 1000 })
		r.lease.Release(r.visits(false, ""), "", 5000, 0)
		r.visits(false, ticket.OverTraffic)
		r.advance(time.Minute)

		r.tune(func(t *dispatch.Tuning) { t.Rate, t.Volume, t.VolumeSpan = 1, 2, time.Hour })
		r.advance(time.Minute)
		r.passes(r.release())
		r.visits(false, ticket.Paced)
		r.advance(time.Second)
		r.visits(false, "")
		r.advance(time.Second)
		r.visits(false, ticket.OverVolume)
	})
}

func TestARenewalEndsOnlyTheVisitsThatNobodyHolds(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		r.visits(false, "")
		r.revive(r.lease, "+lost")
		testkit.Eventually(r, "a renewal", func() bool { return r.busy(shop) < 2 })
		if news := r.exchange(dispatch.Orders{}); r.busy(shop) != 1 || len(news.Reports) > 0 {
			r.Errorf("%d slots are taken, with the reports %+v; want one, and none", r.busy(shop), news.Reports)
		}
	})
}
