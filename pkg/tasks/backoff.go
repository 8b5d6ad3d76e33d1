package tasks

import (
	"math"
	"time"
)

// Jitter says how a delay is spread, so that tasks that failed together do
// not come back together.
type Jitter string

// The kinds of jitter. The step is Base, doubled for each earlier failure and
// held to Cap. The zero Jitter is FullJitter.
const (
	FullJitter         Jitter = "full"         // from nothing to the step
	EqualJitter        Jitter = "equal"        // from half the step to the step
	DecorrelatedJitter Jitter = "decorrelated" // from Base to three times the last delay
)

// Backoff is the allowance for one class of failure.
type Backoff struct {
	// Attempts is how many attempts may fail in this class; the last one fails the task.
	Attempts int
	// Base is the first step, and Cap the longest delay.
	Base, Cap time.Duration
}

// Delay returns how long to wait after the nth failure, counted from 1. last
// is the previous delay, or 0, and draw is uniform in [0,1). The delay is
// never negative and never above Cap.
func (b Backoff) Delay(j Jitter, n int, last time.Duration, draw float64) time.Duration {
	base, limit := float64(b.Base), float64(b.Cap)
	low, high := 0.0, min(math.Ldexp(base, min(max(n, 1)-1, 64)), limit)
	switch j {
	case EqualJitter:
		low = high / 2
	case DecorrelatedJitter:
		// The range is capped, not the result: otherwise delays pile up on Cap.
		low, high = min(base, limit), min(3*max(base, float64(last)), limit)
	}
	delay := low + draw*(high-low)
	if delay >= limit {
		return max(b.Cap, 0)
	}
	return max(time.Duration(delay), 0)
}
