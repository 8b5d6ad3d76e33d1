package journal

import (
	"context"
	"iter"
	"slices"
)

// A Cursor is how far a reader has got in a job's journal and input. It holds across appends, merges and
// takeovers. The zero value is the beginning.
type Cursor struct {
	batches map[string]int  // the last that was read, by writer
	parts   map[string]bool // by the digest of their rows
}

// Pass moves the cursor past what w and in have stored, for a reader who is their caller and so knows it
// all. Either may be nil.
func (c *Cursor) Pass(w *Writer, in *Input) {
	if w != nil {
		c.pass(w.written())
	}
	if in != nil {
		for _, rows := range in.given() {
			c.passPart(rows)
		}
	}
}

// Check fails with a *store.DamageError if a journal has lost what the cursor has passed.
func (c *Cursor) Check(r *Record) error { return r.Job.Extent.checkBatches(r.Job.Name, c.batches) }

func (c *Cursor) pass(writer string, last int) {
	if c.batches == nil {
		c.batches = map[string]int{}
	}
	c.batches[writer] = last
}

func (c *Cursor) passPart(rows string) {
	if c.parts == nil {
		c.parts = map[string]bool{}
	}
	c.parts[rows] = true
}

// unread returns the segments that hold batches past the cursor, each marked with those to skip.
func (c *Cursor) unread(segments []segment) (unread []segment) {
	for _, g := range segments {
		g.skip = c.batches[g.writerKey()]
		if g.skip < g.last {
			unread = append(unread, g)
		}
	}
	return unread
}

// Continues reports whether the snapshot starts with all that the cursor has passed, so that reading on gives
// the events in the order of reading afresh. A deposed writer's last batch can land behind a reader's back.
func (s *Snapshot) Continues(c *Cursor) bool {
	behind := false // some batch so far is unread
	for _, g := range s.segments {
		read := c.batches[g.writerKey()]
		if behind && read >= g.first {
			return false
		}
		behind = behind || read < g.last
	}
	return extentOf(nil, s.segments).checkBatches(s.job, c.batches) == nil
}

// Unread yields the events past the cursor, repeats included, a segment at a time, and moves the
// cursor past each segment that it yields. It loads no segment that is wholly read. An error ends it.
func (s *Snapshot) Unread(ctx context.Context, c *Cursor) iter.Seq2[[]Event, error] {
	return follow(ctx, func() []segment { return c.unread(s.segments) }, s.load, func(g segment) { c.pass(g.writerKey(), g.last) })
}

// Unread yields the list's rows past the cursor, a part at a time, and moves the cursor past each part that
// it yields. Each part is first given to prepare, which runs beside the caller. An error ends it.
func (l List) Unread(ctx context.Context, c *Cursor, prepare func([]Row)) iter.Seq2[[]Row, error] {
	unread := func() []part {
		return slices.DeleteFunc(slices.Clone(l.parts), func(p part) bool { return c.parts[p.rows] })
	}
	return follow(ctx, unread, func(ctx context.Context, p part) ([]Row, error) {
		rows, err := readPart(ctx, l.from, p, nil, decodeRow)
		prepare(rows)
		return rows, err
	}, func(p part) { c.passPart(p.rows) })
}

// follow yields all that load finds in each unread object at once, and first tells pass of the object.
func follow[O, T any](ctx context.Context, unread func() []O, load func(context.Context, O) ([]T, error), pass func(O)) iter.Seq2[[]T, error] {
	type loaded struct {
		object O
		items  []T
	}
	return func(yield func([]T, error) bool) {
		for l, err := range loadEach(ctx, unread(), func(ctx context.Context, object O) ([]loaded, error) {
			items, err := load(ctx, object)
			return []loaded{{object, items}}, err
		}) {
			if err == nil {
				pass(l.object)
			}
			if !yield(l.items, err) {
				return
			}
		}
	}
}
