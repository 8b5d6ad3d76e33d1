// Package health tells a broken page from a source that is down. It is told how each request ended,
// keeps the source's circuit, and returns what the planner should do about it.
package health

import (
	"cmp"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// ProbesToGiveUp is how many probes a host that has never answered a page gets, before it fails as a whole.
	ProbesToGiveUp = 3
	// GivenUpFor is how long the tasks that come for such a host fail at once.
	GivenUpFor = 10 * time.Minute

	// Throttles are part of finding a limit. They are an incident once they keep a source shut this long.
	throttledFor = 30 * time.Second
)

// Health is what one source's answers show of it.
type Health struct {
	Circuit *breaker.Breaker
	// KnownGood is the latest page that can serve as a probe, or nil.
	KnownGood *Page
	// Failure is the request to show of an outage.
	Failure status.Sample

	answered      bool      // ever, with any status
	answeredAt    time.Time // when the latest request that it answered was sent
	servedAt      time.Time // the same, for one that it served
	servedEarlier bool
	responsive    bool // ever, to the end of an answer for a page
	stalls        int  // until then: the probes that stalled, and the stalls that opened the circuit

	failingSince   time.Time // the first failure since it last served a request
	throttledSince time.Time // the first throttle since then
	throttle       status.Sample
	earlierOutage  time.Time // when an outage that an earlier term handed over began; it decides nothing

	dead      classify.Verdict
	deadUntil time.Time
}

// A Page is a GET that the source has served, which makes the best probe.
type Page struct {
	Task    tasks.Task
	URL     *url.URL
	Browser bool
}

// A Result is how one request ended.
type Result struct {
	*ticket.Report
	Sample       status.Sample
	Generation   uint64 // the circuit's, when the request was released
	Retry, Probe bool
	Robots       bool // it is a probe that asks only for robots.txt
}

// A Decision is what a Result calls for.
type Decision struct {
	Moved *breaker.Change // the circuit has opened or closed
	// Dead is set when a host that has never answered a page has had all its probes. Unless the fleet's own
	// network is at fault, the caller should GiveUp.
	Dead bool
}

// New starts from what earlier terms learned. They kept an open circuit only for a source that was Alive.
func New(circuit *breaker.Breaker, answered bool) Health {
	return Health{Circuit: circuit, answered: answered, responsive: circuit.Snapshot().Open}
}

// RestoreServed takes in that the source served pages before this term. knownGood may be nil.
func (h *Health) RestoreServed(knownGood *Page) {
	h.servedEarlier = h.servedEarlier || h.servedAt.IsZero()
	h.answered, h.responsive, h.KnownGood = true, true, cmp.Or(h.KnownGood, knownGood)
}

// ServedEarlier reports whether it served pages before this term.
func (h *Health) ServedEarlier() bool { return h.servedEarlier }

// Record takes in a request for a page, or a probe.
func (h *Health) Record(now time.Time, r Result) (d Decision) {
	failed := ticket.Failed(r.Verdict)
	h.responsive = h.responsive || !r.Robots && r.Answer.Status != 0 && !stalled(r.Verdict)
	switch {
	case r.Served():
		if r.Sent.After(h.throttledSince) {
			h.throttledSince = time.Time{}
		}
		h.servedAt, h.failingSince = clock.Later(h.servedAt, r.Sent), time.Time{}
		h.earlierOutage = time.Time{}
	case failed:
		h.failingSince = clock.Sooner(h.failingSince, r.Sent)
		h.Failure = h.Resample(h.Failure, r.Sample)
	case !r.Probe || r.Answer.Status == 0:
		return d // a throttle or a refusal counts only for a probe, as a sign of life
	}
	change, moved := h.Circuit.Record(breaker.Result{Generation: r.Generation, Failed: failed, Retry: r.Retry, Probe: r.Probe}, now)
	if moved {
		d.Moved = new(change)
	}
	// The circuit's own count will not do for stalls, since a probe of robots.txt succeeds and starts it again.
	stall := !h.responsive && stalled(r.Verdict) && (r.Probe || moved)
	if stall {
		h.stalls++
	}
	silent := r.Probe && failed && !h.answered && h.Circuit.FailedProbes() >= ProbesToGiveUp
	d.Dead = silent || stall && h.stalls > ProbesToGiveUp
	return d
}

// stalled reports whether a host took a request, and never finished its answer.
func stalled(v classify.Verdict) bool {
	return v.Class == classify.Transport && (v.Code == classify.CodeTimeout || v.Code == classify.CodeReset)
}

// Alive reports whether the source has answered, and is not one that stalls on every page.
func (h *Health) Alive() bool { return h.answered && (h.responsive || h.stalls == 0) }

// RecordAnswer takes in any request that reached the source, whatever it was for.
func (h *Health) RecordAnswer(sent time.Time) {
	h.answered, h.answeredAt = true, clock.Later(h.answeredAt, sent)
}

// RecordThrottle takes in a request that was throttled.
func (h *Health) RecordThrottle(sample status.Sample) {
	h.throttledSince, h.throttle = clock.Sooner(h.throttledSince, sample.At), sample
}

// Resample picks the sample to show of a run of failures. It is the latest, except that a probe's
// does not replace a task's from the same run: only a task has evidence and a trace.
func (h *Health) Resample(old, latest status.Sample) status.Sample {
	if latest.Job != "" || old.Job == "" || old.At.Before(h.servedAt) {
		return latest
	}
	old.At = latest.At
	return old
}

// GiveUp declares the host dead for a while, and closes the circuit so that its tasks come out to fail.
func (h *Health) GiveUp(now time.Time, last classify.Verdict) (reason string) {
	h.dead, h.deadUntil, h.stalls = NeverAnswered(last), now.Add(GivenUpFor), 0
	if h.answered {
		h.dead.Reason = "the host has never finished answering a page: " + last.Reason
	}
	h.Circuit.Reset()
	return h.dead.Reason
}

// ProbeNow cuts short an open circuit's cooldown.
func (h *Health) ProbeNow(now time.Time) {
	if circuit := h.Circuit.Snapshot(); circuit.Open {
		circuit.NextProbe = now
		h.Circuit.Restore(circuit)
	}
}

// Revive has a host that was given up tried again.
func (h *Health) Revive() { h.deadUntil = time.Time{} }

// Dead reports whether the host is given up, and the verdict on each of its tasks if so.
func (h *Health) Dead(now time.Time) (classify.Verdict, bool) { return h.dead, !now.After(h.deadUntil) }

// NeverAnswered is the verdict on a host that is given up, from that on its last request.
func NeverAnswered(last classify.Verdict) classify.Verdict {
	last.Reason = "the host has never answered: " + last.Reason
	return last
}

// MayBeOutage reports whether a task that is out of attempts may only have met a source that is down:
// the source has served nothing since the task first failed.
func (h *Health) MayBeOutage(failedAt time.Time, v classify.Verdict, d tasks.Decision) bool {
	theirs := (ticket.Failed(v) || v.Class == classify.Throttled) && v.Scope != classify.ScopeWorker
	return theirs && d.Exhausted && d.Code != tasks.CodeDeadline && !h.servedAt.After(failedAt)
}

// Answered reports whether the source has ever answered, in this term or an earlier one.
func (h *Health) Answered() bool { return h.answered }

// AnsweredAt is when the latest request that the source answered was sent.
func (h *Health) AnsweredAt() time.Time { return h.answeredAt }

// ServedAt is when the latest request that the source served was sent.
func (h *Health) ServedAt() time.Time { return h.servedAt }

// FailingSince is when the present run of failures began, or zero.
func (h *Health) FailingSince() time.Time { return h.failingSince }

// OutageSince is FailingSince, counting earlier terms too.
func (h *Health) OutageSince() time.Time { return clock.Sooner(h.earlierOutage, h.failingSince) }

// RestoreOutage takes up an outage that began in an earlier term.
func (h *Health) RestoreOutage(since time.Time, failure status.Sample) {
	h.earlierOutage, h.Failure = since, failure
}

// Outage says why the circuit is open, with the latest error.
func (h *Health) Outage() string {
	if h.Failure.Reason == "" {
		return h.Circuit.Reason()
	}
	return h.Circuit.Reason() + ": " + h.Failure.Reason
}

// ThrottledSince is when the present run of throttles began, or zero.
func (h *Health) ThrottledSince() time.Time { return h.throttledSince }

// RestoreThrottle takes up a run of throttles that began in an earlier term.
func (h *Health) RestoreThrottle(since time.Time, sample status.Sample) {
	h.throttledSince, h.throttle = since, sample
}

// Throttling reports whether the source has served nothing since it last throttled.
func (h *Health) Throttling() bool { return !h.throttledSince.IsZero() }

// Troubles lists the source's outage and its long throttle, if it has them. unexplained says that its
// pause came from an earlier term, with no reason.
func (h *Health) Troubles(now, pausedUntil time.Time, unexplained bool) (troubles []status.Trouble) {
	if c := h.Circuit; c.State(now) != breaker.Closed {
		troubles = append(troubles, status.Trouble{
			Kind: journal.ChangeCircuitOpen, Reason: h.Outage(), Since: h.OutageSince(), NextProbe: c.NextProbe(), Sample: h.Failure,
		})
	}
	inherited := unexplained && h.servedAt.IsZero() && pausedUntil.After(now)
	if inherited || h.Throttling() && clock.Later(pausedUntil, h.throttle.At).Sub(h.throttledSince) >= throttledFor {
		troubles = append(troubles, status.Trouble{
			Kind: status.Throttled, Reason: h.throttle.Reason, Since: h.throttledSince, NextProbe: pausedUntil, Sample: h.throttle,
		})
	}
	return troubles
}
