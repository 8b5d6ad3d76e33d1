package input

import (
	"cmp"
	"context"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/record/journal"
)

// linger is how long rows wait for their batch to fill when their list comes slowly, as from a pipe.
const linger = 500 * time.Millisecond

// Lists names the input of a job.
type Lists struct {
	Args    []string // each a file, a URL, or "-" for Stdin
	Stdin   io.Reader
	Options Options
	Shard   Shard
}

// A Feed reads Lists as one list, up to a batch ahead of its one consumer.
type Feed struct {
	list  string
	shard Shard
	stop  context.CancelFunc

	ready background.Signal // a row has come, the batcher is full, or the lists have ended
	room  background.Signal // the batcher has been taken from

	mu      sync.Mutex
	batcher batcher
	begun   bool
	ended   bool
	err     error
}

// OpenFeed starts to read, and returns once there is a row, so that a missing, empty or ambiguous list
// is refused before anything is changed. What is wrong with a list is marked as bad usage.
func OpenFeed(ctx context.Context, l Lists) (*Feed, error) {
	if err := l.check(); err != nil {
		return nil, exit.Usage(err)
	}
	reading, stop := context.WithCancel(context.Background())
	f := &Feed{list: NewList(), shard: l.Shard, stop: stop, batcher: batcher{most: sentParts}, ready: background.NewSignal(), room: background.NewSignal()}
	go func() {
		err := f.readAll(reading, l)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.ended, f.err = true, exit.Usage(err)
		f.ready.Raise()
	}()
	select {
	case <-ctx.Done():
		stop()
		return nil, context.Cause(ctx)
	case <-f.ready:
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.begun && f.err != nil {
		stop()
		return nil, f.err
	}
	return f, nil
}

// check refuses an argument that is no file, URL or "-". A file is opened only in its turn: there may
// be more of them than a process can hold open, and opening a pipe can block.
func (l Lists) check() error {
	for _, arg := range l.Args {
		if info, err := os.Stat(arg); err == nil && !info.IsDir() {
			continue
		}
		if _, err := Open(arg, l.Stdin, l.Options); err != nil { // it is no file, so there is none to close
			return err
		}
	}
	return nil
}

func (f *Feed) readAll(ctx context.Context, l Lists) error {
	for _, arg := range l.Args {
		list, err := Open(arg, l.Stdin, l.Options)
		if err != nil {
			return err
		}
		if err := f.read(ctx, list); err != nil {
			return err
		}
	}
	return nil
}

// read gathers the rows of a list, and closes it.
func (f *Feed) read(ctx context.Context, list *List) error {
	defer func() { _ = list.Close() }()
	for row, err := range list.Rows() {
		if err != nil {
			return err
		}
		if full := f.add(row); full {
			select {
			case <-f.room:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (f *Feed) add(row journal.Task) (full bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.batcher.add(row)
	if f.batcher.full() || !f.begun {
		f.begun = true
		f.ready.Raise()
	}
	return f.batcher.full()
}

// Batches yields the rows, each batch good until the next. An error ends it.
func (f *Feed) Batches(ctx context.Context) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for {
			parts, more, err := f.next(ctx)
			if err != nil {
				yield(Batch{}, err)
				return
			}
			if len(parts) > 0 && !yield(Batch{f.list, f.shard, parts}, nil) {
				return
			}
			recycle(parts)
			if !more {
				return
			}
		}
	}
}

// next takes from the batcher once it is full, has lingered, or the rows have ended.
func (f *Feed) next(ctx context.Context) (parts [][]journal.Task, more bool, err error) {
	late := time.After(linger)
	f.mu.Lock()
	defer f.mu.Unlock()
	for lingered := false; !f.batcher.full() && !f.ended && !lingered && ctx.Err() == nil; {
		f.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-f.ready:
		case <-late:
			lingered = true
		}
		f.mu.Lock()
	}
	if f.batcher.full() {
		f.room.Raise()
	}
	if f.ended || len(f.batcher.parts) == 0 {
		f.batcher.cut()
	}
	return f.batcher.take(), !f.ended, cmp.Or(context.Cause(ctx), f.err)
}

// Close stops the reading. It does not wait for a read from a pipe, which cannot be interrupted.
func (f *Feed) Close() { f.stop() }
