// Package cores has requests take turns at the processor for their heavy work, such as unpacking and parsing.
//
// Go runs goroutines in the order that they became ready. If 256 answers arrive together, the gate's reply that would
// send the next request waits behind all of that work. So the next 256 go out together too, and the cores idle
// until those are answered. Work that waits for a turn stands in nobody's way.
package cores

import (
	"runtime"
	"time"
)

const (
	// light is the size of a body that takes less time than its turn would.
	light = 4 << 10
	// longestTurn lets others begin beside work that is long, or that has stopped to wait for something.
	longestTurn = 10 * time.Millisecond
)

// Turns has one for each core. It is safe for concurrent use.
type Turns struct{ taken chan struct{} }

// NewTurns returns Turns that are all free.
func NewTurns() Turns { return Turns{make(chan struct{}, runtime.GOMAXPROCS(0))} }

// Take waits for a turn to work on a body of that size. The caller calls end once, when the work is done.
func (t Turns) Take(size int64) (end func()) {
	if size <= light {
		return func() {}
	}
	t.taken <- struct{}{}
	runtime.Gosched() // a goroutine that a channel wakes runs next, so one turn after another would keep the core
	overrun := time.AfterFunc(longestTurn, func() { <-t.taken })
	return func() {
		if overrun.Stop() {
			<-t.taken
		}
	}
}
