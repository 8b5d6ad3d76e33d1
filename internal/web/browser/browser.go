// Package browser runs a page's scripts in Chromium, and reads the DOM that they leave.
//
// Chromium has no network of its own: it can resolve no name, not even an address, and its only
// proxy does not exist. Each request that a page makes is held, and given to the caller to send. So
// gates, routes, secrets and the address guard are the caller's, and whatever cannot be held (a
// WebSocket, a service worker, WebRTC) reaches nothing.
//
// Each tab has a browser context of its own, and shares no cookies, storage or cache with another.
package browser

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// callTimeout is how long Chromium may take over what it does without the network.
	callTimeout = 20 * time.Second
	// restartBackoff keeps a Chromium that cannot start from being tried for every ticket.
	restartBackoff = 3 * time.Second
)

// A Browser is one Chromium at a time: started when it is first needed, and again after it has
// crashed or hung. It is safe for concurrent use.
type Browser struct {
	path        string
	tabs        chan struct{} // holds an item for each tab that is open
	callTimeout time.Duration

	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	current  *process
	failure  error
	failedAt time.Time
}

// New returns a browser that runs the program at path, with at most tabs open at once.
func New(path string, tabs int) *Browser {
	b := &Browser{path: path, tabs: make(chan struct{}, tabs), callTimeout: callTimeout}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

// Start makes sure that Chromium is running. If ctx ends first, it goes on starting.
func (b *Browser) Start(ctx context.Context) error {
	_, err := b.running(ctx)
	return err
}

// Close returns once Chromium and its files are gone.
func (b *Browser) Close() {
	b.end()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil {
		b.current.stop()
	}
}

func (b *Browser) running(ctx context.Context) (*process, error) {
	var (
		p   *process
		err error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		p, err = b.replaceIfDead()
	}()
	select {
	case <-done:
		return p, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *Browser) replaceIfDead() (*process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.life.Err() != nil:
		return nil, errors.New("the browser has been closed")
	case b.current != nil && b.current.ctx.Err() == nil:
		return b.current, nil
	case b.current != nil:
		b.current.stop()
	case time.Since(b.failedAt) < restartBackoff:
		return nil, b.failure
	}
	b.current, b.failure = launch(b.life, b.path, b.callTimeout)
	b.failedAt = time.Now()
	return b.current, b.failure
}
