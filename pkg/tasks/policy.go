package tasks

import (
	"fmt"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// Codes that a [Decision] carries in place of the verdict's.
const (
	// CodeOutcomeUnknown marks an unrepeatable request whose answer was lost.
	CodeOutcomeUnknown = "outcome_unknown"
	// CodeDeadline marks a task whose next attempt would start past its deadline.
	CodeDeadline = "deadline_exceeded"
)

// Policy is a source's rules for retrying.
type Policy struct {
	// Deadline bounds the time from a task's first attempt to the start of its
	// last. LocationDeadline, if set, replaces it for a task with a location.
	// Zero is no bound.
	Deadline, LocationDeadline time.Duration
	Jitter                     Jitter
	// Each class that is retried has an allowance of its own.
	Transport, Server, Corrupt, Throttled Backoff
	// Idempotent says that all the source's requests may be repeated.
	Idempotent bool
}

// DefaultPolicy returns the policy of a source that has no settings.
func DefaultPolicy() Policy {
	return Policy{
		Deadline:  6 * time.Hour,
		Jitter:    FullJitter,
		Transport: Backoff{Attempts: 3, Base: 250 * time.Millisecond, Cap: 5 * time.Second},
		Server:    Backoff{Attempts: 3, Base: time.Second, Cap: 30 * time.Second},
		Corrupt:   Backoff{Attempts: 2, Base: time.Second, Cap: 5 * time.Second},
		Throttled: Backoff{Attempts: 8, Base: 5 * time.Second, Cap: 2 * time.Minute},
	}
}

// Charges counts the failures that were a task's own, by class.
type Charges struct {
	Transport int `json:"transport,omitzero"`
	Server    int `json:"server,omitzero"`
	Corrupt   int `json:"corrupt,omitzero"`
	Throttled int `json:"throttled,omitzero"`
}

// Progress is what a task has used up. The zero value is a task not yet tried.
type Progress struct {
	// Attempts counts all that was sent, charged or not.
	Attempts int     `json:"attempts,omitzero"`
	Charged  Charges `json:"charged,omitzero"`
	// Spent is the time on the deadline clock. The caller keeps it, and stops
	// it while the whole source waits.
	Spent time.Duration `json:"spent,omitzero"`
	// LastDelay is the latest backoff, without any wait that the server asked for.
	LastDelay time.Duration `json:"last_delay,omitzero"`
}

// Attempt is how one sending of a task ended.
type Attempt struct {
	Verdict classify.Verdict
	// Free says that it failed in a source's incident or through the caller's
	// own fault, as one of class route or scope worker always has. It is then
	// not charged, and is retried even under NoRetry.
	Free bool
}

// Decision is what follows an attempt.
type Decision struct {
	// Outcome is Completed, Failed, or Deferred, which means retry after Delay.
	Outcome Outcome
	Delay   time.Duration
	// Code and Reason are set unless the task completed.
	Code, Reason string
	// Exhausted says that the task failed only for lack of attempts or time.
	Exhausted bool
}

// Decide counts an attempt and says what follows. draw is uniform in [0,1).
//
// The classes auth, refused, invalid and permanent fail even when Free: a
// caller that can fix their cause requeues the task itself.
//
// A request that is not repeatable is retried only if it provably was not
// acted on. Delay is never below the verdict's Wait, and that wait never
// counts toward the deadline.
func (p Policy) Decide(t Task, before Progress, a Attempt, draw float64) (Progress, Decision) {
	v, after := a.Verdict, before
	after.Attempts++
	if v.Class == classify.OK {
		return after, Decision{Outcome: Completed}
	}

	backoff, charged := p.allowance(v, &after.Charged)
	if charged == nil {
		return after, Decision{Outcome: Failed, Code: v.Code, Reason: v.Reason}
	}
	if !v.NotActedOn && !t.Repeatable(p.Idempotent) {
		return after, unrepeatable(t, v)
	}

	if !a.Free && v.Class != classify.Route && v.Scope != classify.ScopeWorker {
		*charged++
		switch {
		case t.NoRetry:
			return after, Decision{Outcome: Failed, Code: v.Code, Reason: v.Reason + "; the task says retry: false"}
		case *charged >= backoff.Attempts:
			return after, exhausted(v.Code, fmt.Sprintf("%s; gave up after attempt %d", v.Reason, after.Attempts))
		}
	}

	// A server that names its wait has said when to come back.
	var delay time.Duration
	if v.Class != classify.Throttled || v.Wait <= 0 {
		delay = backoff.Delay(p.Jitter, *charged, before.LastDelay, draw)
		after.LastDelay = delay
	}
	wait := max(v.Wait, 0)
	if deadline := p.deadline(t); deadline > 0 && max(delay-wait, 0) >= deadline-before.Spent {
		return after, exhausted(CodeDeadline, fmt.Sprintf("%s; the deadline of %s leaves no time for a retry", v.Reason, deadline))
	}
	return after, Decision{Outcome: Deferred, Delay: max(delay, wait), Code: v.Code, Reason: v.Reason}
}

// allowance returns the backoff for v and its counter in c, which is nil if v
// is never retried.
func (p Policy) allowance(v classify.Verdict, c *Charges) (Backoff, *int) {
	switch {
	case v.Class == classify.Transport, v.Class == classify.Route, v.Scope == classify.ScopeWorker:
		return p.Transport, &c.Transport
	case v.Code == classify.CodeNotReady: // nothing has failed, so it is worth as many attempts as a throttle
		patient := p.Server
		patient.Attempts = max(p.Server.Attempts, p.Throttled.Attempts)
		return patient, &c.Server
	case v.Class == classify.Server:
		return p.Server, &c.Server
	case v.Class == classify.Corrupt:
		return p.Corrupt, &c.Corrupt
	case v.Class == classify.Throttled:
		return p.Throttled, &c.Throttled
	}
	return Backoff{}, nil
}

func (p Policy) deadline(t Task) time.Duration {
	switch {
	case t.Deadline > 0:
		return t.Deadline
	case t.Location != "" && p.LocationDeadline > 0:
		return p.LocationDeadline
	}
	return p.Deadline
}

func exhausted(code, reason string) Decision {
	return Decision{Outcome: Failed, Code: code, Reason: reason, Exhausted: true}
}

// unrepeatable fails a request that the server may have acted on.
func unrepeatable(t Task, v classify.Verdict) Decision {
	if answered := v.Class == classify.Server || v.Class == classify.Throttled; answered {
		return Decision{Outcome: Failed, Code: v.Code, Reason: fmt.Sprintf(
			"%s; a %s is retried only with an idempotency_key, or if its source says idempotent: true", v.Reason, t.method())}
	}
	return Decision{Outcome: Failed, Code: CodeOutcomeUnknown, Reason: fmt.Sprintf(
		"%s; the server may have acted on this %s, so check before sending it again", v.Reason, t.method())}
}
