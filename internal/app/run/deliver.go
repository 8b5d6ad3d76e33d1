package run

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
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
	if _, err := r.status(ctx); err != nil {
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
	return r.deliver(ctx, r.began, delivery.Wait{})
}

func (r *runner) status(ctx context.Context) (job status.Job, err error) {
	err = r.persist(ctx, lastPatience, func() (err error) {
		job, err = r.fleet.Job(ctx, r.Spec.Name)
		return err
	})
	return job, err
}

// deliver writes all that the store holds of the job. What a scheduler cannot add to that, for
// lack of Redis or of room, is delivered as deferred.
func (r *runner) deliver(ctx context.Context, since time.Time, why delivery.Wait) (summary delivery.Summary, err error) {
	var waits []status.Wait
	err = r.persist(ctx, lastPatience, func() (err error) {
		if waits, err = r.fleet.Waits(ctx, r.Spec.Name); err != nil {
			return err
		}
		return r.fleet.Flush(ctx, r.Spec.Name)
	})
	for _, err := range []error{err, r.halt()} {
		if err != nil && !errors.Is(err, scheduler.ErrNotLeading) && !errors.Is(err, scheduler.ErrFull) && !store.Full(err) {
			return summary, err
		}
	}
	o := delivery.Options{Bodies: r.Bodies, Tables: r.Tables, Since: since, Earlier: r.baseline(), Wait: delivery.WaitsBySource(waits), Default: why}
	patience := lastPatience
	if why.Code == "" { // the job has ended, so its delivery is worth waiting for
		patience = r.patience()
	}
	err = r.persist(ctx, patience, func() error {
		base, err := r.fleet.StoreURL(ctx)
		if err != nil {
			return err
		}
		o.URL = func(key string) string { return base + key }
		summary, err = delivery.Write(ctx, r.Out, r.fleet, r.Spec.Name, o)
		return err
	})
	if err != nil {
		return summary, err
	}
	commands := view.Commands{Server: r.fleet.Server(), Dir: r.Out}
	return summary, r.persist(ctx, patience, func() error { return report.Write(ctx, r.Out, r.fleet, summary, commands) })
}
