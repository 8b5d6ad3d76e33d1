package input

import (
	"context"
	"crypto/rand"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
)

// A Batch is some rows of a list.
type Batch struct {
	// List names one reading of the input. A row is a duplicate only of a row in the same List,
	// so a list that is edited and given again has another name.
	List  string
	Shard Shard
	Parts [][]journal.Task // each is stored as one object
}

// NewList returns a name for Batch.List.
func NewList() string { return rand.Text() }

// Add gives a job the rows of a batch that fall to its shard.
func Add(ctx context.Context, s *scheduler.Scheduler, job string, b Batch) error {
	var parts [][]journal.Task
	for _, part := range b.Parts {
		if rows := b.Shard.Filter(s.Config(), part); len(rows) > 0 {
			parts = append(parts, rows)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return s.Add(ctx, job, b.List, parts...)
}

// A ListError is what was wrong with the rows of a Stream.
type ListError struct{ error }

func (e ListError) Unwrap() error { return e.error }

// Stream adds rows to a job as batches like b, reading each while the one before is added, and
// counts them.
func Stream(ctx context.Context, s *scheduler.Scheduler, job string, b Batch, rows iter.Seq2[journal.Task, error]) (n int, err error) {
	var adding errgroup.Group
	for parts, unread := range batches(rows) {
		if err := adding.Wait(); err != nil {
			return n, err
		}
		if unread != nil {
			return n, ListError{unread}
		}
		for _, part := range parts {
			n += len(part)
		}
		adding.Go(func() error {
			defer recycle(parts)
			return Add(ctx, s, job, Batch{b.List, b.Shard, parts})
		})
	}
	return n, adding.Wait()
}
