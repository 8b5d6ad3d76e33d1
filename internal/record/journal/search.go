package journal

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// Clues are texts to look for in stored lines, which is far quicker than decoding them. A search yields
// whatever holds any of them, so its caller must check what it gets.
type Clues [][]byte

// ClueToID finds a task's row, and each of its events.
func ClueToID(id tasks.ID) []byte { return []byte(id.String()) }

// ClueToURL finds the rows of the tasks whose URLs hold text, and the events that found them. It is the
// end of the longest piece of text that JSON writes as it is: URLs differ most there, and a short clue is the quickest.
func ClueToURL(text string) []byte {
	var longest string
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return !Literal(string(r)) }) {
		if len(piece) > len(longest) {
			longest = piece
		}
	}
	return []byte(longest[max(0, len(longest)-32):])
}

// in is true of any text if there are no clues.
func (c Clues) in(text []byte) bool {
	return len(c) == 0 || slices.ContainsFunc(c, func(clue []byte) bool { return bytes.Contains(text, clue) })
}

// A URLTest picks stored lines by the URLs in them, with no decoding. It is called concurrently. A line with a
// URL that JSON has escaped is always picked, so a search's caller must check what it gets.
type URLTest func(url []byte) bool

var urlKeyEnd = []byte(`url":"`) // of "url" and "final_url"

func (test URLTest) in(text []byte) bool {
	for {
		_, rest, found := bytes.Cut(text, urlKeyEnd)
		if !found {
			return false
		}
		end := max(bytes.IndexByte(rest, '"'), 0)
		if url := rest[:end]; bytes.IndexByte(url, '\\') >= 0 || test(url) {
			return true
		}
		text = rest[end:]
	}
}

// A lineFilter says whether some stored lines are worth decoding. The nil one keeps all.
type lineFilter func(lines []byte) bool

func (s lineFilter) keeps(lines []byte) bool { return s == nil || s(lines) }

// Search yields in order the events that hold a clue, repeats included. It passes over the segments of a
// checkpoint that holds none. An error ends it.
func (s *Snapshot) Search(ctx context.Context, clues Clues) iter.Seq2[Event, error] {
	return loadEach(ctx, s.stretches(ctx, s.segments), func(ctx context.Context, r stretch) (found []Event, _ error) {
		if steps := s.readCheckpoint(ctx, r); steps != nil && !clues.in(steps) {
			return nil, nil
		}
		for _, g := range r.segments {
			events, err := s.loadMatching(ctx, g, clues)
			if err != nil {
				return nil, err
			}
			found = append(found, events...)
		}
		return found, nil
	})
}

// Search yields in order the list's rows that hold a clue. An error ends it.
func (l List) Search(ctx context.Context, clues Clues) iter.Seq2[Row, error] {
	return readList(ctx, l, clues.in, decodeRow)
}

// SearchURLs yields in order the list's rows that a test picks. An error ends it.
func (l List) SearchURLs(ctx context.Context, test URLTest) iter.Seq2[Row, error] {
	return readList(ctx, l, test.in, decodeRow)
}

// SearchURLs yields in order the steps that a test picks, and all that are in no checkpoint. An error ends it.
func (s *Snapshot) SearchURLs(ctx context.Context, test URLTest) iter.Seq2[Step, error] {
	return loadEach(ctx, s.stretches(ctx, s.segments), func(ctx context.Context, r stretch) ([]Step, error) {
		return s.loadSteps(ctx, r, test.in)
	})
}
