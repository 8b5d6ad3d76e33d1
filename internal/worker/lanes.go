package worker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// lanes lets only as many of a source's tickets near the gate as the source has slots, first come
// first served. The rest wait here and cost Redis nothing, and a slot that this worker frees is
// filled at once. The zero value is ready, and safe for concurrent use.
type lanes struct {
	mu       sync.Mutex
	bySource map[string]*lane // only lanes that are in use
}

type lane struct {
	source  string
	width   int // as the latest ticket had it
	inside  int
	waiting []chan struct{} // each is closed to let its ticket in
}

// join waits for a place in source's lane. It returns nil if ctx or patience ends first.
func (ls *lanes) join(ctx context.Context, source string, width int, patience time.Duration) *lane {
	l, turn := ls.queue(source, width)
	if turn == nil {
		return l
	}
	select {
	case <-turn:
		return l
	case <-time.After(patience):
	case <-ctx.Done():
	}

	ls.mu.Lock()
	defer ls.mu.Unlock()
	at := slices.Index(l.waiting, turn)
	if at < 0 { // let in at the last moment
		return l
	}
	l.waiting = slices.Delete(l.waiting, at, at+1)
	return nil
}

// queue returns a nil turn if the caller is inside already.
func (ls *lanes) queue(source string, width int) (l *lane, turn chan struct{}) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l = ls.bySource[source]; l == nil {
		if ls.bySource == nil {
			ls.bySource = map[string]*lane{}
		}
		l = &lane{source: source}
		ls.bySource[source] = l
	}
	l.width = max(width, 1)
	if l.fill(); l.inside < l.width {
		l.inside++
		return l, nil
	}
	turn = make(chan struct{})
	l.waiting = append(l.waiting, turn)
	return l, turn
}

// leave gives up a place that join returned.
func (ls *lanes) leave(l *lane) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.inside--
	if l.fill(); l.inside == 0 {
		delete(ls.bySource, l.source)
	}
}

func (l *lane) fill() {
	for ; l.inside < l.width && len(l.waiting) > 0; l.inside++ {
		close(l.waiting[0])
		l.waiting = l.waiting[1:]
	}
}
