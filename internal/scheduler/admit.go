package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// rowsAtOnce bounds how long the planner's lock is held for a list.
const rowsAtOnce = 2000

// Add durably adds parts to one of a job's lists, and fills in their rows. Adding the same
// parts again changes nothing.
func (s *Scheduler) Add(ctx context.Context, name, list string, parts ...[]journal.Task) error {
	return s.administer(ctx, name, func(ctx context.Context, t *term, j *job) (err error) {
		switch {
		case j.damage != nil:
			return j.damaged()
		case j.record.Cancelled:
			return fmt.Errorf("%w: job %s was cancelled", ErrConflict, name)
		case !j.record.Receiving:
			err = t.activate(ctx, j, func(record *journal.Job) { record.Finished = time.Time{} })
		}
		if err == nil && j.input == nil {
			j.input, err = journal.OpenInput(ctx, t.Store, name)
		}
		if err == nil {
			err = storeError(t.add(ctx, j, list, parts))
		}
		if err != nil {
			return t.contain(ctx, j, err)
		}
		return storeError(t.saver.markExtent(ctx, j)) // so that a loss of these parts would show
	})
}

// add takes each part through three steps, which work side by side: it is prepared, then stored,
// then admitted. The caller holds admin.
func (t *term) add(ctx context.Context, j *job, list string, parts [][]journal.Task) error {
	var c *config.Config
	var rules *config.JobRules
	t.look(func(time.Time) { c, rules = t.planner.Config, j.live.Rules() })
	prepared, stored := make(chan preparedPart, len(parts)), make(chan []plan.Row, len(parts))
	var steps sync.WaitGroup
	steps.Go(func() {
		defer close(prepared)
		for _, part := range parts {
			prepared <- prepare(c, rules, part)
		}
	})
	var unstored error
	steps.Go(func() {
		defer close(stored)
		rows := 0 // of this call, none of which may have reached the spool yet
		for part := range prepared {
			rows += len(part.rows)
			unstored = t.checkSpool(j, part, rows)
			if unstored == nil {
				_, unstored = j.input.Add(ctx, list, part.lines)
			}
			if unstored != nil {
				return
			}
			stored <- part.rows
		}
	})
	unadmitted := t.admit(j, c, stored)
	steps.Wait()
	return errors.Join(unstored, unadmitted)
}

// checkSpool refuses a new part if so many rows would fill a fleet's spool. Once it was stored, no term could
// start without room for it, and so every job would stop.
func (t *term) checkSpool(j *job, part preparedPart, rows int) error {
	if t.Local { // it has no other job to protect, and stops with the cause if the disk fills
		return nil
	}
	err := t.follower.disk.CheckRoom(rows)
	if err == nil || j.input.Has(part.lines) {
		return nil
	}
	return fmt.Errorf("%w: %w. Submit the list again when there is room, or end the job with `heed cancel %s`", ErrFull, err, j.record.Name)
}

type preparedPart struct {
	rows  []plan.Row
	lines []byte
}

// prepare keeps only what a list can say. A task's id, source and place in a crawl are not the
// caller's to choose. A line that is no task keeps its id, which only its reader can make.
func prepare(c *config.Config, rules *config.JobRules, part []journal.Task) preparedPart {
	marker := content.NewMarker(c, rules)
	hasKinds := c.AnyRules((*config.Rules).HasKinds) || rules.AnyRules((*config.Rules).HasKinds)
	if marker.Needed() {
		part = slices.Clone(part) // the caller may add the rows again, and needs them as they were listed
	}
	for i := range part {
		task := &part[i]
		task.Source, task.Parent, task.Trail = "", tasks.ID{}, journal.Trail{}
		if task.Problem == "" {
			marker.Apply(task)
			task.ID = content.ListedID(c, rules, task.Task)
		}
		if hasKinds {
			task.Trail.Kind = content.KindOf(c, rules, task)
		}
	}
	rows, lines := plan.NewRows(c, part)
	return preparedPart{rows, lines}
}

// admit gives the planner rows that are in the store, and were made under c. If it cannot take them all, only a replay can
// bring the two back into step.
func (t *term) admit(j *job, c *config.Config, stored <-chan []plan.Row) (err error) {
	for rows := range stored {
		for some := range slices.Chunk(rows, rowsAtOnce) {
			t.with(func(now time.Time) {
				if current := t.planner.Config; current != c && !current.SameSources(c) {
					plan.Refile(current, some)
				}
				err = t.planner.Admit(now, j.live, some)
			})
			if err != nil {
				t.end(err)
				return err
			}
		}
	}
	return nil
}
