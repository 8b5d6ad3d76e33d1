package ratelimit

import (
	"time"

	"github.com/heed/heed/pkg/classify"
)

// Settings are the bounds within which a Pace moves.
type Settings struct {
	Start       float64 // requests a second to begin with
	Ceiling     float64 // requests a second never to pass; Start, if zero
	Concurrency int     // the most requests in flight
	Jitter      float64 // 0 to 1: how far a gap may differ from the mean, which it leaves unchanged
	QuotaShare  float64 // 0 to 1: how much of an advertised quota to use; all of it, if zero
}

// usable returns the nearest settings that a Pace can work with.
func (s Settings) usable() Settings {
	if !(s.Start > 0) {
		s.Start = slowest
	}
	if !(s.Ceiling > 0) {
		s.Ceiling = s.Start
	}
	s.Start = min(s.Start, s.Ceiling)
	s.Concurrency = max(s.Concurrency, 1)
	if !(s.Jitter > 0) {
		s.Jitter = 0
	}
	s.Jitter = min(s.Jitter, 1)
	if !(s.QuotaShare > 0 && s.QuotaShare < 1) {
		s.QuotaShare = 1
	}
	return s
}

// Signal is what an answer says about the load on its source.
type Signal int

// The signals. Only a Success raises the pace or gives a latency sample.
const (
	Success     Signal = iota // the source served the request
	Throttle                  // it asked for less: a 429, or its like
	Unavailable               // a 503 that states no wait
	Timeout                   // no answer came in time
	Failure                   // an error that says nothing of load, such as a 500
	Neutral                   // any other ending, such as a 403
)

// Observation is the ending of one request.
type Observation struct {
	Sent, Received time.Time     // when the request left, and when it ended
	Latency        time.Duration // the source's own part, at best the time to the first byte
	Signal         Signal
	Wait           time.Duration  // what the source asked for, counted from Received
	Quota          classify.Quota // what it advertised, if anything
}

// State is what a Pace allows for now. [Pace.Next] holds to the rate and the
// pause; holding to the concurrency is the caller's work.
type State struct {
	Rate        float64       // requests a second; an advertised quota may space turns more widely
	Limit       float64       // the source's learned or advertised limit, or 0
	Concurrency int           // 1 until a request succeeds after a pause
	PausedUntil time.Time     // zero unless a pause is running
	BarePause   time.Duration // the pause to impose at once on a throttle that states no wait
}

// Change is a cut, a learned limit, or the undoing of either.
type Change struct {
	At     time.Time
	Rate   float64 // the pace after it
	Reason string
}

// Snapshot is the part of a Pace that outlives a process. It is zero if nothing was learned.
type Snapshot struct {
	Limit       float64   `json:"limit,omitzero"` // requests a second
	PausedUntil time.Time `json:"paused_until,omitzero"`
}
