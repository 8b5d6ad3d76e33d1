package journal

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/goccy/go-json"
)

// A checkpoint holds the Steps of a run of one writer's segments, and is named as a segment that covered
// those would be. It is only a cache: where one is missing or bad, the segments are read instead.

// checkpointEvery is how many steps a writer gathers for one checkpoint. Tests lower it.
var checkpointEvery = 20_000

func checkpointPrefix(job string) string { return Prefix(job) + "checkpoints/" }

func (s segment) checkpointKey(job string) string { return checkpointPrefix(job) + s.name() }

// A draftCheckpoint gathers a writer's steps since its last checkpoint.
type draftCheckpoint struct {
	first int // batch
	steps int
	lines bytes.Buffer
}

func (d *draftCheckpoint) add(events []Event) {
	encoder := json.NewEncoder(&d.lines)
	encoder.SetEscapeHTML(false)
	steps := AppendSteps(nil, events...)
	for i := range steps {
		_ = encoder.Encode(&steps[i]) // their events have been encoded
	}
	d.steps += len(steps)
}

// A stretch is some of a journal: one segment, or all those that one checkpoint covers.
type stretch struct {
	segments   []segment
	checkpoint string // its key, if there is one
}

// stretches groups segments that are in order by the checkpoints that cover them.
func (s *Snapshot) stretches(ctx context.Context, segments []segment) (all []stretch) {
	checkpoints := s.listCheckpoints(ctx, len(segments))
	for len(segments) > 0 {
		next, g := stretch{segments: segments[:1]}, segments[0]
		if c, ok := checkpoints[segment{term: g.term, writer: g.writer, first: g.first}]; ok {
			if end := slices.IndexFunc(segments, func(g segment) bool { return g.sameWriter(c) && g.last == c.last }); end >= 0 {
				next = stretch{segments[:end+1], c.checkpointKey(s.job)}
			}
		}
		all, segments = append(all, next), segments[len(next.segments):]
	}
	return all
}

// listCheckpoints finds each by its writer and first batch. A reader with few segments to read needs none.
func (s *Snapshot) listCheckpoints(ctx context.Context, unread int) map[segment]segment {
	if unread <= readAhead {
		return nil
	}
	found := map[segment]segment{}
	for key, err := range s.from.List(ctx, checkpointPrefix(s.job)) {
		if c, ok := parseSegment(checkpointPrefix(s.job), key); ok && err == nil {
			found[segment{term: c.term, writer: c.writer, first: c.first}] = c
		}
	}
	return found
}

// readCheckpoint returns nil if the stretch has no checkpoint that can be read.
func (s *Snapshot) readCheckpoint(ctx context.Context, r stretch) []byte {
	if r.checkpoint == "" {
		return nil
	}
	lines, _ := getLines(ctx, s.from, r.checkpoint)
	return lines
}

// Steps yields the steps past the cursor, some at a time and repeats included, and moves the cursor past
// those that it yields. An error ends it.
func (s *Snapshot) Steps(ctx context.Context, c *Cursor) iter.Seq2[[]Step, error] {
	unread := func() []stretch { return s.stretches(ctx, c.unread(s.segments)) }
	load := func(ctx context.Context, r stretch) ([]Step, error) { return s.loadSteps(ctx, r, nil) }
	return follow(ctx, unread, load, func(r stretch) {
		last := r.segments[len(r.segments)-1]
		c.pass(last.writerKey(), last.last)
	})
}

// loadSteps filters only a checkpoint, since the events that make one step stand on several lines.
func (s *Snapshot) loadSteps(ctx context.Context, r stretch, wanted lineFilter) ([]Step, error) {
	if steps, ok := decodeSteps(s.readCheckpoint(ctx, r), wanted); ok {
		return steps, nil
	}
	var steps []Step
	for _, g := range r.segments {
		events, err := s.load(ctx, g)
		if err != nil {
			return nil, err
		}
		steps = AppendSteps(steps, events...)
	}
	return steps, nil
}

func decodeSteps(lines []byte, wanted lineFilter) (steps []Step, ok bool) {
	if !wanted.keeps(lines) {
		return nil, len(lines) > 0
	}
	steps = make([]Step, 0, bytes.Count(lines, []byte("\n")))
	for line := range bytes.Lines(lines) {
		if !wanted.keeps(line) {
			continue
		}
		steps = append(steps, Step{})
		if json.Unmarshal(line, &steps[len(steps)-1]) != nil {
			return nil, false
		}
	}
	return steps, len(lines) > 0
}
