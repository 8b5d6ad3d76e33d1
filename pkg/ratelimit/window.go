package ratelimit

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const bucketsPerSpan = 64

// Window counts requests over a rolling span, in buckets of a 64th of it. It
// errs on the high side: a request counts until a span after its bucket's end.
// Only buckets that hold something take up memory.
type Window struct {
	span    time.Duration
	buckets []Bucket // oldest first
}

// Bucket is the requests of one slice of time. They count until End plus the span.
type Bucket struct {
	End   time.Time `json:"end"`
	Count int       `json:"count"`
}

// NewWindow returns an empty window.
func NewWindow(span time.Duration) *Window { return &Window{span: span} }

// Span returns the length of the window.
func (w *Window) Span() time.Duration { return w.span }

// Add counts n requests at a time, which need not be the latest so far. A
// negative n takes back requests that were added at that time.
func (w *Window) Add(at time.Time, n int) {
	width := max(w.span/bucketsPerSpan, 1)
	end := at.Truncate(width).Add(width)
	i, found := slices.BinarySearchFunc(w.buckets, end, func(b Bucket, t time.Time) int { return b.End.Compare(t) })
	if !found {
		w.buckets = slices.Insert(w.buckets, i, Bucket{End: end})
	}
	w.buckets[i].Count += n
	if w.buckets[i].Count <= 0 {
		w.buckets = slices.Delete(w.buckets, i, i+1)
	}
	// A request may be added ahead of its time, so keep a span more than it needs.
	w.buckets = w.live(at.Add(-w.span))
}

// Count returns the requests that count at now, with any added for later.
func (w *Window) Count(now time.Time) int {
	total := 0
	for _, b := range w.live(now) {
		total += b.Count
	}
	return total
}

// Buckets returns a copy of the buckets, oldest first. The oldest may have
// stopped counting.
func (w *Window) Buckets() []Bucket { return slices.Clone(w.buckets) }

func (w *Window) live(now time.Time) []Bucket {
	buckets, cutoff := w.buckets, now.Add(-w.span)
	for len(buckets) > 0 && !buckets[0].End.After(cutoff) {
		buckets = buckets[1:]
	}
	return buckets
}

type windowJSON struct {
	Span    time.Duration `json:"span"`
	Buckets []Bucket      `json:"buckets,omitempty"`
}

// MarshalJSON writes the span, in nanoseconds, and the buckets.
func (w Window) MarshalJSON() ([]byte, error) {
	return json.Marshal(windowJSON{Span: w.span, Buckets: w.buckets})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (w *Window) UnmarshalJSON(text []byte) error {
	var saved windowJSON
	if err := json.Unmarshal(text, &saved); err != nil {
		return fmt.Errorf("read a volume window: %w", err)
	}
	slices.SortFunc(saved.Buckets, func(a, b Bucket) int { return a.End.Compare(b.End) })
	w.span, w.buckets = saved.Span, saved.Buckets
	return nil
}
