package scheduler

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
)

// A job is a job's record and, unless it has finished, its place in the planner.
type job struct {
	// admin is held by whoever changes the record or adds to the input.
	admin   sync.Mutex
	input   *journal.Input
	deleted bool

	// These change under both admin and the term's mu.
	record journal.Job
	live   *plan.Job
	writer *journal.Writer

	unsaved []journal.Event // under the term's saving
}

// done reports whether a live job has nothing left to do.
func (j *job) done() bool {
	return j.live != nil && j.live.Counts().Deferred == 0 && !j.record.Receiving
}

// status is called under the term's mu.
func (t *term) status(now time.Time, j *job) status.Job {
	r := j.record
	s := status.Job{
		Name: r.Name, State: status.Finished, Created: r.Created, Finished: r.Finished, Deadline: r.Deadline,
		Receiving: r.Receiving, Counts: r.Counts, Attempts: r.Attempts, LastProgress: r.Finished,
	}
	switch {
	case j.live != nil:
		s.State = status.Running
		if t.planner.Progress(now, j.live, &s); t.stall != nil {
			s.Stalled = t.stall
		}
		if s.Deferred > 0 {
			s.Finished = time.Time{}
		}
	case r.Cancelled:
		s.State = status.Cancelled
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
	if t.fenced() {
		return ErrNotLeading
	}
	if record != j.record {
		if err := journal.SaveJob(ctx, t.Store, record); err != nil {
			return storeError(err)
		}
	}
	t.with(func(now time.Time) {
		if j.record = record; j.live != nil {
			t.govern(now, j, rules)
		}
	})
	signal(t.hurry) // it may be done now
	return nil
}

func (t *term) govern(now time.Time, j *job, rules *config.JobRules) {
	if rules != nil {
		t.documents = append(t.documents, []byte(j.record.Rules))
	}
	t.planner.Govern(now, j.live, j.record, rules)
}

// unload takes a job out of the planner. The caller holds admin and the term's mu.
func (t *term) unload(j *job) {
	if j.live != nil {
		t.planner.Drop(j.live)
	}
	j.live, j.writer, j.input = nil, nil, nil
	delete(t.live, j)
}

// revive brings a job into the planner, and then saves it as change leaves its record.
func (t *term) revive(ctx context.Context, j *job, change func(*journal.Job)) error {
	if j.live == nil {
		if err := t.replay(ctx, j, nil); err != nil {
			return err
		}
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
