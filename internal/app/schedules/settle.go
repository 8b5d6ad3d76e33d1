package schedules

import (
	"context"
	"errors"
	"fmt"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// settle compares the latest job, which has ended, announces it, and keeps its memory files for the next.
// The record is saved last, so all of it is done again after a crash.
func (k *Keeper) settle(ctx context.Context, r *record, job status.Job) error {
	memory := fmt.Sprintf("memory-%s-%d", job.Name, job.Finished.UnixMicro())
	var summary delivery.Summary
	err := k.opts.inScratch(func(dir string) (err error) {
		summary, err = delivery.Summarize(ctx, dir, k.opts.Store, job.Name)
		if err != nil {
			return err
		}
		return delivery.Upload(dir, delivery.PutUnder(ctx, k.opts.Store, dataPrefix(r.Name)+memory+"/"))
	})
	switch {
	case store.Damaged(err): // the next job is compared with the one before this
		k.opts.Log.Error("a schedule's job is damaged, and is passed over", "schedule", r.Name, "job", job.Name, "error", err)
	case err != nil:
		return fmt.Errorf("compare job %s: %w", job.Name, err)
	default:
		if err := k.announcer.announce(ctx, job, summary, true); err != nil {
			return err
		}
	}
	latest, older := &r.Jobs[len(r.Jobs)-1], r.Memory
	latest.Finished, latest.RecordChanges, latest.Warnings = job.Finished, summary.RecordChanges, summary.Warnings
	if summary.RecordChanges != nil { // one that was cancelled before it had its baseline knows nothing
		r.Memory = memory
	}
	k.prune(ctx, r)
	if err := k.save(ctx, r); err != nil || older == "" || older == r.Memory {
		return err
	}
	return k.opts.Store.DeleteAll(ctx, dataPrefix(r.Name)+older+"/")
}

// prune deletes the jobs past those to keep. One that cannot be deleted now stays listed, for the next time.
func (k *Keeper) prune(ctx context.Context, r *record) {
	if r.Keep == 0 {
		r.Jobs = r.Jobs[max(len(r.Jobs)-jobsShown, 0):]
	}
	for r.Keep > 0 && len(r.Jobs) > r.Keep {
		oldest := r.Jobs[0].Name
		if err := k.opts.Scheduler.Delete(ctx, oldest); err != nil && !errors.Is(err, scheduler.ErrNoJob) {
			k.opts.Log.Warn("an old job of a schedule could not be deleted", "schedule", r.Name, "job", oldest, "error", err)
			return
		}
		r.Jobs = r.Jobs[1:]
	}
}
