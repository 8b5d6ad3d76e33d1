package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const tidyEvery = time.Minute

// Flush returns once all that has happened to a job is in the store. It fails with ErrDamaged if the store
// has lost any of that.
func (s *Scheduler) Flush(ctx context.Context, name string) error {
	err := s.inTerm(ctx, func(ctx context.Context, t *term) error { return storeError(t.saver.save(ctx, false)) })
	return cmp.Or(s.administer(ctx, name, func(ctx context.Context, t *term, j *job) error { return t.check(ctx, j) }), err)
}

// Cancel excludes all of a job's tasks that have not ended. Requests in flight run their course.
func (s *Scheduler) Cancel(ctx context.Context, name string) error {
	return s.administer(ctx, name, func(ctx context.Context, t *term, j *job) error {
		switch {
		case j.damage != nil:
			return t.cancelDamaged(ctx, j)
		case j.live == nil:
			return nil
		}
		return t.rewrite(ctx, j, cancelled(j.record))
	})
}

func cancelled(record journal.Job) journal.Job {
	record.Cancelled, record.Receiving, record.Finished = true, false, time.Time{}
	return record
}

// cancelDamaged keeps a job from going on once it is restored. It fails if the job's own record is what is lost.
func (t *term) cancelDamaged(ctx context.Context, j *job) error {
	record, err := journal.LoadListed(ctx, t.Store, j.record.Name)
	if err != nil || !record.Finished.IsZero() && !record.Receiving {
		return t.contain(ctx, j, err)
	}
	return storeError(t.saver.updateJob(ctx, cancelled(record)))
}

// Delete removes a job that has finished, been cancelled or is damaged, with all that it fetched.
func (s *Scheduler) Delete(ctx context.Context, name string) error {
	return s.administer(ctx, name, func(ctx context.Context, t *term, j *job) error {
		var running bool
		t.look(func(time.Time) { running = j.live != nil && !j.done() && !j.record.Cancelled })
		if running {
			return fmt.Errorf("%w: job %s is running; cancel it first", ErrConflict, name)
		}
		return t.delete(ctx, j)
	})
}

// delete keeps a job's name taken until the store is rid of it. The caller holds admin.
func (t *term) delete(ctx context.Context, j *job) error {
	t.saver.discard(j)
	if err := journal.DeleteJob(ctx, t.Store, j.record.Name); err != nil {
		return err
	}
	t.forget(j)
	return nil
}

func (t *term) forget(j *job) {
	j.deleted = true
	t.look(func(time.Time) { delete(t.jobs, j.record.Name) })
}

// SaveComparison adds to a job's record how it differs from the run before, which its status then shows.
func (s *Scheduler) SaveComparison(ctx context.Context, name string, c journal.Comparison) error {
	return s.administer(ctx, name, func(ctx context.Context, t *term, j *job) error {
		if j.damage != nil {
			return j.damaged()
		}
		record := j.record
		record.Comparison = &c
		return t.rewrite(ctx, j, record)
	})
}

// A Filter narrows which failed tasks are retried. A zero field matches all.
type Filter struct {
	Source string
	Class  classify.Class
}

// matches leaves out what another try could only repeat or make worse: a line that is no task, and an
// unsafe request that may have been acted on.
func (f Filter) matches(e *journal.End) bool {
	return e.Outcome == tasks.Failed && e.Task.Problem == "" && e.Code != tasks.CodeOutcomeUnknown &&
		(f.Source == "" || f.Source == e.Task.Source) && (f.Class == "" || f.Class == e.Class)
}

// Retry gives a job's failed tasks a new round, and counts them. A deadline that has passed is dropped.
func (s *Scheduler) Retry(ctx context.Context, name string, f Filter) (n int, err error) {
	err = s.administer(ctx, name, func(ctx context.Context, t *term, j *job) (err error) {
		if j.record.Cancelled {
			return fmt.Errorf("%w: job %s was cancelled", ErrConflict, name)
		}
		if j.damage != nil {
			return j.damaged()
		}
		if _, err := t.saver.write(ctx, false); err != nil {
			return storeError(err)
		}
		n, err = t.retry(ctx, j, f)
		if err != nil {
			return t.contain(ctx, j, err)
		}
		return storeError(t.saver.markExtent(ctx, j)) // a lost ending is made again, but a lost order to retry is not
	})
	return n, err
}

// retry reopens the failures that are in the journal as it begins, some at a time.
func (t *term) retry(ctx context.Context, j *job, f Filter) (n int, err error) {
	var ends []*journal.End
	reopen := func() error {
		reopened, err := t.reopen(ctx, j, ends)
		n, ends = n+reopened, nil
		return err
	}
	for e, err := range journal.Events(ctx, t.Store, j.record.Name) {
		if err == nil && e.End != nil && f.matches(e.End) {
			ends = append(ends, e.End)
		}
		if len(ends) == rowsAtOnce {
			err = reopen()
		}
		if err != nil {
			return n, err
		}
	}
	err = reopen()
	return n, err
}

func (t *term) reopen(ctx context.Context, j *job, ends []*journal.End) (n int, err error) {
	if len(ends) == 0 {
		return 0, nil
	}
	if err := t.activate(ctx, j, func(record *journal.Job) {
		record.Finished = time.Time{}
		if record.Deadline.Before(t.now()) {
			record.Deadline = time.Time{}
		}
	}); err != nil {
		return 0, err
	}
	t.with(func(now time.Time) { n, err = t.planner.Reopen(now, j.live, ends) })
	if err == nil {
		_, err = t.saver.write(ctx, false)
	}
	return n, storeError(err)
}

// A Command is what an operator can do to a source.
type Command = plan.Command

// The commands.
const (
	Pause  = plan.Pause
	Resume = plan.Resume
	Forget = plan.Forget
)

// Command carries out an operator's order on a source, durably.
func (s *Scheduler) Command(ctx context.Context, source string, c Command) error {
	if c != Pause && c != Resume && c != Forget {
		return fmt.Errorf("%w: %q is not pause, resume or forget", ErrInvalid, c)
	}
	return s.inTerm(ctx, func(ctx context.Context, t *term) error {
		var known bool
		t.with(func(now time.Time) { known = t.planner.Command(now, source, c) })
		if !known {
			return fmt.Errorf("%w: %s", ErrNoSource, source)
		}
		return storeError(t.saver.save(ctx, false))
	})
}

// keepTidy deletes the queues of a fleet's workers that have gone, and its finished jobs once their
// retention is over.
func (t *term) keepTidy(ctx context.Context) {
	for ctx.Err() == nil {
		if err := t.sender.Tidy(ctx, t.Ledger.Holders); err != nil && ctx.Err() == nil {
			t.Log.Warn("the queues of workers that have gone stay in Redis for now", "error", err)
		}
		var expired []string
		var retention time.Duration
		over := func(j *job) bool {
			return retention > 0 && j.live == nil && !j.record.Finished.IsZero() && t.now().Sub(j.record.Finished) > retention
		}
		t.look(func(time.Time) {
			retention = t.planner.Config.Retention
			for name, j := range t.jobs {
				if over(j) {
					expired = append(expired, name)
				}
			}
		})
		for _, name := range expired {
			err := t.administer(name, func(j *job) error {
				if !over(j) {
					return nil
				}
				return t.delete(ctx, j)
			})
			if err != nil && ctx.Err() == nil {
				t.Log.Warn("a job is past its retention, and could not be deleted", "job", name, "error", err)
			}
		}
		if retention <= 0 {
			retention = tidyEvery
		}
		clock.Sleep(ctx, min(retention, tidyEvery))
	}
}
