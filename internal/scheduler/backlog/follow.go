package backlog

import (
	"cmp"
	"context"

	"github.com/heed/heed/internal/record/journal"
)

// Follow takes in all of a job's record that the backlog has not had yet, and counts the rows and steps. If it
// fails, a later call goes on from there. listed, unless nil, is told the host of each row of the input.
func (b *Backlog) Follow(ctx context.Context, r *journal.Record, listed func(host string)) (read int, err error) {
	if err := b.cursor.Check(r); err != nil {
		return 0, err
	}
	for rows, err := range r.Input.Unread(ctx, &b.cursor, b.fileRows) {
		for i := range rows {
			b.Add(&rows[i].Task, rows[i].Raw)
			if listed != nil && rows[i].Problem == "" {
				listed(File(b.config, &rows[i].Task))
			}
		}
		read += len(rows)
		if err := cmp.Or(err, b.Err(), ctx.Err()); err != nil {
			return read, err
		}
	}
	for steps, err := range r.Journal.Steps(ctx, &b.cursor) {
		for _, s := range steps {
			b.Apply(s)
		}
		read += len(steps)
		if err := cmp.Or(err, b.Err(), ctx.Err()); err != nil {
			return read, err
		}
	}
	return read, r.Job.CheckCounts(b.counts)
}

// fileRows brings stored rows up to date with the config, which may not be the one that they were admitted under.
func (b *Backlog) fileRows(rows []journal.Row) {
	for i := range rows {
		row := &rows[i]
		source, problem := row.Source, row.Problem
		File(b.config, &row.Task)
		if row.Source != source || row.Problem != problem {
			row.Raw = row.Encode()
		}
	}
}

// Wrote tells the backlog that it has had, through Add and Apply, all that w and in have stored. Either may be nil.
func (b *Backlog) Wrote(w *journal.Writer, in *journal.Input) { b.cursor.Pass(w, in) }

// Missed reports whether a deposed leader's batch has landed before one that the backlog has. A task's first
// ending is the one that counts, so the backlog must then be built afresh. A loss is for Follow to report.
func (b *Backlog) Missed(r *journal.Record) bool {
	return b.cursor.Check(r) == nil && !r.Journal.Continues(&b.cursor)
}
