// Package cores keeps heavy work, such as unpacking and parsing, to about as much at once as there are cores.
//
// Go runs goroutines in the order that they became ready. If 256 answers arrive together, the gate's reply that would
// send the next request waits behind all of that work. So the next 256 go out together too, and the cores idle
// until those are answered. Work that waits in a Limiter stands in nobody's way.
package cores

import (
	"runtime"
	"time"
)

const (
	// light is the size, in bytes, up to which a body is seldom worth the cost of acquiring a core.
	light = 4 << 10
	// longestHold lets others begin beside work that is long, or that has stopped to wait for something. So
	// no wait needs a way to cancel it.
	longestHold = 10 * time.Millisecond
)

// A Limiter has a place for each core. It need not be exact, so each kind of work may have its own.
// It is safe for concurrent use.
type Limiter struct{ held chan struct{} }

// NewLimiter returns one whose places are all free.
func NewLimiter() Limiter { return Limiter{make(chan struct{}, runtime.GOMAXPROCS(0))} }

// Acquire waits until work on a body of that size may begin. The caller calls release once, when it is done.
func (l Limiter) Acquire(size int64) (release func()) {
	if size <= light {
		return func() {}
	}
	l.held <- struct{}{}
	runtime.Gosched() // a goroutine that a channel wakes runs next, so one holder after another would keep the core
	overrun := time.AfterFunc(longestHold, func() { <-l.held })
	return func() {
		if overrun.Stop() {
			<-l.held
		}
	}
}
