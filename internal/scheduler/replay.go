package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
)

// rowsAtOnce bounds how long the planner's lock is held for a list.
const rowsAtOnce = 2000

// inherited lists the tickets of the term before that will yet be reported, oldest first.
func (t *term) inherited() []ticket.Token {
	var tokens []ticket.Token
	for i := range t.lease.Reported {
		tokens = append(tokens, t.lease.Reported[i].Token)
	}
	return append(tokens, t.lease.Running...)
}

// replay brings a job from the store into the planner.
func (t *term) replay(ctx context.Context, j *job, tickets []ticket.Token) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("replay job %s: %w", j.record.Name, err)
		}
	}()
	rules, err := parseRules(j.record.Rules)
	if err != nil {
		return err
	}
	writer, err := journal.NewWriter(ctx, t.Store, j.record.Name)
	if err != nil {
		return err
	}
	r := &replayer{term: t}
	t.look(func(time.Time) { r.config = t.planner.Config })
	if err := r.readJournal(ctx, j.record, tickets); err != nil {
		return err
	}

	t.look(func(now time.Time) {
		j.live, j.writer, t.live[j] = r.Job, writer, struct{}{}
		t.govern(now, j, rules)
	})
	if err = r.restore(ctx, j.record.Name); err != nil {
		t.with(func(time.Time) { t.unload(j) })
	}
	return err
}

type replayer struct {
	*plan.Replay
	term     *term
	config   *config.Config
	snapshot *journal.Snapshot
	crawled  bool
	pending  []journal.RawRow
	tasks    []journal.Task // room to decode them in
}

func (r *replayer) readJournal(ctx context.Context, record journal.Job, tickets []ticket.Token) (err error) {
	if r.snapshot, err = journal.TakeSnapshot(ctx, r.term.Store, record.Name); err != nil {
		return err
	}
	rounds, err := r.snapshot.Rounds(ctx)
	if err != nil {
		return err
	}
	r.Replay = plan.NewReplay(r.config, record, rounds, tickets)
	for e, err := range r.snapshot.Events(ctx) {
		if err != nil {
			return err
		}
		r.Event(e)
		r.crawled = r.crawled || e.Found != nil
	}
	return nil
}

// restore gives the planner the tasks that are still open: those listed, and then those found.
func (r *replayer) restore(ctx context.Context, name string) error {
	input, _, err := journal.ReadInput(ctx, r.term.Store, name)
	if err != nil {
		return err
	}
	for row, err := range input.Rows(ctx) {
		if err == nil {
			err = r.add(row)
		}
		if err != nil {
			return err
		}
	}
	if r.crawled {
		for e, err := range r.snapshot.Events(ctx) {
			if err == nil && e.Found != nil {
				err = r.add(journal.RawRow{ID: e.Found.ID, Raw: e.Found.Encode()})
			}
			if err != nil {
				return err
			}
		}
	}
	return r.flush()
}

func (r *replayer) add(row journal.RawRow) error {
	if r.pending = append(r.pending, row); len(r.pending) < rowsAtOnce {
		return nil
	}
	return r.flush()
}

// flush decodes only the rows that are open, and does so outside the planner's lock.
func (r *replayer) flush() (err error) {
	var open [][]byte
	r.term.look(func(time.Time) {
		for _, row := range r.pending {
			if r.Open(row.ID) {
				open = append(open, row.Raw)
			}
		}
	})
	r.pending = r.pending[:0]
	r.tasks = slices.Grow(r.tasks[:0], len(open))[:len(open)]
	for i, raw := range open {
		if r.tasks[i], err = journal.DecodeTask(raw); err != nil {
			return err
		}
	}
	rows, _ := plan.NewRows(r.config, r.tasks)
	r.term.with(func(now time.Time) { err = r.term.planner.Restore(now, r.Replay, rows) })
	return err
}
