package journal

import (
	"context"
	"iter"
)

// A Cursor is how far a reader has got in a journal. It holds across appends, merges and
// takeovers. The zero value is the beginning.
type Cursor struct {
	read map[string]int // the last batch, by writer
}

// Unread yields the events past the cursor, repeats included, a segment at a time, and moves the
// cursor past each segment that it yields. It loads no segment that is wholly read. An error ends it.
func (s *Snapshot) Unread(ctx context.Context, c *Cursor) iter.Seq2[[]Event, error] {
	type rest struct {
		segment
		from   int
		events []Event
	}
	return func(yield func([]Event, error) bool) {
		if c.read == nil {
			c.read = map[string]int{}
		}
		var unread []rest
		for _, g := range s.segments {
			if last := c.read[g.writer]; last < g.last {
				unread = append(unread, rest{segment: g, from: max(g.first, last+1)})
			}
		}
		for r, err := range loadEach(ctx, unread, func(ctx context.Context, r rest) (_ []rest, err error) {
			r.events, err = s.loadFrom(ctx, r.segment, r.from)
			return []rest{r}, err
		}) {
			if err == nil {
				c.read[r.writer] = r.last
			}
			if !yield(r.events, err) {
				return
			}
		}
	}
}
