package ledger

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

func TestGateWantsALiveTicketAndLimits(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		released := r.release()
		r.stopped(released, ticket.Untuned, 0)
		r.tune(func(*dispatch.Tuning) {})
		r.stopped(r.ticket(), ticket.Void, 0)

		late := r.release()
		late.Expires = r.Now().Add(-time.Millisecond)
		r.stopped(late, ticket.Late, 0)

		r.passes(r.passes(released))
		if r.busy(shop) != 1 {
			r.Errorf("asking twice took %d slots", r.busy(shop))
		}
		if stop := r.join().Enter(released); stop == nil || stop.Cause != ticket.Void {
			r.Errorf("a second worker got %+v for a running ticket", stop)
		}
	})
}

func TestPace(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Rate = 1.0 / 60 })
		r.passes(r.release())
		next := r.release()
		r.stopped(next, ticket.Paced, time.Minute-maxSlack)
		r.advance(time.Minute)
		r.passes(next)

		r.tune(func(t *dispatch.Tuning) { t.Rate = 1.0 / 30 })
		r.stopped(r.release(), ticket.Paced, 30*time.Second-maxSlack)
		r.tune(func(t *dispatch.Tuning) { t.Rate = 1.0 / 600 })
		r.stopped(r.release(), ticket.Paced, 10*time.Minute-maxSlack)
	})
}

func TestRetryBudgetIsNotSpentByARequestThatThePaceStops(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Rate, t.RetryRate, t.RetryReserve = 1.0/60, 1.0/3600, 1 })
		retry := func() *ticket.Ticket {
			t := r.release()
			t.Retry = true
			return t
		}
		r.passes(retry())
		second := retry()
		for range 3 {
			r.stopped(second, ticket.Paced, time.Minute-maxSlack)
		}
		r.advance(time.Minute)
		r.passes(second)
		r.advance(time.Minute)
		r.stopped(retry(), ticket.OverBudget, 58*time.Minute)
		r.passes(r.release())
	})
}

func TestLimitsLeftAtZeroBreakNoScript(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.exchange(dispatch.Orders{Tune: []dispatch.Tuning{{Source: shop, Limits: dispatch.Limits{Slots: 1}}}})
		first := r.release()
		first.Retry = true
		r.lease.Leave(r.passes(first).Token, Failure, 0, 0)
		r.tune(func(*dispatch.Tuning) {})
		r.advance(time.Second)
		r.passes(r.release())
	})
}

func TestSlotIsFreedOnce(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Slots = 2 })
		a, b, c := r.passes(r.release()), r.passes(r.release()), r.release()
		r.stopped(c, ticket.Full, 0)
		r.lease.Leave(a.Token, Well, 0, 0)
		r.lease.Leave(a.Token, Well, 0, 0)
		r.must(r.lease.Report(&ticket.Report{Token: a.Token}))
		r.passes(c)
		r.stopped(r.release(), ticket.Full, 0)

		r.must(r.lease.Report(&ticket.Report{Token: b.Token}))
		r.passes(r.release())
	})
}

func TestPauseOnlyGrows(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		probe := r.release()
		probe.Probe = true
		r.lease.Pause(shop, 0)
		r.stopped(probe, ticket.Paused, 5*time.Second)
		r.lease.Pause(shop, time.Hour)
		r.lease.Pause(shop, time.Second)
		r.stopped(probe, ticket.Paused, time.Hour)
		r.tune(func(t *dispatch.Tuning) { t.PausedUntil = r.Now().Add(time.Minute) })
		r.exchange(dispatch.Orders{Drop: []string{shop}})
		r.stopped(probe, ticket.Paused, time.Hour)

		gone := r.join()
		r.lapse(gone)
		gone.Pause(shop, 2*time.Hour)
		settle(gone)
		r.stopped(probe, ticket.Paused, 2*time.Hour)

		r.tune(func(t *dispatch.Tuning) { t.PausedUntil = r.Now().Add(3 * time.Hour) })
		r.advance(3*time.Hour - time.Millisecond)
		r.stopped(probe, ticket.Paused, time.Millisecond)
		r.advance(time.Millisecond)
		r.passes(probe)
	})
}

func TestHoldLetsOneProbeThrough(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		first, second := r.release(), r.release()
		first.Probe, second.Probe = true, true
		r.tune(func(t *dispatch.Tuning) { t.Hold = dispatch.HoldOperator })
		r.stopped(first, ticket.Held, 0)
		r.tune(func(t *dispatch.Tuning) { t.Hold = dispatch.HoldCircuit })
		r.stopped(r.release(), ticket.Held, 0)
		r.passes(first)
		r.stopped(second, ticket.Full, 0)
	})
}

func TestBrakeFollowsARunOfOneSign(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.MaxFailures, t.MaxRefusals = 3, 2 })
		for _, run := range [][]Sign{
			{Failure, Failure, Well, Failure, Refusal, Neutral, Failure, Failure},
			{Well, Refusal, Neutral, Refusal},
		} {
			for _, sign := range run {
				r.lease.Leave(r.passes(r.release()).Token, sign, 0, 0)
			}
			r.stopped(r.release(), ticket.Braked, time.Second)
			r.advance(time.Second)
		}
		r.passes(r.release())
	})
}

func TestVolume(t *testing.T) {
	const span, slice = 64 * time.Minute, time.Minute
	onBothEngines(t, func(r *rig) {
		limit := func(t *dispatch.Tuning) {
			t.Volume, t.VolumeSpan = 3, span
			t.Spent = []ratelimit.Bucket{{End: r.Now().Add(-time.Hour), Count: 1}}
		}
		r.tune(limit)
		r.passes(r.release())
		r.passes(r.release())
		r.tune(limit) // what is remembered is not counted twice
		next := r.release()
		r.stopped(next, ticket.OverVolume, span-time.Hour)
		r.advance(span - time.Hour)
		r.passes(next)
		r.stopped(r.release(), ticket.OverVolume, time.Hour+slice)
	})
}

func TestBandwidth(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Bandwidth = 1000 })
		r.lease.Leave(r.passes(r.release()).Token, Well, 5000, 2*time.Second)
		next := r.release()
		r.stopped(next, ticket.OverTraffic, 3*time.Second)
		r.advance(3 * time.Second)
		r.passes(next)
	})
}

func TestDropKeepsAGateInUse(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Slots = 1 })
		running := r.passes(r.release())
		r.exchange(dispatch.Orders{Drop: []string{shop}})
		r.stopped(r.release(), ticket.Full, 0)
		r.must(r.lease.Report(&ticket.Report{Token: running.Token}))
		r.exchange(dispatch.Orders{Drop: []string{shop}})
		r.stopped(r.release(), ticket.Untuned, 0)
	})
}

func TestLapsedLeasePassesNoGate(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		r.lapse(r.lease)
		if stop := r.lease.Enter(r.release()); stop == nil || stop.Cause != ticket.Leaving || r.lease.Valid() {
			r.Errorf("Enter gave %v, and Valid %v", stop, r.lease.Valid())
		}
	})
}
