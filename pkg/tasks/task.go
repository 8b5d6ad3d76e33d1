// Package tasks defines a task, the one request that a user wants answered,
// the retry policy that decides what follows each attempt at it, and the Asynq
// task that brings attempts to a worker.
//
// Everything here is pure: the caller supplies the time spent and the random
// draw, so the same input always gives the same decision.
package tasks

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Task is one request, with how it is to be scheduled and retried. Its JSON is
// the form in which heed stores it, and not that of a line in a list.
type Task struct {
	// URL is sent as given, less its fragment.
	URL string `json:"url,omitzero"`
	// Method is GET when empty.
	Method string      `json:"method,omitzero"`
	Header http.Header `json:"headers,omitzero"`
	Body   string      `json:"body,omitzero"`
	// IdempotencyKey is sent as Idempotency-Key, and makes any method repeatable.
	IdempotencyKey string `json:"key,omitzero"`
	// Priority orders a source's tasks, higher first.
	Priority int `json:"priority,omitzero"`
	// Location is where the request must come from, such as "de/berlin".
	Location string `json:"location,omitzero"`
	// Deadline, counted from the first attempt, replaces the policy's.
	Deadline time.Duration `json:"deadline,omitzero"`
	// NoRetry makes the first failure that is the task's own its last.
	NoRetry bool `json:"no_retry,omitzero"`
	// Meta is the user's own data, carried untouched into the results.
	Meta json.RawMessage `json:"meta,omitzero"`
}

// safeMethods only read (RFC 9110, section 9.2.1).
var safeMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}

// Repeatable reports whether the request may be sent again after the server
// may have acted on it. That is so if its method only reads, if it has an
// IdempotencyKey, or if sourceIdempotent says so of all its source's requests.
func (t Task) Repeatable(sourceIdempotent bool) bool {
	return sourceIdempotent || t.IdempotencyKey != "" || slices.Contains(safeMethods, t.method())
}

func (t Task) method() string {
	return strings.ToUpper(cmp.Or(t.Method, http.MethodGet))
}

// Outcome is where a task stands. Each task has exactly one.
type Outcome string

// The outcomes. All but Deferred are final.
const (
	Completed Outcome = "completed" // valid, and stored
	Failed    Outcome = "failed"    // given up
	Excluded  Outcome = "excluded"  // deliberately not fetched
	Deferred  Outcome = "deferred"  // still waiting for an attempt
)
