package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
)

// rowsAtOnce bounds how long the planner's lock is held for a list.
const rowsAtOnce = 2000

// inherited lists the tickets of the term before that will yet be reported, oldest first.
func inherited(lease *ledger.Term) (tokens []ticket.Token) {
	for i := range lease.Reported {
		tokens = append(tokens, lease.Reported[i].Token)
	}
	return append(tokens, lease.Running...)
}

// replayAll gives a new core the record of every job, and its planner those that are unfinished.
func replayAll(ctx context.Context, c *core, from store.Store, tickets []ticket.Token) error {
	names, err := journal.Names(ctx, from)
	if err != nil {
		return err
	}
	for _, name := range names {
		record, err := journal.LoadJob(ctx, from, name)
		c.jobs[name] = &job{record: record}
		if err == nil && (record.Finished.IsZero() || record.Receiving) {
			err = replay(ctx, c, from, c.jobs[name], tickets)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replay brings a job from the store into the planner: first its journal, which says what has ended,
// and then the rows that are still open.
func replay(ctx context.Context, c *core, from store.Store, j *job, tickets []ticket.Token) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("replay job %s: %w", j.record.Name, err)
		}
	}()
	rules, err := parseRules(j.record.Rules)
	if err != nil {
		return err
	}
	writer, err := journal.NewWriter(ctx, from, j.record.Name)
	if err != nil {
		return err
	}
	r := &replayer{core: c, from: from}
	c.look(func(time.Time) { r.config = c.planner.Config })
	if err := r.readJournal(ctx, j.record, tickets); err != nil {
		return err
	}

	c.look(func(now time.Time) {
		j.live, j.writer, c.live[j] = r.Job, writer, struct{}{}
		c.govern(now, j, rules)
	})
	err = r.restore(ctx, j.record.Name)
	if err != nil {
		c.with(func(time.Time) { c.unload(j) })
	}
	return err
}

// A replayer is the state of one replay.
type replayer struct {
	*plan.Replay
	core     *core
	from     store.Reader
	config   *config.Config
	snapshot *journal.Snapshot
	crawled  bool
	pending  []journal.RawRow
	tasks    []journal.Task // room to decode them in
}

func (r *replayer) readJournal(ctx context.Context, record journal.Job, tickets []ticket.Token) (err error) {
	r.snapshot, err = journal.TakeSnapshot(ctx, r.from, record.Name)
	if err != nil {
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
	input, _, err := journal.ReadInput(ctx, r.from, name)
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
	r.pending = append(r.pending, row)
	if len(r.pending) < rowsAtOnce {
		return nil
	}
	return r.flush()
}

// flush decodes only the rows that are open, and does so outside the planner's lock.
func (r *replayer) flush() (err error) {
	var open [][]byte
	r.core.look(func(time.Time) {
		for _, row := range r.pending {
			if r.Open(row.ID) {
				open = append(open, row.Raw)
			}
		}
	})
	r.pending = r.pending[:0]
	r.tasks = slices.Grow(r.tasks[:0], len(open))[:len(open)]
	for i, raw := range open {
		r.tasks[i], err = journal.DecodeTask(raw)
		if err != nil {
			return err
		}
	}
	rows, _ := plan.NewRows(r.config, r.tasks)
	r.core.with(func(now time.Time) { err = r.core.planner.Restore(now, r.Replay, rows) })
	return err
}
