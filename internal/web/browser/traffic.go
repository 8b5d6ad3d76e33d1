package browser

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"
)

// What one page may ask for.
const (
	maxRequests = 500
	maxRepeats  = 25 // of the very same request
	maxBytes    = 256 << 20
)

var repeatSeed = maphash.MakeSeed()

// traffic counts a page's requests, and tells how long it has been without any.
//
// Two things show activity: the requests in our hands, and the page's own word that it has begun or
// finished one. The second comes in order with the page's answers to our questions, so a page that
// is slow to run is not taken for an idle one.
type traffic struct {
	mu      sync.Mutex
	begun   bool // the document has been handed over
	pending int
	last    time.Time
	awaited map[network.RequestID]bool

	requests, bytes int
	repeats         map[uint64]int
}

// add counts a request in. The caller holds mu.
func (t *traffic) add(r Request) error {
	key := maphash.Comparable(repeatSeed, [...]string{r.Method, r.URL, r.Body})
	t.repeats[key]++
	t.requests++
	if t.repeats[key] > maxRepeats {
		return neverIdle("it made the same request more than %d times", maxRepeats)
	}
	if t.requests > maxRequests {
		return neverIdle("it made more than %d requests", maxRequests)
	}
	t.pending++
	return nil
}

func (t *traffic) addBytes(bytes int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes += bytes
	if t.bytes > maxBytes {
		return neverIdle("it loaded more than %d MiB", maxBytes>>20)
	}
	return nil
}

func (t *traffic) done() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending--
	t.last = time.Now()
}

func (t *traffic) touch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = time.Now()
}

func (t *traffic) announced(id network.RequestID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaited[id], t.last = true, time.Now()
}

func (t *traffic) received(id network.RequestID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.awaited[id] {
		delete(t.awaited, id)
		t.last = time.Now()
	}
}

// quiet is how long nothing has happened.
func (t *traffic) quiet() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending > 0 {
		return 0
	}
	return time.Since(t.last)
}
