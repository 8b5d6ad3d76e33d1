package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
)

const (
	// A fleet can save less often than a local run, since its Redis keeps the reports meanwhile.
	fleetSaveEvery = time.Second
	localSaveEvery = 100 * time.Millisecond
	saveTimeout    = 20 * time.Second

	tidyEvery = time.Minute
)

func (t *term) keepSaving(ctx context.Context) {
	every := fleetSaveEvery
	if t.Local {
		every = localSaveEvery
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-t.hurry:
		}
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		err := t.save(call, false)
		cancel()
		if t.noteStall(err); err != nil {
			clock.Sleep(ctx, every)
		}
	}
}

// noteStall stops all releases for as long as the store fails.
func (t *term) noteStall(err error) {
	var stall *status.Wait
	if store.Full(err) {
		stall = &status.Wait{Code: status.StoreFull, Reason: err.Error()}
	} else if err != nil {
		stall = &status.Wait{Code: status.StoreDown, Reason: err.Error()}
	}
	t.look(func(time.Time) {
		switch {
		case stall != nil && t.stall == nil:
			t.Log.Error("the store fails, so nothing is fetched", "error", err)
		case stall == nil && t.stall != nil:
			t.Log.Info("the store works again")
			signal(t.nudge)
		}
		t.stall = stall
	})
}

// save writes all that the planner has decided so far, and then finishes the jobs that are done.
func (t *term) save(ctx context.Context, closing bool) error {
	done, err := t.write(ctx, closing)
	for _, j := range done {
		if err == nil && !t.fenced() && j.admin.TryLock() {
			err = t.finish(ctx, j)
			j.admin.Unlock()
		}
	}
	return err
}

// write returns the jobs that had nothing left to do as of what it wrote. What it fails to write it
// keeps for the next call.
func (t *term) write(ctx context.Context, closing bool) (done []*job, err error) {
	t.saving.Lock()
	defer t.saving.Unlock()
	var (
		heard   int
		at      time.Time
		writers = map[*job]*journal.Writer{}
	)
	t.look(func(now time.Time) {
		heard, at = t.heard, now
		t.notes = append(t.notes, t.planner.TakeNotes(now, closing)...)
		for j := range t.live {
			j.unsaved, writers[j] = append(j.unsaved, j.live.TakeEvents()...), j.writer
			if j.done() {
				done = append(done, j)
			}
		}
	})
	// A pause is saved before the attempt that earned it, and even if the journal is failing.
	if err = t.memory.Save(ctx, at, t.notes); err == nil {
		t.notes = nil
	}
	for j, writer := range writers {
		if failure := writer.Append(ctx, j.unsaved); failure != nil {
			err = errors.Join(err, failure)
		} else {
			j.unsaved = nil
		}
	}
	if err == nil {
		t.look(func(time.Time) { t.heard, t.saved = t.heard-heard, t.saved+heard })
	}
	return done, err
}

// finish takes a job out of memory, if it is still done and wholly written. The caller holds admin.
func (t *term) finish(ctx context.Context, j *job) error {
	t.saving.Lock()
	defer t.saving.Unlock()
	record, done := j.record, false
	t.look(func(now time.Time) {
		if done = !j.deleted && j.done() && j.live.Unwritten()+len(j.unsaved) == 0; !done {
			return
		}
		if record.Finished.IsZero() || record.Counts != j.live.Counts() {
			record.Finished, record.Counts, record.Attempts = now, j.live.Counts(), j.live.Attempts()
		}
	})
	if !done {
		return nil
	}
	if err := journal.SaveJob(ctx, t.Store, record); err != nil {
		return err
	}
	t.with(func(time.Time) {
		t.unload(j)
		j.record = record
	})
	t.Log.Info("job finished", "job", record.Name, "completed", record.Counts.Completed, "failed", record.Counts.Failed)
	return nil
}

// keepTidy deletes the queues of a fleet's workers that have gone, and its finished jobs once their
// retention is over.
func (t *term) keepTidy(ctx context.Context) {
	for !t.Local && ctx.Err() == nil {
		if err := t.sender.Tidy(ctx, t.Ledger.Holders); err != nil && ctx.Err() == nil {
			t.Log.Warn("the queues of workers that have gone stay in Redis for now", "error", err)
		}
		var expired []string
		var retention time.Duration
		over := func(j *job) bool {
			return retention > 0 && j.live == nil && t.Ledger.Now().Sub(j.record.Finished) > retention
		}
		t.look(func(time.Time) {
			retention = t.planner.Config.Retention
			for name, j := range t.jobs {
				if over(j) && !j.record.Finished.IsZero() {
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
