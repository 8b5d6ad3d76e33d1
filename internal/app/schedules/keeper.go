// Package schedules runs a fleet's series, compares each job that ends with the run before it, and tells the
// webhook. It works beside the scheduler that leads, through that scheduler's own calls.
//
// A schedule is one object in the store (record.go). A tick first writes there the name of its job and the
// time of the next tick, and only then starts the job, by steps that are safe to repeat (start.go). So a
// tick starts exactly one job, wherever a scheduler dies. A job that has ended is compared with the one
// before it, and leaves its memory files to the next (settle.go).
package schedules

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

const (
	lookEvery = 250 * time.Millisecond
	// rereadEvery bounds how long a change goes unseen that another leader made while this process was frozen.
	rereadEvery = 10 * time.Minute
	// retryAfter is how long work that has failed is left alone.
	retryAfter = 10 * time.Second
)

// A Scheduler is what a Keeper asks of a *scheduler.Scheduler.
type Scheduler interface {
	Leader() (address string, self bool)
	Config() *config.Config
	Job(ctx context.Context, name string) (status.Job, error)
	Jobs(ctx context.Context, after string, limit int) ([]status.Job, error)
	Open(ctx context.Context, spec scheduler.Spec) (job status.Job, created bool, err error)
	Add(ctx context.Context, name, list string, parts ...[]journal.Task) error
	Seal(ctx context.Context, name string) error
	SaveComparison(ctx context.Context, name string, c journal.Comparison) error
	Delete(ctx context.Context, name string) error
}

// Options are what a Keeper is made from.
type Options struct {
	Scheduler Scheduler
	Store     store.Store
	SpoolDir  string // for temporary files; the system's if empty
	Log       *slog.Logger
}

// A Keeper keeps a fleet's schedules. It is safe for concurrent use, and does nothing by itself until Run.
type Keeper struct {
	opts      Options
	records   *records
	announcer *announcer

	mu    sync.Mutex
	slots map[string]*slot
}

// A slot is what this process alone knows of a schedule.
type slot struct {
	busy sync.Mutex // held by whoever changes the schedule

	// These are under the Keeper's lock.
	failure string
	retryAt time.Time
}

// New returns a Keeper.
func New(o Options) *Keeper {
	k := &Keeper{opts: o, records: &records{store: o.Store}, slots: map[string]*slot{}}
	k.announcer = &announcer{
		Options: o, outbox: alert.NewOutbox(alert.Options{Store: o.Store, Log: o.Log}), posted: background.NewSignal(), scheduled: k.isLatest,
	}
	return k
}

// Run works whenever the scheduler leads, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for clock.Sleep(ctx, lookEvery) {
		if k.leads() {
			k.lead(ctx)
		}
	}
}

func (k *Keeper) leads() bool {
	_, self := k.opts.Scheduler.Leader()
	return self
}

// lead returns once the scheduler no longer leads, and all its work has stopped.
func (k *Keeper) lead(ctx context.Context) {
	defer k.records.forget() // the next leader may change them
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work.Go(func() { k.announcer.watch(ctx) })
	work.Go(func() { k.announcer.send(ctx) })
	for pause, readAt := time.Duration(0), time.Now(); clock.Sleep(ctx, pause) && k.leads(); {
		pause = lookEvery
		if time.Since(readAt) > rereadEvery {
			k.records.forget()
			readAt = time.Now()
		}
		all, err := k.records.all(ctx)
		if err != nil && ctx.Err() == nil {
			k.opts.Log.Warn("schedules wait until they can be read", "error", err)
			pause = retryAfter
		}
		for _, r := range all {
			if !k.needsWork(ctx, r) {
				continue
			}
			// Each works by itself, so that a large comparison makes no other schedule late.
			s := k.slot(r.Name)
			if free := s.busy.TryLock(); free {
				work.Go(func() {
					defer s.busy.Unlock()
					k.noteOutcome(ctx, r.Name, k.advance(ctx, r.Name))
				})
			}
		}
	}
}

func (k *Keeper) slot(name string) *slot {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.slots[name] == nil {
		k.slots[name] = &slot{}
	}
	return k.slots[name]
}

// failure is why a schedule's work last failed, if it did, and when it is tried again.
func (k *Keeper) failure(name string) (string, time.Time) {
	s := k.slot(name)
	k.mu.Lock()
	defer k.mu.Unlock()
	return s.failure, s.retryAt
}

func (k *Keeper) noteOutcome(ctx context.Context, name string, err error) {
	s := k.slot(name)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil || ctx.Err() != nil || errors.Is(err, scheduler.ErrNotLeading) || errors.Is(err, scheduler.ErrNoSchedule) {
		s.failure, s.retryAt = "", time.Time{}
		return
	}
	if err.Error() != s.failure {
		k.opts.Log.Error("a schedule is held up", "schedule", name, "error", err)
	}
	s.failure, s.retryAt = err.Error(), time.Now().Add(retryAfter)
}

func (k *Keeper) needsWork(ctx context.Context, r record) bool {
	if _, retryAt := k.failure(r.Name); r.unreadable != nil || time.Now().Before(retryAt) {
		return false
	}
	job, err := k.latestJob(ctx, &r)
	return err == nil && (r.Starting || r.unsettled(job) || !time.Now().Before(r.Next))
}

// latestJob returns a job with no name if the schedule has had none, or it has been deleted.
func (k *Keeper) latestJob(ctx context.Context, r *record) (status.Job, error) {
	job, err := k.opts.Scheduler.Job(ctx, r.Latest().Name)
	if errors.Is(err, scheduler.ErrNoJob) {
		return status.Job{}, nil
	}
	return job, err
}

// isLatest reports whether a job is a schedule's newest, and so is announced once it has been compared.
func (k *Keeper) isLatest(ctx context.Context, job string) (bool, error) {
	all, err := k.records.all(ctx)
	return slices.ContainsFunc(all, func(r record) bool { return r.Latest().Name == job }), err
}

// advance does all that is due for a schedule. The caller holds its slot.
func (k *Keeper) advance(ctx context.Context, name string) error {
	r, running, err := k.catchUp(ctx, name)
	if now := time.Now(); err != nil || now.Before(r.Next) {
		return err
	}
	// Of any number of ticks that were missed, this runs the first, and passes over the rest.
	tick := r.Next
	if err := r.scheduleAfter(time.Now()); err != nil {
		return err
	}
	if !running {
		return k.begin(ctx, r, tick, false)
	}
	r.skip(tick)
	k.opts.Log.Warn("skipped a tick of a schedule", "schedule", name, "tick", tick, "reason", r.Skipped.Reason)
	return k.save(ctx, r)
}

// catchUp reads a schedule afresh, finishes what its latest job needs, and says whether that is running.
func (k *Keeper) catchUp(ctx context.Context, name string) (r *record, running bool, err error) {
	r, err = k.records.load(ctx, name)
	if err == nil && r.Starting {
		err = k.start(ctx, r)
	}
	if err != nil {
		return nil, false, err
	}
	job, err := k.latestJob(ctx, r)
	if err == nil && r.unsettled(job) {
		err = k.settle(ctx, r, job)
	}
	return r, job.State == status.Running, err
}

// save writes a schedule, unless the term has run out meanwhile and another scheduler may have it.
func (k *Keeper) save(ctx context.Context, r *record) error {
	if _, err := k.latestJob(ctx, r); err != nil {
		return err
	}
	return k.records.save(ctx, r)
}

// inScratch calls work with a temporary folder.
func (o Options) inScratch(work func(dir string) error) error {
	dir, err := os.MkdirTemp(o.SpoolDir, "heed-schedule-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return work(dir)
}
