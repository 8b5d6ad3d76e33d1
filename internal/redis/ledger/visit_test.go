package ledger

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// walksIn wants the gate to stop a visit for cause, or to let it in if that is empty.
func (r *rig) walksIn(probe bool, cause ticket.Cause) Visit {
	r.Helper()
	v, stop, err := r.lease.WalkIn(shop, probe)
	r.must(err)
	if stop == nil && cause != "" || stop != nil && stop.Cause != cause {
		r.Fatalf("a visit was stopped by %+v, want %q", stop, cause)
	}
	r.advance(time.Millisecond)
	return v
}

func TestVisitsShareEveryLimitWithTickets(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.walksIn(false, ticket.Untuned)

		r.tune(func(t *dispatch.Tuning) { t.Slots = 1 })
		v := r.walksIn(false, "")
		r.stopped(r.release(), ticket.Full, 0)
		r.walksIn(false, ticket.Full)
		r.lease.WalkOut(v, 0, 0)

		r.lease.Pause(shop, time.Minute)
		r.walksIn(true, ticket.Paused)
		r.advance(2 * time.Minute)

		r.tune(func(t *dispatch.Tuning) { t.Hold = dispatch.HoldCircuit })
		r.walksIn(false, ticket.Held)
		r.lease.WalkOut(r.walksIn(true, ""), 0, 0)

		r.tune(func(t *dispatch.Tuning) { t.Bandwidth = 1000 })
		r.lease.WalkOut(r.walksIn(false, ""), 5000, 0)
		r.walksIn(false, ticket.OverTraffic)
		r.advance(time.Minute)

		r.tune(func(t *dispatch.Tuning) { t.Rate, t.Volume, t.VolumeSpan = 1, 2, time.Hour })
		r.advance(time.Minute)
		r.passes(r.release())
		r.walksIn(false, ticket.Paced)
		r.advance(time.Second)
		r.walksIn(false, "")
		r.advance(time.Second)
		r.walksIn(false, ticket.OverVolume)
	})
}

func TestARenewalEndsOnlyTheVisitsThatNobodyHolds(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		r.walksIn(false, "")
		r.lease.hold(r.walksIn(false, "").name, false) // as if its WalkOut had been lost

		running, err := r.lease.extend(r.Context(), "renew", time.Hour, nil)
		r.must(err)
		r.lease.disown(running)
		settle(r.lease)
		if news := r.exchange(dispatch.Orders{}); r.busy(shop) != 1 || len(news.Reports) > 0 {
			r.Errorf("%d slots are taken, with the reports %+v; want one, and none", r.busy(shop), news.Reports)
		}
	})
}
