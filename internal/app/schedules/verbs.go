package schedules

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/internal/base/cron"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// jobsShown is how many of its jobs a schedule's status has.
const jobsShown = 20

// namePattern has no dot, which parts a schedule's name from the time in its jobs' names.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Check refuses a spec that could not be run.
func Check(spec status.ScheduleSpec) error {
	if !namePattern.MatchString(spec.Name) {
		return fmt.Errorf("%.80q is no name for a schedule: use up to 64 letters, digits, _ and -, with a letter or digit first", spec.Name)
	}
	if spec.Keep < 0 {
		return errors.New("keep must not be negative")
	}
	_, err := cron.Parse(spec.Cron, spec.TZ)
	if err == nil && spec.Shard != "" {
		_, err = input.ParseShard(spec.Shard)
	}
	if err == nil && spec.Rules != "" {
		_, err = config.ParseJob("the schedule's rules", []byte(spec.Rules))
	}
	return err
}

// Add creates a schedule. One that exists gets the new spec and list, and keeps its jobs and what it knows.
func (k *Keeper) Add(ctx context.Context, spec status.ScheduleSpec, rows iter.Seq2[journal.Task, error]) (_ status.Schedule, created bool, err error) {
	if err := Check(spec); err != nil {
		return status.Schedule{}, false, fmt.Errorf("%w: %w", scheduler.ErrInvalid, err)
	}
	list, count, err := pack(rows)
	if err != nil {
		return status.Schedule{}, false, fmt.Errorf("%w: %w", scheduler.ErrInvalid, err)
	}
	switch _, err := k.opts.Scheduler.Job(ctx, spec.Name); {
	case err == nil:
		return status.Schedule{}, false, fmt.Errorf("%w: there is a job named %s, so choose another name for the schedule", scheduler.ErrConflict, spec.Name)
	case !errors.Is(err, scheduler.ErrNoJob):
		return status.Schedule{}, false, err
	}
	defer k.hold(spec.Name)()
	r, err := k.records.load(ctx, spec.Name)
	created = errors.Is(err, scheduler.ErrNoSchedule)
	if created {
		r, err = &record{}, nil
	}
	if err == nil {
		err = k.define(ctx, r, spec, list, count)
	}
	if err != nil {
		return status.Schedule{}, false, err
	}
	return k.status(*r), created, nil
}

// hold waits for sole charge of a schedule.
func (k *Keeper) hold(name string) (release func()) {
	s := k.slot(name)
	s.busy.Lock()
	return s.busy.Unlock
}

// pack returns the object of a list.
func pack(rows iter.Seq2[journal.Task, error]) (object []byte, count int, err error) {
	var packed bytes.Buffer
	lines, err := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, 0, err
	}
	for row, err := range rows {
		if err != nil {
			return nil, 0, err
		}
		row.Mark = nil                          // the schedule has its own
		_, _ = lines.Write(row.AppendLine(nil)) // Close returns the first error
		count++
	}
	if count == 0 {
		return nil, 0, errors.New("a schedule needs a list with at least one URL")
	}
	err = lines.Close()
	return packed.Bytes(), count, err
}

func (k *Keeper) define(ctx context.Context, r *record, spec status.ScheduleSpec, list []byte, rows int) error {
	before, digest := *r, sha256.Sum256(list)
	r.ScheduleSpec, r.Rows, r.List = spec, rows, fmt.Sprintf("list-%x.jsonl.zst", digest[:8])
	if r.Cron != before.Cron || r.TZ != before.TZ { // or adding it again could lose a tick that is due
		if err := r.scheduleAfter(time.Now()); err != nil {
			return err
		}
	}
	if err := store.PutBytes(ctx, k.opts.Store, dataPrefix(r.Name)+r.List, list); err != nil {
		return err
	}
	if err := k.save(ctx, r); err != nil || before.List == "" || before.List == r.List {
		return err
	}
	return k.opts.Store.Delete(ctx, dataPrefix(r.Name)+before.List)
}

func (k *Keeper) status(r record) status.Schedule {
	s := r.Schedule
	s.Jobs = s.Jobs[max(len(s.Jobs)-jobsShown, 0):]
	s.Error, _ = k.failure(r.Name)
	if r.unreadable != nil {
		s.Error = r.unreadable.Error()
	}
	return s
}

// Schedules lists at most limit of those whose names come after one, in order. A limit of 0 is none.
func (k *Keeper) Schedules(ctx context.Context, after string, limit int) (page []status.Schedule, _ error) {
	all, err := k.records.all(ctx)
	for _, r := range all {
		if r.Name > after && (limit == 0 || len(page) < limit) {
			page = append(page, k.status(r))
		}
	}
	return page, err
}

// Schedule says how one stands.
func (k *Keeper) Schedule(ctx context.Context, name string) (status.Schedule, error) {
	all, err := k.records.all(ctx)
	if err != nil {
		return status.Schedule{}, err
	}
	for _, r := range all {
		if r.Name == name {
			return k.status(r), nil
		}
	}
	return status.Schedule{}, fmt.Errorf("%w: %.80s", scheduler.ErrNoSchedule, name)
}

// RunNow starts a schedule's next job, and leaves its ticks as they are. accept takes a fall in coverage as true.
func (k *Keeper) RunNow(ctx context.Context, name string, accept bool) (status.Job, error) {
	if _, err := k.Schedule(ctx, name); err != nil {
		return status.Job{}, err
	}
	defer k.hold(name)()
	r, running, err := k.catchUp(ctx, name)
	switch {
	case err != nil:
		return status.Job{}, err
	case running:
		return status.Job{}, fmt.Errorf("%w: job %s of this schedule is still running", scheduler.ErrConflict, r.Latest().Name)
	}
	if err := k.begin(ctx, r, time.Now().UTC().Truncate(time.Second), accept); err != nil {
		return status.Job{}, err
	}
	return k.opts.Scheduler.Job(ctx, r.Latest().Name)
}

// Remove deletes a schedule with its list and what it knows. Its jobs stay, and one that is running goes on.
func (k *Keeper) Remove(ctx context.Context, name string) error {
	if _, err := k.Schedule(ctx, name); err != nil {
		return err
	}
	defer k.hold(name)()
	_, err := k.records.load(ctx, name)
	if err != nil && !errors.Is(err, scheduler.ErrDamaged) {
		return err
	}
	k.noteOutcome(ctx, name, nil)
	return k.records.remove(ctx, name)
}
