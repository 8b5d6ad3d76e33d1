package ledger

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

func TestAnotherProgramKeepsTheFleetsLimits(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		program := ratelimit.NewLimiter(r.rdb)
		defer program.Close()
		ask := func(source string, want ticket.Cause) {
			r.Helper()
			ctx, cancel := context.WithTimeout(r.Context(), 20*time.Second)
			defer cancel()
			_, err := program.Acquire(ctx, ratelimit.Request{Source: source, Limits: ratelimit.Limits{Rate: 1e5}})
			if stop := stopOf(err); (stop == nil) != (want == "") || stop != nil && stop.Cause != want {
				r.Fatalf("%s: got %v, want %q", source, err, want)
			}
		}
		r.must(r.PublishLimits(r.Context(), map[string]ratelimit.Limits{
			"": {Rate: 1.0 / 60, Slots: 9}, "named": {Rate: 1e5, Slots: 9, Volume: 1, VolumeSpan: time.Hour},
		}))
		ask("idle", "")
		ask("idle", ticket.Paced)
		ask("named", "")
		ask("named", ticket.OverVolume)

		r.tune(func(t *dispatch.Tuning) { t.Slots = 1 })
		ask(shop, "")
		r.stopped(r.release(), ticket.Full, 0)
		r.must(program.Pause(r.Context(), shop, time.Hour))
		r.stopped(r.release(), ticket.Paused, time.Hour)
		r.advance(2 * time.Hour)
		r.tune(func(t *dispatch.Tuning) { t.Hold = dispatch.HoldOperator })
		ask(shop, ticket.Held)
	})
}

func TestAnotherProgramSharesTheFleetsCircuit(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		ctx, program := r.Context(), breaker.NewShared(r.rdb, breaker.Settings{Failures: 1, Cooldown: time.Hour})
		closed := dispatch.Orders{Tune: []dispatch.Tuning{roomy()}}
		r.exchange(closed)
		call, err := program.Allow(ctx, shop)
		r.must(err)
		r.must(call.Record(ctx, true, false))
		r.stopped(r.release(), ticket.Held, 0)
		if heard := r.exchange(closed).Circuits; len(heard) != 1 || heard[0].Source != shop || !heard[0].Position.Open {
			r.Fatalf("the scheduler heard %+v", heard)
		}
		r.stopped(r.release(), ticket.Held, 0)
		r.exchange(closed)
		r.passes(r.release())

		r.tune(func(t *dispatch.Tuning) {
			t.Hold, t.Circuit = dispatch.HoldCircuit, breaker.Open
			t.Position = breaker.Snapshot{Open: true, Reason: "the fleet's", NextProbe: time.Now().AddDate(20, 0, 0)}
		})
		_, err = program.Allow(ctx, shop)
		if open, ok := errors.AsType[*breaker.OpenError](err); !ok || open.Reason != "the fleet's" {
			r.Errorf("the program got %v", err)
		}
	})
}

func TestALeaseCannotActUnderANameThatHasPassedOn(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(*dispatch.Tuning) {})
		frozen := r.lease
		r.lapse(frozen)
		r.exchange(dispatch.Orders{})
		r.lease = r.join()
		if r.lease.Holder() != frozen.Holder() {
			r.Fatalf("the new lease is %s, though %s is free", r.lease.Holder(), frozen.Holder())
		}
		next := r.release()
		if frozen.Enter(next) == nil {
			r.Error("the old lease passed the gate")
		}
		frozen.Close()
		r.passes(next)
	})
}
