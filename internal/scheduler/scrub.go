package scheduler

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

const (
	scrubRest    = 50 * time.Millisecond // before each object
	scrubPerRead = 400                   // a large job is read again after so many times as long as that took
)

// A scrubber reads the finished jobs through, now and then. Nothing else reads them before their export, and a
// listing does not show an object that is cut or altered.
type scrubber struct {
	term  *term
	began time.Time
	due   map[*job]time.Time
}

func (t *term) keepScrubbing(ctx context.Context) {
	s := scrubber{term: t, began: t.now(), due: map[*job]time.Time{}}
	for pause := time.Duration(0); clock.Sleep(ctx, pause); pause = time.Minute {
		for _, f := range s.dueJobs() {
			s.scrub(ctx, f)
		}
	}
}

type finishedJob struct {
	job    *job
	record journal.Job
}

// dueJobs lists the smallest first. A job that finished in this term has only just been written, and waits its turn.
func (s *scrubber) dueJobs() (due []finishedJob) {
	s.term.look(func(now time.Time) {
		maps.DeleteFunc(s.due, func(j *job, _ time.Time) bool { return s.term.jobs[j.record.Name] != j })
		for _, j := range s.term.jobs {
			finished := j.record.Finished
			justWritten := finished.After(s.began) && now.Sub(finished) < checkEvery
			if !finished.IsZero() && j.live == nil && j.damage == nil && !justWritten && time.Now().After(s.due[j]) {
				due = append(due, finishedJob{j, j.record})
			}
		}
	})
	slices.SortFunc(due, func(a, b finishedJob) int { return cmp.Compare(a.record.Counts.Discovered, b.record.Counts.Discovered) })
	return due
}

func (s *scrubber) scrub(ctx context.Context, f finishedJob) {
	began := time.Now()
	err := s.term.verify(ctx, throttledReader{s.term.Store}, f.record.Name, f.job)
	s.due[f.job] = time.Now().Add(max(checkEvery, scrubPerRead*time.Since(began)))
	// No error is logged: damage shows in the job's state, and a store that is down in the saver.
	if errors.Is(err, ErrDamaged) {
		delete(s.due, f.job)
	}
}

// Verify reads a job's record through at once. If an object is missing, cut or altered, it marks the job
// as damaged and fails with ErrDamaged.
func (s *Scheduler) Verify(ctx context.Context, name string) error {
	return s.inTerm(ctx, func(ctx context.Context, t *term) error {
		var target *job
		err := t.administer(name, func(j *job) error {
			target = j
			return j.damaged()
		})
		if err != nil {
			return err
		}
		return t.verify(ctx, t.Store, name, target)
	})
}

// verify holds no lock while it reads, so the job can be deleted or retried meanwhile.
func (t *term) verify(ctx context.Context, from store.Reader, name string, target *job) error {
	found := journal.Verify(ctx, from, name)
	if !store.Damaged(found) {
		return found
	}
	return t.administer(name, func(j *job) error {
		if j != target { // another job has taken its name
			return nil
		}
		return t.contain(ctx, j, found)
	})
}

// A throttledReader leaves the store and the processor to the running jobs.
type throttledReader struct{ store.Reader }

func (r throttledReader) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if !clock.Sleep(ctx, scrubRest) {
		return nil, ctx.Err()
	}
	return r.Reader.Get(ctx, key)
}
