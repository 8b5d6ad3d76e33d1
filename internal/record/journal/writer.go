package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/record/store"
)

const (
	mergeCount   = 32      // small segments that gather before they are merged
	mergeSize    = 1 << 20 // bytes of events, before compression, that need no more merging
	mergeDeletes = 8       // merged segments that are deleted at once
)

// A Writer appends to a job's journal. It is safe for concurrent use. Two writers never
// overwrite each other, and the events of the later one come after all of the earlier one's.
type Writer struct {
	store store.Store
	job   string

	mu    slow.Mutex
	next  segment   // first follows the last Append that succeeded; last is the last one tried
	small []segment // the newest segments, which the next merge replaces
	lines []byte    // what they hold
	draft draftCheckpoint
}

// NewWriter starts a new term of a job's journal.
func NewWriter(ctx context.Context, s store.Store, job string) (*Writer, error) {
	segments, err := listSegments(ctx, s, job)
	if err != nil {
		return nil, err
	}
	return writerAfter(s, job, segments), nil
}

// NewWriter is the function NewWriter for a journal that has just been listed.
func (r *Record) NewWriter(s store.Store) *Writer {
	return writerAfter(s, r.Job.Name, r.Journal.segments)
}

func writerAfter(s store.Store, job string, segments []segment) *Writer {
	next := segment{term: 1, writer: strings.ToLower(rand.Text()[:10]), first: 1}
	if len(segments) > 0 {
		next.term = segments[len(segments)-1].term + 1
	}
	return &Writer{store: s, job: job, next: next, draft: draftCheckpoint{first: 1}}
}

// Append durably stores events: all or none. If it fails they may be there or not, and the next
// Append that succeeds takes their place, so the caller sends them again.
func (w *Writer) Append(ctx context.Context, events []Event) error {
	if len(events) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.last++
	s := w.next
	s.reopens = slices.ContainsFunc(events, func(e Event) bool { return e.Reopen != nil })
	batch, err := encodeBatch(s.last, events)
	if err == nil {
		if len(w.small) < mergeCount {
			err = w.add(ctx, s, batch)
		} else {
			err = w.merge(ctx, s, batch)
		}
	}
	if err != nil {
		return fmt.Errorf("append to the journal of job %s: %w", w.job, err)
	}
	w.next.first = s.last + 1
	w.draft.add(events)
	due := w.draft.steps >= checkpointEvery
	if len(w.lines)+len(batch) < mergeSize && !due {
		w.lines = append(w.lines, batch...)
	} else {
		w.small, w.lines = nil, nil // they stay as they are, so a checkpoint ends where a segment does
	}
	if due {
		covered := segment{term: s.term, writer: s.writer, first: w.draft.first, last: s.last}
		_ = putLines(ctx, w.store, covered.checkpointKey(w.job), w.draft.lines.Bytes()) // readers can do without
		w.draft = draftCheckpoint{first: s.last + 1}
	}
	return nil
}

// Job names the job whose journal it writes.
func (w *Writer) Job() string { return w.job }

// written names the writer, and gives the last batch that it has stored.
func (w *Writer) written() (writerKey string, last int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.next.writerKey(), w.next.first - 1
}

func (w *Writer) add(ctx context.Context, s segment, batch []byte) error {
	if err := putLines(ctx, w.store, s.key(w.job), batch); err != nil {
		return err
	}
	w.small = append(w.small, s)
	return nil
}

// merge stores the batch together with the small segments before it, and only then deletes those.
func (w *Writer) merge(ctx context.Context, s segment, batch []byte) error {
	s.first = w.small[0].first
	s.reopens = s.reopens || slices.ContainsFunc(w.small, func(old segment) bool { return old.reopens })
	if err := putLines(ctx, w.store, s.key(w.job), slices.Concat(w.lines, batch)); err != nil {
		return err
	}
	var deleting errgroup.Group
	deleting.SetLimit(mergeDeletes)
	for _, old := range w.small {
		deleting.Go(func() error { return w.store.Delete(ctx, old.key(w.job)) })
	}
	_ = deleting.Wait() // readers pass over one that stays
	w.small = []segment{s}
	return nil
}

func encodeBatch(number int, events []Event) ([]byte, error) {
	lines := bytes.NewBuffer(fmt.Appendf(make([]byte, 0, 512*len(events)), "%s%d}\n", batchMark, number))
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for i := range events {
		if err := encoder.Encode(&events[i]); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}
