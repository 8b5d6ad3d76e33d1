// Package background starts, wakes and stops a goroutine.
package background

import (
	"context"
	"sync"
)

// Start calls run on a goroutine. stop ends run's context and waits for it to return, and may be called again.
func Start(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// A Signal says that something has happened, once or more, since it was last read.
type Signal chan struct{}

// NewSignal returns one that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
