package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

const (
	lookEvery      = 5 * time.Second // for the jobs whose check is due
	checkEvery     = time.Hour       // a sound job's objects are listed this often
	leastRecheck   = time.Minute     // a damaged job is read again no sooner, in case it has been restored
	recheckPerRead = 20              // nor so often that reading it takes more than a twentieth of the time
)

// keepChecking finds the jobs that have lost an object, and takes up again those that have it back. Its first
// round covers the finished jobs, which the term began without reading.
func (t *term) keepChecking(ctx context.Context) {
	var searched time.Time
	for pause := time.Duration(0); clock.Sleep(ctx, pause); pause = lookEvery {
		if time.Since(searched) > checkEvery {
			searched = time.Now()
			t.findStrays(ctx)
		}
		var names []string
		t.look(func(time.Time) { names = slices.Sorted(maps.Keys(t.jobs)) })
		for _, name := range names {
			// A store that is down shows in the saver, and a damaged job in its state.
			_ = t.administer(name, func(j *job) error {
				if time.Now().Before(j.checkAt) {
					return nil
				}
				return t.check(ctx, j)
			})
		}
	}
}

// check fails with ErrDamaged if a job's record lacks an object. The caller holds admin.
func (t *term) check(ctx context.Context, j *job) error {
	if j.damage != nil {
		return t.restore(ctx, j)
	}
	j.checkAt = time.Now().Add(checkEvery)
	record, err := journal.LoadListed(ctx, t.Store, j.record.Name)
	if err == nil && j.live != nil {
		record.Extent = j.extent()
	}
	if err == nil {
		_, err = record.Open(ctx, t.Store)
	}
	return t.contain(ctx, j, err)
}

// restore reads a damaged job afresh, and takes it up if it is sound by now. The caller holds admin.
func (t *term) restore(ctx context.Context, j *job) error {
	began := time.Now()
	record, err := journal.LoadListed(ctx, t.Store, j.record.Name)
	if err == nil && record.Nonce == j.record.Nonce {
		record.Extent = record.Extent.Union(j.record.Extent)
	}
	if err == nil {
		err = journal.Verify(ctx, t.Store, record.Name) // loading passes over the packs, and whatever a checkpoint covers
	}
	if err == nil {
		t.look(func(time.Time) { j.record = record })
		err = t.load(ctx, j) // the saver unloads it again if it has finished
	}
	if err == nil {
		t.look(func(time.Time) { j.damage = nil })
		t.Log.Info("a damaged job is sound again", "job", record.Name)
	}
	err = t.contain(ctx, j, err)
	j.checkAt = time.Now().Add(max(leastRecheck, recheckPerRead*time.Since(began)))
	return err
}

// contain takes the error of reading a job's record. If that is damage it sets the job aside, so that the
// others go on. The caller holds admin.
func (t *term) contain(ctx context.Context, j *job, err error) error {
	if !store.Damaged(err) {
		return err
	}
	if j.damage == nil {
		t.logDamage(j, err)
	}
	t.look(func(time.Time) { j.damage = err })
	writer, input := j.writer, j.input
	t.saver.discard(j)
	if writer != nil {
		t.keepExtent(ctx, j, j.record.Extent.With(writer, input))
	}
	j.checkAt = time.Now().Add(leastRecheck)
	return j.damaged()
}

// keepExtent notes how far a damaged job had come, so that it does not go on without its newest objects. The
// stored record may be what is lost, and is then left for the operator. The caller holds admin.
func (t *term) keepExtent(ctx context.Context, j *job, extent *journal.Extent) {
	t.look(func(time.Time) { j.record.Extent = extent })
	if stored, err := journal.LoadListed(ctx, t.Store, j.record.Name); err == nil {
		stored.Extent = extent
		_ = t.saver.updateJob(ctx, stored) // failing that, only this term knows
	}
}

func (t *term) logDamage(j *job, err error) {
	if t.Local {
		return // the run repairs itself, and says so
	}
	t.Log.Error("a job is damaged, and has stopped: restore its objects, or delete it", "job", j.record.Name, "error", err)
}

// damaged is the error for a call that needs a sound job, or is nil.
func (j *job) damaged() error {
	if j.damage == nil {
		return nil
	}
	return fmt.Errorf("job %s is %w: %w. Restore that object from a backup, or delete the job", j.record.Name, ErrDamaged, j.damage)
}
