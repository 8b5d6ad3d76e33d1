package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
)

// A job is a job's record and, unless it has finished, its place in the planner.
type job struct {
	// admin is held by whoever changes the record or adds to the input.
	admin   slow.Mutex
	input   *journal.Input
	deleted bool
	checkAt time.Time // when its objects are next to be listed

	// These change under both admin and the core's lock.
	record  journal.Job
	live    *plan.Job
	backlog *backlog.Backlog // live's
	writer  *journal.Writer
	damage  error // what is wrong with its record in the store; it is then not live

	pack bodies.Pack // under the core's lock: the bodies that came in its reports since the last save

	// These are under the saver's lock.
	unsaved      []journal.Event
	unsavedPacks []bodies.Pack
}

// done reports whether a live job has nothing left to do.
func (j *job) done() bool {
	return j.live != nil && j.live.Counts().Deferred == 0 && !j.record.Receiving
}

// extent is how much of the job is known to be stored by now. The caller holds admin.
func (j *job) extent() *journal.Extent { return j.record.Extent.With(j.writer, j.input) }

// status is called under the core's lock.
func (t *term) status(now time.Time, j *job) status.Job {
	r := j.record
	s := status.Job{
		Name: r.Name, State: status.Finished, Created: r.Created, Finished: r.Finished, Deadline: r.Deadline,
		Schedule: r.Schedule, Priority: r.Priority, Receiving: r.Receiving, Counts: r.Counts, Attempts: r.Attempts, LastProgress: r.Finished,
	}
	if r.Warnings != nil {
		s.Warnings = *r.Warnings
	}
	switch {
	case j.damage != nil:
		s.State, s.Reason = status.Damaged, j.damage.Error()
	case j.live != nil:
		s.State = status.Running
		t.planner.Progress(now, j.live, &s)
		s.Stalled = cmp.Or(t.saver.stall.Load(), s.Stalled)
		if s.Deferred > 0 {
			s.Finished = time.Time{}
		}
	case r.Cancelled:
		s.State = status.Cancelled
	}
	if c := r.Comparison; c != nil && j.live == nil && c.Finished.Equal(r.Finished) {
		s.RecordChanges, s.Warnings = &c.RecordChanges, c.Warnings
	}
	return s
}

// administer runs change with sole charge of a job's record.
func (t *term) administer(name string, change func(*job) error) error {
	var j *job
	t.look(func(time.Time) { j = t.jobs[name] })
	if j == nil {
		return fmt.Errorf("%w: %s", ErrNoJob, name)
	}
	j.admin.Lock()
	defer j.admin.Unlock()
	if j.deleted {
		return fmt.Errorf("%w: %s", ErrNoJob, name)
	}
	return change(j)
}

// rewrite saves a job's record, and then has the planner follow it. The caller holds admin.
func (t *term) rewrite(ctx context.Context, j *job, record journal.Job) error {
	rules, err := parseRules(record.Rules)
	if err != nil {
		return err
	}
	if t.election.expired() {
		return ErrNotLeading
	}
	record.Extent = j.extent()
	if record != j.record {
		if err := journal.UpdateJob(ctx, t.Store, record); err != nil {
			return storeError(err)
		}
	}
	t.with(func(now time.Time) {
		j.record = record
		if j.live != nil {
			t.govern(now, j, rules)
		}
	})
	t.saver.hurry.Raise() // it may be done now
	return nil
}

// activate brings a job into the planner, and then saves it as change leaves its record.
func (t *term) activate(ctx context.Context, j *job, change func(*journal.Job)) error {
	var err error
	if j.damage != nil {
		err = t.restore(ctx, j)
	} else if j.live == nil {
		err = t.contain(ctx, j, t.load(ctx, j))
	}
	if err != nil {
		return err
	}
	record := j.record
	change(&record)
	return t.rewrite(ctx, j, record)
}

func parseRules(text string) (*config.JobRules, error) {
	if text == "" {
		return nil, nil //nolint:nilnil // a nil *JobRules is no rules
	}
	rules, err := config.ParseJob("the job's rules", []byte(text))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return rules, nil
}

func storeError(err error) error {
	if store.Full(err) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}
