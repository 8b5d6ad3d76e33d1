package plan

import "time"

// The bounds of what a report counts for. A store that is slower than the upper one holds fetching back.
const leastLag, mostLag = 30 * time.Millisecond, 500 * time.Millisecond

// A roundTrip measures what it takes to hear that a slot is free and get a ticket to it. A page is
// reported only once its body is stored, so a slow store needs more tickets out to keep the same pace.
type roundTrip struct {
	lag time.Duration // from an answer to its report: an exponentially weighted moving average
}

func (t *roundTrip) record(lag time.Duration) { t.lag += (min(lag, mostLag) - t.lag) / 16 }

func (t *roundTrip) seconds() float64 { return (max(t.lag, leastLag) + lead).Seconds() }
