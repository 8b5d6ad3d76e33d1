package scheduler

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
)

// A Spec describes a job. Each field that is set replaces that of a job that exists.
type Spec struct {
	Name     string
	Rules    string // the text of a config that holds only what a job may bring
	Since    string // see journal.Job
	Schedule string // that starts it
	Deadline time.Time
	Priority *int
}

// Open creates a job or attaches to it. Either way the job cannot finish until Seal.
func (s *Scheduler) Open(ctx context.Context, spec Spec) (_ status.Job, created bool, err error) {
	if err := journal.ValidName(spec.Name); err != nil {
		return status.Job{}, false, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if _, err := parseRules(spec.Rules); err != nil {
		return status.Job{}, false, err
	}
	err = s.inTerm(ctx, func(ctx context.Context, t *term) (err error) {
		for {
			created, err = t.create(ctx, spec)
			if err != nil || created {
				return err
			}
			err = t.attach(ctx, spec)
			if !errors.Is(err, ErrNoJob) { // or it was being deleted, and its name is free now
				return err
			}
		}
	})
	if err != nil {
		return status.Job{}, false, err
	}
	job, err := s.Job(ctx, spec.Name)
	return job, created, err
}

func (spec Spec) apply(record *journal.Job) {
	record.Receiving = true
	record.Rules, record.Since = cmp.Or(spec.Rules, record.Rules), cmp.Or(spec.Since, record.Since)
	record.Schedule = cmp.Or(spec.Schedule, record.Schedule)
	if !spec.Deadline.IsZero() {
		record.Deadline = spec.Deadline
	}
	if spec.Priority != nil {
		record.Priority = *spec.Priority
	}
}

func (t *term) attach(ctx context.Context, spec Spec) error {
	return t.administer(spec.Name, func(j *job) error {
		if j.record.Cancelled {
			return fmt.Errorf("%w: job %s was cancelled; delete it, or choose another name", ErrConflict, spec.Name)
		}
		return t.activate(ctx, j, spec.apply)
	})
}

// create makes a job, unless there is one of that name.
func (t *term) create(ctx context.Context, spec Spec) (created bool, err error) {
	j := &job{record: journal.Job{Name: spec.Name, Nonce: rand.Text(), Created: t.Ledger.Now()}}
	j.admin.Lock()
	defer j.admin.Unlock()
	spec.apply(&j.record)
	created = t.register(j)
	if !created {
		return false, nil
	}
	if t.Ledger.Full(ctx) {
		err = fmt.Errorf("%w: Redis is nearly at its maxmemory", ErrFull)
	} else {
		err = storeError(journal.SaveJob(ctx, t.Store, j.record))
	}
	if err == nil {
		err = t.load(ctx, j)
	}
	if store.Damaged(err) { // it has met what is left of a job whose name was lost
		return true, t.contain(ctx, j, err)
	}
	if err != nil {
		t.forget(j)
	}
	return true, err
}

// register takes a job's name for it, and reports whether that was free.
func (c *core) register(j *job) (added bool) {
	c.look(func(time.Time) {
		added = c.jobs[j.record.Name] == nil
		if added {
			c.jobs[j.record.Name] = j
		}
	})
	return added
}

// Seal says that a job's input is whole, so that it can finish.
func (s *Scheduler) Seal(ctx context.Context, name string) error {
	return s.administer(ctx, name, func(ctx context.Context, t *term, j *job) error {
		if j.damage != nil || !j.record.Receiving {
			return j.damaged()
		}
		record := j.record
		record.Receiving = false
		t.look(func(time.Time) {
			if j.live.Counts() != record.Counts {
				record.Finished = time.Time{}
			}
		})
		return t.rewrite(ctx, j, record)
	})
}
