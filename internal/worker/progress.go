package worker

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
)

const progressEvery = 500 * time.Millisecond

// arrivals tells the scheduler how far the large bodies have come. It is safe for concurrent use.
type arrivals struct {
	tell func([]dispatch.Download) // must not wait

	mu        sync.Mutex
	downloads map[*exchange]dispatch.Download
	pending   bool // a timer is set to tell
}

func (a *arrivals) set(x *exchange, received, total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.downloads == nil {
		a.downloads = map[*exchange]dispatch.Download{}
	}
	a.downloads[x] = dispatch.Download{Job: x.ticket.Token.Job, Received: received, Total: total}
	a.tellSoon()
}

func (a *arrivals) remove(x *exchange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, shown := a.downloads[x]; shown {
		delete(a.downloads, x)
		a.tellSoon()
	}
}

// tellSoon needs the lock held.
func (a *arrivals) tellSoon() {
	if a.pending {
		return
	}
	a.pending = true
	time.AfterFunc(progressEvery, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pending = false
		a.tell(slices.Collect(maps.Values(a.downloads)))
	})
}
