// Package observer is how traces, metrics, alerts and logs hear of the planner's decisions.
package observer

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/ticket"
)

// An Observer is told of what is decided, as it is decided. It must not block, and must not change
// what it is given. After a takeover it may hear again of the last second or so.
type Observer interface {
	Attempted(Attempted)
	Ended(Ended)
	Changed(journal.Change)
}

// Attempted is one attempt at a task.
type Attempted struct {
	*journal.Attempt
	Job, TraceID, Method string
	Records              int
	NewSession           bool
	Requests             []Request // one, and another for each redirect
}

// A Request is the course of one ticket that was used.
type Request struct {
	URL, Source, Worker    string
	Status                 int
	Released, SendAt, Sent time.Time
	ticket.Phases
	Latency, Duration time.Duration
}

// Ended is a task's outcome.
type Ended struct {
	*journal.End
	Job       string
	Began     time.Time // when its first attempt in this term was released; zero if it had none
	Exhausted bool      // it ran out of attempts or time
}
