package heedhttp

import (
	"net/http"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// An Error is why a request came to nothing. An [http.Client] wraps it, so look with [errors.As].
type Error struct {
	// Class is that of the last attempt. If none was judged, it is that of the answers which have
	// stopped the source, or else empty.
	Class classify.Class
	// Code is short and stable, and Reason is for a person. Besides the codes of verdicts there are
	// those of waits, such as "paused", "circuit_open" and "retry_budget"; "robots_disallowed";
	// and "no_scheduler".
	Code, Reason string
	// RetryAt is the earliest time at which to try again. It is zero if nobody has named one.
	RetryAt time.Time
	// Attempts counts the times that the request was sent.
	Attempts int

	// Status, Header and Body are those of the last attempt's answer, if it had one. Body is at
	// most the first MiB, as it came.
	Status int
	Header http.Header
	Body   []byte

	cause error
}

// Error gives the code and the reason.
func (e *Error) Error() string { return "heed: " + e.Code + ": " + e.Reason }

// Unwrap gives the error of the last attempt, and the context's if that is what ended the request.
// A wait that would outlast the context's deadline matches [context.DeadlineExceeded] at once.
func (e *Error) Unwrap() error { return e.cause }
