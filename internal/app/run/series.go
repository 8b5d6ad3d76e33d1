package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/series"
	"github.com/heed/heed/internal/scheduler"
)

// DefaultResumeWithin is Series.ResumeWithin when that is zero.
const DefaultResumeWithin = 12 * time.Hour

// A Series is a job that is run again and again, with a new delivery each time.
type Series struct {
	Dir          string
	Keep         int // deliveries; 0 is all
	ResumeWithin time.Duration
}

// inSeries is within for the options of the next run of o's series, or for o if it has none. discard, unless
// nil, is called with the fleet's job of each delivery that is deleted.
func inSeries(ctx context.Context, o Options, discard func(job string) error, run func(*runner, *folder) (Result, error)) (Result, error) {
	if o.Series.Dir == "" {
		return within(ctx, o, run)
	}
	s, err := series.Open(o.Series.Dir)
	if err != nil {
		return Result{}, err
	}
	defer s.Close()
	resume := series.Resume{Within: cmp.Or(o.Series.ResumeWithin, DefaultResumeWithin), Finished: o.RetryFailed}
	if o.Fresh {
		resume = series.Resume{}
	}
	next, err := s.Next(time.Now(), resume)
	if err != nil {
		return Result{}, err
	}
	o.Out, o.Since, o.memory, o.Fresh = next.Dir, next.Previous, next.Memory, false
	result, err := within(ctx, o, run)
	if err == nil {
		err = s.Publish(next)
	}
	if err != nil {
		return Result{}, err
	}
	if err := prune(s, o.Series.Keep, discard); err != nil && o.Watcher != nil {
		o.Watcher.Notice("An old delivery could not be deleted: " + err.Error())
	}
	result.AlreadyFinished = time.Time{} // if so, the run that finished it was killed before it could tell anyone
	return result, nil
}

func prune(s *series.Series, keep int, discard func(job string) error) error {
	surplus, err := s.Surplus(keep)
	for _, dir := range surplus {
		if job, local := JobIn(dir); job != "" && !local && discard != nil {
			if err := discard(job); err != nil {
				return err
			}
		}
		if err := s.Remove(dir); err != nil {
			return err
		}
	}
	return err
}

// discardJob removes a job from a fleet, whatever its state.
func discardJob(ctx context.Context, fleet Fleet, job string) error {
	err := fleet.Cancel(ctx, job)
	if err == nil {
		err = fleet.Delete(ctx, job)
	}
	if errors.Is(err, scheduler.ErrNoJob) {
		return nil
	}
	return err
}

// setBaseline gives the delivery what its records are compared with, if anything, and reads its watermarks.
func (r *runner) setBaseline() (err error) {
	baseline := delivery.BaselineOf(r.Out)
	switch {
	case r.memory != "" && !baseline.Exists():
		err = baseline.Set(r.memory)
	case r.memory == "" && r.Since != "":
		err = baseline.Set(r.Since)
	}
	switch {
	case errors.Is(err, changes.ErrDamaged):
		return fmt.Errorf("%w\nWithout it nothing can be compared. Restore it from a backup, or delete it (and in a series its twin in %s) to start again", err, series.Latest)
	case err != nil:
		return err
	case r.AcceptChanges && !baseline.Exists():
		return exit.Usagef("--accept-changes needs --series or --since, to have something to compare with")
	case r.AcceptChanges:
		if err := baseline.Accept(); err != nil {
			return err
		}
	}
	r.marks, err = baseline.Marks()
	return err
}

// A baselineKeeper is a Fleet that compares a job's records itself, for its status and its alerts.
type baselineKeeper interface {
	PutBaseline(ctx context.Context, job, object string, content io.Reader, size int64) error
}

// sendBaseline gives an open job on a fleet the delivery's baseline. Without it the delivery is still right.
func (r *runner) sendBaseline(ctx context.Context) {
	baseline := delivery.BaselineOf(r.Out)
	fleet, keeps := r.fleet.(baselineKeeper)
	if !keeps || r.Out == "" || !baseline.Exists() {
		return
	}
	err := r.persist(ctx, r.patience(), func() error {
		return baseline.Send(func(object string, content io.Reader, size int64) error {
			return fleet.PutBaseline(ctx, r.Spec.Name, object, content, size)
		})
	})
	if err != nil {
		r.Watcher.Notice("The fleet's dashboard and alerts will not tell of this job's changes: " + err.Error())
	}
}
