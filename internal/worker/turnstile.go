package worker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// turnstiles lets only as many of a source's tickets near the gate as the source has slots, first come
// first served. The rest wait here and cost Redis nothing, and a slot that this worker frees is
// filled at once. The zero value is ready, and safe for concurrent use.
type turnstiles struct {
	mu       sync.Mutex
	bySource map[string]*turnstile // only turnstiles that are in use
}

type turnstile struct {
	source  string
	width   int // as the latest ticket had it
	inside  int
	waiting []chan struct{} // each is closed to let its ticket in
}

// join waits for a place in source's turnstile. It returns nil if ctx or patience ends first.
func (ts *turnstiles) join(ctx context.Context, source string, width int, patience time.Duration) *turnstile {
	t, turn := ts.queue(source, width)
	if turn == nil {
		return t
	}
	select {
	case <-turn:
		return t
	case <-time.After(patience):
	case <-ctx.Done():
	}

	ts.mu.Lock()
	defer ts.mu.Unlock()
	at := slices.Index(t.waiting, turn)
	if at < 0 { // let in at the last moment
		return t
	}
	t.waiting = slices.Delete(t.waiting, at, at+1)
	return nil
}

// queue returns a nil turn if the caller is inside already.
func (ts *turnstiles) queue(source string, width int) (t *turnstile, turn chan struct{}) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t = ts.bySource[source]
	if t == nil {
		if ts.bySource == nil {
			ts.bySource = map[string]*turnstile{}
		}
		t = &turnstile{source: source}
		ts.bySource[source] = t
	}
	t.width = max(width, 1)
	t.fill()
	if t.inside < t.width {
		t.inside++
		return t, nil
	}
	turn = make(chan struct{})
	t.waiting = append(t.waiting, turn)
	return t, turn
}

// leave gives up a place that join returned.
func (ts *turnstiles) leave(t *turnstile) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t.inside--
	t.fill()
	if t.inside == 0 {
		delete(ts.bySource, t.source)
	}
}

func (t *turnstile) fill() {
	for ; t.inside < t.width && len(t.waiting) > 0; t.inside++ {
		close(t.waiting[0])
		t.waiting = t.waiting[1:]
	}
}
