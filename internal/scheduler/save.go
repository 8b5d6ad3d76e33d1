package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
)

const (
	// A fleet can save less often than a local run, since its Redis keeps the reports meanwhile.
	fleetSaveEvery = time.Second
	localSaveEvery = 100 * time.Millisecond
	saveTimeout    = 20 * time.Second
	// Where each request costs money, a few reports wait longer for more.
	remoteSaveEvery = 10 * time.Second
	fewReports      = 500
	// manyReports are saved at once, so that a delivery which follows the journal is never far behind.
	manyReports = 2000
	// markEvery is how often a job's record is told how far its journal goes. If a scheduler is killed and
	// segments newer than that are then lost, it looks as if they were never written, and their tasks are redone.
	markEvery = 30 * time.Second

	// mostUnwritten is how many events may wait for the store before work waits for them.
	mostUnwritten = 50_000
)

// A saver writes the planner's notes and events to the store, and finishes the jobs that are done.
// It counts the reports whose events are written, since only those may leave Redis.
type saver struct {
	*core
	store   store.Store
	remote  bool // see store.Remote
	log     *slog.Logger
	expired func() bool // another scheduler may lead by now
	// bound limits a write to a job's record to the lead, since the next leader would not see it. It is nil
	// in a local run, which has no next leader.
	bound func(context.Context) (context.Context, context.CancelFunc)
	hurry background.Signal // wakes run

	unsaved, saved atomic.Int64                // reports
	stall          atomic.Pointer[status.Wait] // set while the store fails

	writing slow.Mutex
	memory  *notes.Memory
	notes   []plan.Note // taken from the planner, and not saved yet
}

func (s *saver) run(ctx context.Context, local bool) {
	every := fleetSaveEvery
	if local {
		every = localSaveEvery
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for saved, marked := time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if s.remote && s.stall.Load() == nil && s.unsaved.Load() < fewReports && time.Since(saved) < remoteSaveEvery {
				continue
			}
		case <-s.hurry:
		}
		saved = time.Now()
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		err := s.save(call, false)
		if err == nil && time.Since(marked) > markEvery {
			marked, err = time.Now(), s.markExtents(call)
		}
		cancel()
		s.noteStall(err)
		if err != nil {
			clock.Sleep(ctx, every)
		}
	}
}

// heard counts reports that the planner has just taken in. The caller still holds the core's lock.
func (s *saver) heard(reports int) {
	unsaved := s.unsaved.Add(int64(reports))
	passedMany := unsaved >= manyReports && unsaved-int64(reports) < manyReports
	urgent := s.planner.Urgent() || s.congested() || passedMany
	for j := range s.live {
		urgent = urgent || j.done()
	}
	if urgent {
		s.hurry.Raise()
	}
}

// takeSaved counts the reports that Redis may drop, once.
func (s *saver) takeSaved() int { return int(s.saved.Swap(0)) }

// congested reports whether the store has failed or fallen behind, so that nobody may fetch. The
// caller holds the core's lock.
func (s *saver) congested() bool {
	unwritten := 0
	for j := range s.live {
		unwritten += j.live.Unwritten()
	}
	return s.stall.Load() != nil || unwritten > mostUnwritten
}

// noteStall stops all releases for as long as the store fails.
func (s *saver) noteStall(err error) {
	var stall *status.Wait
	if store.Full(err) {
		stall = &status.Wait{Code: status.StoreFull, Reason: err.Error()}
	} else if err != nil {
		stall = &status.Wait{Code: status.StoreDown, Reason: err.Error()}
	}
	before := s.stall.Swap(stall)
	if stall != nil && before == nil {
		s.log.Error("the store fails, so nothing is fetched", "error", err)
	} else if stall == nil && before != nil {
		s.log.Info("the store works again")
		s.nudge.Raise()
	}
}

// save writes all that the planner has decided so far, and then finishes the jobs that are done.
func (s *saver) save(ctx context.Context, closing bool) error {
	done, err := s.write(ctx, closing)
	for _, j := range done {
		if err == nil && !s.expired() && j.admin.TryLock() {
			err = s.finish(ctx, j)
			j.admin.Unlock()
		}
	}
	return err
}

// write returns the jobs that had nothing left to do as of what it wrote. What it fails to write it
// keeps for the next call.
func (s *saver) write(ctx context.Context, closing bool) (done []*job, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	var reports int64
	writers := map[*job]*journal.Writer{}
	s.look(func(now time.Time) {
		reports = s.unsaved.Load()
		s.notes = append(s.notes, s.planner.TakeNotes(now, closing)...)
		for j := range s.live {
			j.unsaved, writers[j] = append(j.unsaved, j.live.TakeEvents()...), j.writer
			j.unsavedPacks, j.pack = append(j.unsavedPacks, j.pack), bodies.Pack{}
			if j.done() {
				done = append(done, j)
			}
		}
	})
	// A pause is saved before the attempt that earned it, and even if the journal is failing.
	err = s.memory.Save(ctx, s.now(), s.notes)
	if err == nil {
		s.notes = nil
	}
	for j, writer := range writers {
		failure := j.writePacks(ctx, s.store, writer.Job())
		if failure == nil && len(j.unsaved) > 0 {
			failure = s.whileLeading(ctx, func(ctx context.Context) error { return writer.Append(ctx, j.unsaved) })
		}
		if failure != nil {
			err = errors.Join(err, failure)
		} else {
			j.unsaved = nil
		}
	}
	if err == nil {
		s.unsaved.Add(-reports)
		s.saved.Add(reports)
	}
	return done, err
}

func (s *saver) whileLeading(ctx context.Context, write func(context.Context) error) error {
	if s.bound == nil {
		return write(ctx)
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	err := ctx.Err()
	if err == nil {
		err = write(ctx)
	}
	if err != nil && s.expired() {
		return ErrNotLeading
	}
	return err
}

func (s *saver) updateJob(ctx context.Context, record journal.Job) error {
	return s.whileLeading(ctx, func(ctx context.Context) error { return journal.UpdateJob(ctx, s.store, record) })
}

// finish takes a job out of memory, if it is still done and wholly written. The caller holds admin.
func (s *saver) finish(ctx context.Context, j *job) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	record, done := j.record, false
	s.look(func(now time.Time) {
		done = !j.deleted && j.done() && j.live.Unwritten()+len(j.unsaved) == 0
		if done && (record.Finished.IsZero() || record.Counts != j.live.Counts()) {
			record.Finished, record.Counts, record.Attempts = now, j.live.Counts(), j.live.Attempts()
			record.Warnings = new(j.live.Warnings(true))
		}
	})
	if !done {
		return nil
	}
	record.Extent = j.extent()
	if err := s.updateJob(ctx, record); err != nil {
		return err
	}
	s.with(func(time.Time) {
		s.unload(j)
		j.record = record
	})
	s.log.Info("job finished", "job", record.Name, "completed", record.Counts.Completed, "failed", record.Counts.Failed)
	return nil
}

// markExtents saves the record of each live job whose journal has grown.
func (s *saver) markExtents(ctx context.Context) (err error) {
	var jobs []*job
	s.look(func(time.Time) { jobs = slices.Collect(maps.Keys(s.live)) })
	for _, j := range jobs {
		if err == nil && j.admin.TryLock() {
			err = s.markExtent(ctx, j)
			j.admin.Unlock()
		}
	}
	return err
}

// markExtent does so for one job. The caller holds admin.
func (s *saver) markExtent(ctx context.Context, j *job) error {
	record := j.record
	record.Extent = j.extent()
	if j.live == nil || record == j.record || s.expired() {
		return nil
	}
	if err := s.updateJob(ctx, record); err != nil {
		return err
	}
	s.look(func(time.Time) { j.record = record })
	return nil
}

// discard takes a job out of memory, with whatever of it is not written yet. The caller holds admin.
func (s *saver) discard(j *job) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.with(func(time.Time) { s.unload(j) })
	j.unsaved, j.unsavedPacks = nil, nil
}
