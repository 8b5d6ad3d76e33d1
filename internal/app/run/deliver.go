package run

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// Export writes the delivery of a job as it stands now. Of o it takes the job's name, Out, Bodies, Tables, Fresh,
// AcceptChanges and Since, to count changes against.
func Export(ctx context.Context, fleet Fleet, o Options) (delivery.Summary, error) {
	r := newRunner(o)
	r.fleet = fleet
	if err := r.openEarlier(); err != nil {
		return delivery.Summary{}, err
	}
	if _, err := r.status(ctx, lastPatience); err != nil {
		return delivery.Summary{}, err
	}
	out, err := lockFolder(o.Out)
	if err != nil {
		return delivery.Summary{}, err
	}
	defer out.unlock()
	if err := out.useFor(o.Spec.Name, o.Fresh); err != nil {
		return delivery.Summary{}, err
	}
	if err := r.setBaseline(); err != nil {
		return delivery.Summary{}, err
	}
	return r.deliver(ctx, r.newDrafter(r.began), delivery.Wait{})
}

func (r *runner) status(ctx context.Context, patience time.Duration) (job status.Job, err error) {
	err = r.persist(ctx, patience, func() (err error) {
		job, err = r.fleet.Job(ctx, r.Spec.Name)
		return err
	})
	return job, err
}

// deliver writes all that the store holds of the job. What a scheduler cannot add to that, for
// lack of Redis or of room, is delivered as deferred.
func (r *runner) deliver(ctx context.Context, d *drafter, why delivery.Wait) (summary delivery.Summary, err error) {
	var waits []status.Wait
	err = r.persist(ctx, lastPatience, func() (err error) {
		waits, err = r.fleet.Waits(ctx, r.Spec.Name)
		if err != nil {
			return err
		}
		return r.fleet.Flush(ctx, r.Spec.Name)
	})
	for _, err := range []error{err, r.halt()} {
		if err != nil && !errors.Is(err, scheduler.ErrNotLeading) && !errors.Is(err, scheduler.ErrFull) && !store.Full(err) {
			return summary, err
		}
	}
	patience := lastPatience
	if why.Code == "" { // the job has ended, so its delivery is worth waiting for
		patience = r.patience()
	}
	err = r.persist(ctx, patience, func() (err error) {
		summary, err = d.finish(ctx, delivery.WaitsOf(waits, why))
		return err
	})
	if store.Damaged(err) && !r.local {
		return summary, r.reportDamage(ctx, err)
	}
	if err != nil {
		return summary, err
	}
	return summary, r.persist(ctx, patience, func() error { return d.report(ctx, summary) })
}

// reportDamage has the fleet see for itself what a delivery has found, so that the job's state and the alert need
// not wait for its next scrub. It returns the fleet's account, which has the cure, if the fleet agrees.
func (r *runner) reportDamage(ctx context.Context, found error) error {
	if err := r.fleet.Verify(ctx, r.Spec.Name); errors.Is(err, scheduler.ErrDamaged) {
		return err
	}
	return found
}
