// Package intake carries the rows of lists to a scheduler: in batches, as they are read, and less
// those of other shards.
package intake

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"

	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/scheduler"
)

// A batch is full at either of these. They depend on the rows alone, so a list that is given again
// falls into the same batches and is stored once.
const (
	batchRows  = 16384
	batchBytes = 4 << 20
)

// A Batch is some rows of a list.
type Batch struct {
	// List names one reading of the input. A row is a duplicate only of a row in the same List,
	// so a list that is edited and given again has another name.
	List  string
	Shard Shard
	Rows  []journal.Task
}

// NewList returns a name for Batch.List.
func NewList() string { return rand.Text() }

// Add gives a job the rows of a batch that fall to its shard.
func Add(ctx context.Context, s *scheduler.Scheduler, job string, b Batch) error {
	rows := b.Shard.Filter(s.Config(), b.Rows)
	if len(rows) == 0 {
		return nil
	}
	return s.Add(ctx, job, b.List, rows)
}

// Split yields rows in pieces the size of a batch. An error ends it.
func Split(rows iter.Seq2[journal.Task, error]) iter.Seq2[[]journal.Task, error] {
	return func(yield func([]journal.Task, error) bool) {
		var p pile
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if p.add(row); p.full() && !yield(p.take(), nil) {
				return
			}
		}
		if len(p.rows) > 0 {
			yield(p.take(), nil)
		}
	}
}

// A pile is a batch in the making.
type pile struct {
	rows  []journal.Task
	bytes int
}

func (p *pile) add(row journal.Task) {
	if len(p.rows) == 64 { // a list this long usually fills its batches
		p.rows = slices.Grow(p.rows, batchRows-len(p.rows))
	}
	p.rows = append(p.rows, row)
	p.bytes += len(row.URL) + len(row.Body) + len(row.Meta)
	for name, values := range row.Header {
		for _, value := range values {
			p.bytes += len(name) + len(value)
		}
	}
}

func (p *pile) full() bool { return len(p.rows) >= batchRows || p.bytes >= batchBytes }

func (p *pile) take() []journal.Task {
	rows := p.rows
	*p = pile{}
	return rows
}
