package dispatch

import (
	"time"

	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

// Hold is why a source is shut to all but probes. Empty means that it is open.
type Hold string

// The holds. HoldOperator stops probes too.
const (
	HoldOperator Hold = "operator"
	HoldCircuit  Hold = "circuit_open"
	HoldChecking Hold = "checking"
	HoldBlocked  Hold = "blocked"
)

// Limits is what a source's gate enforces.
type Limits struct {
	Rate      float64 // requests a second
	Slots     int
	Hold      Hold
	Circuit   breaker.State
	Position  breaker.Snapshot // of that circuit
	BarePause time.Duration    // for a throttle that states no wait

	RetryRate    float64
	RetryReserve int
	Volume       int // requests in any VolumeSpan; 0 for no limit
	VolumeSpan   time.Duration
	Bandwidth    int64 // bytes a second; 0 for no limit

	Groups string // whose gates a request passes too, with spaces between

	// After this many in a row the gate stops the source briefly, until the scheduler has decided.
	MaxFailures, MaxRefusals int
}

// A Tuning sets a source's limits, and tells the gate what it may not know.
type Tuning struct {
	Source string
	Limits
	PausedUntil time.Time          // lengthens the pause; nothing shortens it
	Spent       []ratelimit.Bucket // volume already used
}
