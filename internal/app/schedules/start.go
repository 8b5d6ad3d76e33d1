package schedules

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

const (
	timeInName = "2006-01-02T150405Z"
	rowsAtOnce = 10_000
)

// begin names the job of a tick, durably, and then starts it.
func (k *Keeper) begin(ctx context.Context, r *record, tick time.Time, accept bool) error {
	if last := r.Latest().Tick; !tick.After(last) { // as when it is run by hand in the second of a tick
		tick = last.Add(time.Second)
	}
	r.Jobs = append(r.Jobs, status.ScheduledJob{Name: r.Name + "." + tick.Format(timeInName), Tick: tick})
	r.Starting, r.Accept = true, accept
	if err := k.save(ctx, r); err != nil {
		return err
	}
	return k.start(ctx, r)
}

// start gives the latest job all that it needs. Each step is safe to repeat.
func (k *Keeper) start(ctx context.Context, r *record) error {
	job := r.Latest().Name
	switch err := k.fill(ctx, r, scheduler.Spec{Name: job, Schedule: r.Name, Rules: r.Rules}); {
	case errors.Is(err, scheduler.ErrConflict): // an operator has cancelled it meanwhile
	case err != nil:
		return fmt.Errorf("start job %s: %w", job, err)
	}
	k.opts.Log.Info("started a schedule's job", "schedule", r.Name, "job", job)
	r.Starting = false
	return k.save(ctx, r)
}

func (k *Keeper) fill(ctx context.Context, r *record, spec scheduler.Spec) error {
	if _, _, err := k.opts.Scheduler.Open(ctx, spec); err != nil {
		return err
	}
	marks, err := k.giveBaseline(ctx, r, spec.Name)
	if err != nil {
		return err
	}
	if len(r.Jobs) > 1 {
		if err := k.giveEarlierPages(ctx, spec, r.Jobs[len(r.Jobs)-2].Name); err != nil && ctx.Err() == nil {
			k.opts.Log.Warn("a schedule's job fetches every page in full, as those of the job before cannot be read", "job", spec.Name, "error", err)
		}
	}
	if err := k.feed(ctx, r, spec.Name, marks); err != nil {
		return err
	}
	return k.opts.Scheduler.Seal(ctx, spec.Name)
}

// giveBaseline copies the schedule's memory files to a job, and returns their watermarks.
func (k *Keeper) giveBaseline(ctx context.Context, r *record, job string) (marks changes.Marks, err error) {
	err = k.opts.inScratch(func(dir string) error {
		baseline, memory := delivery.BaselineOf(dir), dataPrefix(r.Name)+cmp.Or(r.Memory, "none")+"/"
		if err := baseline.Fetch(ctx, k.opts.Store, memory); err != nil {
			return err
		}
		if r.Memory != "" && baseline.IsFirst() { // or every record would be new
			return fmt.Errorf("%s%s is missing: restore it, or remove the schedule and add it again", memory, delivery.KnownFile)
		}
		if r.Accept {
			if err := baseline.Accept(); err != nil {
				return err
			}
		}
		marks, err = baseline.Marks()
		return cmp.Or(err, baseline.Send(delivery.PutUnder(ctx, k.opts.Store, delivery.BaselinePrefix(job))))
	})
	return marks, err
}

// giveEarlierPages lets a job ask conditionally, as if it had been submitted with --since and an export of the job before.
func (k *Keeper) giveEarlierPages(ctx context.Context, spec scheduler.Spec, before string) error {
	switch _, err := k.opts.Scheduler.Job(ctx, before); {
	case errors.Is(err, scheduler.ErrNoJob):
		return nil
	case err != nil:
		return err
	}
	if worthIt, err := previous.AnyReusable(delivery.Results(ctx, k.opts.Store, before, delivery.Options{})); !worthIt {
		return err
	}
	return k.opts.inScratch(func(dir string) error {
		if _, err := delivery.Write(ctx, dir, k.opts.Store, before, delivery.Options{Uncompared: true}); err != nil {
			return err
		}
		earlier, err := previous.Open(dir)
		if err != nil {
			return err
		}
		spec.Since = earlier.Name()
		_, err = earlier.Publish(ctx, previous.Target{Remote: true, Put: func(object string, data []byte) error {
			return store.PutBytes(ctx, k.opts.Store, previous.Key(spec.Name, spec.Since, object), data)
		}})
		if err == nil {
			_, _, err = k.opts.Scheduler.Open(ctx, spec)
		}
		return err
	})
}

// feed adds the schedule's list to a job, always in the same parts, so that a repeat adds nothing.
func (k *Keeper) feed(ctx context.Context, r *record, job string, marks changes.Marks) error {
	shard, _ := input.ParseShard(r.Shard) // Check has read it. With none, this is the whole list
	var part []journal.Task
	add := func() error {
		rows := shard.Filter(k.opts.Scheduler.Config(), part)
		part = nil
		marks.Attach(rows)
		return k.opts.Scheduler.Add(ctx, job, r.List, rows)
	}
	key := dataPrefix(r.Name) + r.List
	object, err := k.opts.Store.Get(ctx, key)
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }()
	unpacked, err := zstd.NewReader(object, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	lines := bufio.NewScanner(unpacked)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		row, err := journal.DecodeTask(lines.Bytes())
		if err != nil {
			return fmt.Errorf("read %s: %w", key, err)
		}
		part = append(part, row)
		if len(part) < rowsAtOnce {
			continue
		}
		if err := add(); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	return add()
}
