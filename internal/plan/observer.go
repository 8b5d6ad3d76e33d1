package plan

import (
	"time"

	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/ticket"
)

// The kinds of journal.Change.
const (
	ChangePace          = "pace"
	ChangePause         = "pause"
	ChangeCircuitOpen   = "circuit_open"
	ChangeCircuitClosed = "circuit_closed"
	ChangeUnreachable   = "unreachable"
	ChangeBlocked       = "blocked"
	ChangeUnblocked     = "unblocked"
	ChangeVolume        = journal.ChangeVolume
	ChangeContract      = "contract_broken"
	ChangeContractKept  = "contract_kept"
	ChangeLogin         = "login"
	ChangeAuthFailed    = "auth_failed"
	ChangeQuarantine    = "route_quarantined"
	ChangeRouteRestored = "route_restored"
	ChangeOperator      = "operator"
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
