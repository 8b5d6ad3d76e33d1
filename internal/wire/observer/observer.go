// Package observer is how traces, metrics, alerts and logs hear of the planner's decisions.
package observer

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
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
	URL, Source, Worker string
	Status              int
	Released, Sent      time.Time
	ticket.Phases
	Latency, Duration time.Duration
}

// Work is a worker's own account of a ticket that it has used.
type Work struct {
	Request
	Traceparent, Method string
	Resends             int // the task's attempts before this one, and this one's hops
	Verdict             classify.Verdict
	Stages              []Stage
}

// A Stage is a part of the work that follows a request, such as judging or storing it.
type Stage struct {
	Name         string
	Began, Ended time.Time
}

// Ended is a task's outcome.
type Ended struct {
	*journal.End
	Job       string
	Began     time.Time // when its first attempt in this term was released; zero if it had none
	Exhausted bool      // it ran out of attempts or time
}
