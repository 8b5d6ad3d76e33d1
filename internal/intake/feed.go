package intake

import (
	"context"
	"io"
	"iter"
	"os"
	"time"

	"github.com/heed/heed/internal/exit"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/journal"
)

// linger is how long rows wait for their batch to fill when their list comes slowly, as from a pipe.
const linger = 500 * time.Millisecond

// Lists names the input of a job.
type Lists struct {
	Args    []string // each a file, a URL, or "-" for Stdin
	Stdin   io.Reader
	Options input.Options
	Shard   Shard
}

// A Feed reads Lists as one list, a little ahead of its one consumer.
type Feed struct {
	list  string
	shard Shard
	stop  context.CancelFunc
	rows  chan journal.Task
	err   error // set before rows is closed
	pile  pile
}

// Open starts to read, and returns once there is a row, so that a missing, empty or ambiguous list
// is refused before anything is changed. What is wrong with a list is marked as bad usage.
func Open(ctx context.Context, l Lists) (*Feed, error) {
	opened, err := l.openEarly()
	if err != nil {
		return nil, exit.Usage(err)
	}
	reading, stop := context.WithCancel(context.Background())
	f := &Feed{list: NewList(), shard: l.Shard, stop: stop, rows: make(chan journal.Task, batchParts*partRows)}
	go func() {
		defer close(f.rows)
		defer closeAll(opened)
		for i := 0; i < len(l.Args) && f.err == nil; i++ {
			if opened[i] == nil {
				opened[i], f.err = input.Open(l.Args[i], l.Stdin, l.Options)
			}
			if f.err == nil {
				f.err = f.read(reading, opened[i])
				opened[i] = nil
			}
		}
	}()
	select {
	case <-ctx.Done():
		stop()
		return nil, context.Cause(ctx)
	case row, ok := <-f.rows:
		if ok {
			f.pile.add(row)
		} else if f.err != nil {
			stop()
			return nil, exit.Usage(f.err)
		}
		return f, nil
	}
}

// openEarly opens the lists that may not be there. The others wait their turn: there may be more
// of them than a process can hold open, and opening a pipe can block.
func (l Lists) openEarly() ([]*input.List, error) {
	opened := make([]*input.List, len(l.Args))
	for i, arg := range l.Args {
		info, err := os.Stat(arg)
		if arg == "-" || err == nil && !info.IsDir() {
			continue
		}
		if opened[i], err = input.Open(arg, l.Stdin, l.Options); err != nil {
			closeAll(opened)
			return nil, err
		}
	}
	return opened, nil
}

func closeAll(lists []*input.List) {
	for _, list := range lists {
		if list != nil {
			_ = list.Close()
		}
	}
}

// read sends on the rows of a list, and closes it.
func (f *Feed) read(ctx context.Context, list *input.List) error {
	defer func() { _ = list.Close() }()
	for row, err := range list.Rows() {
		if err != nil {
			return err
		}
		if len(f.rows) < cap(f.rows) { // a select costs as much as reading a row
			f.rows <- row
			continue
		}
		select {
		case f.rows <- row:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Batches yields the rows, each batch good until the next. An error ends it.
func (f *Feed) Batches(ctx context.Context) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		yieldParts := func(parts [][]journal.Task) bool { return yield(Batch{f.list, f.shard, parts}, nil) }
		for more := true; more; {
			var err error
			if more, err = f.fill(ctx); err != nil {
				yield(Batch{}, err)
				return
			}
			if !more || len(f.pile.parts) == 0 {
				f.pile.cut()
			}
			if len(f.pile.parts) > 0 && !f.pile.give(yieldParts) {
				return
			}
		}
	}
}

// fill adds to the pile until it is full, has lingered, or the rows end.
func (f *Feed) fill(ctx context.Context) (more bool, err error) {
	late := time.After(linger)
	for !f.pile.full() {
		if len(f.rows) > 0 && ctx.Err() == nil {
			f.pile.add(<-f.rows)
			continue
		}
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-late:
			return true, nil
		case row, ok := <-f.rows:
			if !ok {
				return false, exit.Usage(f.err)
			}
			f.pile.add(row)
		}
	}
	return true, nil
}

// Close stops the reading. It does not wait for a read from a pipe, which cannot be interrupted.
func (f *Feed) Close() { f.stop() }
