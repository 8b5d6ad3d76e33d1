package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/record/store"
)

// batchMark starts the line that numbers each batch in a segment: {"batch":7}.
const batchMark = `{"batch":`

// A segment is one object of the journal. It stands for the batches first to last of one Writer,
// and holds those of them whose Append succeeded. So a writer's segments leave no gaps, and one
// whose range lies inside another's is out of date.
type segment struct {
	term        int    // higher than that of any earlier writer
	writer      string // random, in case two writers took one term
	first, last int
	reopens     bool // it holds a Reopen
	skip        int  // the last batch that its reader has read already
}

func segmentPrefix(job string) string { return Prefix(job) + "journal/" }

func (s segment) key(job string) string { return segmentPrefix(job) + s.name() }

// name sorts by the last batch, so a listing that misses merged segments meets their merger.
func (s segment) name() string {
	kind := "e"
	if s.reopens {
		kind = "r"
	}
	return fmt.Sprintf("%s-%010d-%010d-%s%s", s.writerKey(), s.last, s.first, kind, linesSuffix)
}

func (s segment) writerKey() string { return fmt.Sprintf("%08d-%s", s.term, s.writer) }

func parseSegment(prefix, key string) (s segment, ok bool) {
	if f := strings.Split(strings.TrimPrefix(key, prefix), "-"); len(f) == 5 {
		s.writer, s.reopens = f[1], strings.HasPrefix(f[4], "r")
		s.term, _ = strconv.Atoi(f[0])
		s.last, _ = strconv.Atoi(f[2])
		s.first, _ = strconv.Atoi(f[3])
	}
	return s, prefix+s.name() == key && s.first <= s.last
}

func missingSegment(job, writerKey string, last int) error {
	return &store.DamageError{Key: fmt.Sprintf("%s%s-%010d-*", segmentPrefix(job), writerKey, last), Err: store.ErrNotFound}
}

func (s segment) sameWriter(o segment) bool { return s.term == o.term && s.writer == o.writer }

func (s segment) covers(o segment) bool {
	return s.sameWriter(o) && s.first <= o.first && o.last <= s.last
}

// listSegments returns the segments that are not out of date, in order.
func listSegments(ctx context.Context, from store.Reader, job string) ([]segment, error) {
	if err := ValidName(job); err != nil {
		return nil, err
	}
	var all []segment
	for key, err := range from.List(ctx, segmentPrefix(job)) {
		if err != nil {
			return nil, fmt.Errorf("list the journal of job %s: %w", job, err)
		}
		s, ok := parseSegment(segmentPrefix(job), key)
		if !ok {
			return nil, &store.DamageError{Key: key, Err: errForeign}
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b segment) int {
		return cmp.Or(cmp.Compare(a.term, b.term), cmp.Compare(a.writer, b.writer),
			cmp.Compare(a.first, b.first), cmp.Compare(b.last, a.last))
	})
	var current []segment
	for _, s := range all {
		if len(current) == 0 || !current[len(current)-1].covers(s) {
			current = append(current, s)
		}
	}
	return current, nil
}

// findGap names the first segment that is missing before another.
func findGap(job string, segments []segment) error {
	for i, s := range segments {
		want := 1
		if i > 0 && s.sameWriter(segments[i-1]) {
			want = segments[i-1].last + 1
		}
		if s.first > want {
			return missingSegment(job, s.writerKey(), s.first-1)
		}
	}
	return nil
}
