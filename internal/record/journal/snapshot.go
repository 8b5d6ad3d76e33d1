package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// listings bounds the tries at finding a segment that merges keep moving.
const listings = 5

// Events yields a job's events in order, less the repeats that a Tally drops. An error ends it.
func Events(ctx context.Context, from store.Reader, job string) iter.Seq2[Event, error] {
	snapshot, err := TakeSnapshot(ctx, from, job)
	if err != nil {
		return func(yield func(Event, error) bool) { yield(Event{}, err) }
	}
	return func(yield func(Event, error) bool) {
		var tally Tally
		for e, err := range snapshot.Events(ctx) {
			isNew := tally.Add(e)
			if (isNew || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

// A Snapshot is a job's journal at one moment. It reads the same each time,
// whatever is appended or merged meanwhile.
type Snapshot struct {
	from     store.Reader
	job      string
	segments []segment

	mu     slow.Mutex
	latest []segment // a newer listing, once a segment has been merged away
}

// TakeSnapshot lists a job's journal. It fails if a segment has been lost.
func TakeSnapshot(ctx context.Context, from store.Reader, job string) (*Snapshot, error) {
	for try := 1; ; try++ {
		segments, err := listSegments(ctx, from, job)
		if err != nil {
			return nil, err
		}
		// A listing that crosses a merge can show a gap too.
		if err = findGap(job, segments); err == nil {
			return &Snapshot{from: from, job: job, segments: segments}, nil
		}
		if try == listings {
			return nil, err
		}
	}
}

// Events yields every event in order, repeats included. An error ends it.
func (s *Snapshot) Events(ctx context.Context) iter.Seq2[Event, error] {
	return loadEach(ctx, s.segments, s.load)
}

// Rounds returns the latest round of each task that was reopened.
// It reads only the segments that hold a Reopen.
func (s *Snapshot) Rounds(ctx context.Context) (map[tasks.ID]int, error) {
	reopening := slices.DeleteFunc(slices.Clone(s.segments), func(g segment) bool { return !g.reopens })
	rounds := map[tasks.ID]int{}
	for e, err := range loadEach(ctx, reopening, s.load) {
		if err != nil {
			return nil, err
		}
		if r := e.Reopen; r != nil {
			rounds[r.ID] = max(rounds[r.ID], r.Round)
		}
	}
	return rounds, nil
}

// load reads a segment's events, from whichever object holds them by now.
func (s *Snapshot) load(ctx context.Context, want segment) ([]Event, error) {
	return s.loadMatching(ctx, want, nil)
}

// loadMatching is load for the events that hold a clue.
func (s *Snapshot) loadMatching(ctx context.Context, want segment, clues Clues) ([]Event, error) {
	first := max(want.first, want.skip+1)
	holder := want
	holder.skip = 0
	for try := 1; ; try++ {
		lines, err := getLines(ctx, s.from, holder.key(s.job))
		if err == nil {
			return decodeBatches(holder.key(s.job), lines, first, want.last, clues)
		}
		if !errors.Is(err, store.ErrNotFound) || try == listings {
			return nil, err
		}
		if holder, err = s.merger(ctx, holder); err != nil {
			return nil, err
		}
	}
}

// merger finds the segment that replaced one. If none shows, it returns that one, to be tried again.
func (s *Snapshot) merger(ctx context.Context, gone segment) (segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	replaces := func(g segment) bool { return g != gone && g.covers(gone) }
	if !slices.ContainsFunc(s.latest, replaces) {
		var err error
		s.latest, err = listSegments(ctx, s.from, s.job)
		if err != nil {
			return segment{}, err
		}
	}
	if i := slices.IndexFunc(s.latest, replaces); i >= 0 {
		return s.latest[i], nil
	}
	return gone, nil
}

// decodeBatches returns the events of the batches first to last that hold a clue.
func decodeBatches(key string, lines []byte, first, last int, clues Clues) ([]Event, error) {
	if !clues.in(lines) {
		return nil, nil
	}
	var (
		events        []Event
		batch, number int
		err           error
	)
	for line := range bytes.Lines(lines) {
		number++
		if rest, marked := bytes.CutPrefix(line, []byte(batchMark)); marked {
			batch, err = strconv.Atoi(string(bytes.TrimRight(rest, "}\n")))
		} else if first <= batch && batch <= last && clues.in(line) {
			events = append(events, Event{})
			err = json.Unmarshal(line, &events[len(events)-1])
		}
		if err != nil {
			return nil, &store.DamageError{Key: key, Err: fmt.Errorf("line %d: %w", number, err)}
		}
	}
	return events, nil
}
