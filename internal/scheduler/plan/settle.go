package plan

import (
	"fmt"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// mostFreeAttempts bounds the attempts that one task is let off for its source's strain or a wrong
	// location, since the page itself may be the cause.
	mostFreeAttempts = 5
	// mostLostLeases is how many workers may die holding one task, in case it is what kills them.
	mostLostLeases = 3
)

// A settlement is one attempt at a task, from its last report to what follows it.
type settlement struct {
	*flight
	report  *ticket.Report
	origins *origins
	// See judge.
	curable, shared bool
}

// settle records a task's attempt and decides what follows it. The retry policy has the first word;
// decide may then hold a verdict that the source's health could still overturn.
func (st settlement) settle() {
	it, s, r, v := st.item, st.source, st.report, st.report.Verdict
	if it.ended() {
		return
	}
	if r.Partial != nil {
		it.partial = r.Partial.OrNil()
	}
	attempt := st.describe()
	d, free := st.applyPolicy(attempt.Duration)
	it.lastAt = r.Answered()
	it.last = ending{
		outcome: d.Outcome, class: v.Class, code: d.Code, reason: d.Reason, exhausted: d.Exhausted,
		answer: r.Answer, listingEnd: r.ListingEnd,
	}
	if !s.shut() && v.Class != classify.Route {
		it.lane.job.progress = s.now
	}
	it.lane.judgeContract(it, r)

	attempt.Decision = st.decide(d)
	if attempt.Decision == journal.DecisionRetry {
		attempt.NextAt = clock.Later(r.Answered().Add(d.Delay), s.pace.State(s.now).PausedUntil)
		if !free {
			it.progress.Spent += max(d.Delay-v.Wait, 0)
		}
	}
	st.record(attempt)
	st.carryOut(attempt)
}

// applyPolicy charges the attempt to the task, unless it is free: the failure belongs to an incident
// of the source or its group, or the attempt brought a download further.
func (st settlement) applyPolicy(took time.Duration) (d tasks.Decision, free bool) {
	it, s, v := st.item, st.source, st.report.Verdict
	if !st.firstHop() && !it.repeatable() {
		v.NotActedOn = false // an earlier hop may have been
	}
	switch {
	case st.report.Advanced, st.shared, s.shut() && !s.suspended, st.generation != s.health.Circuit.Generation():
		free = true
	case st.strained() && it.freeAttempts < mostFreeAttempts:
		free = true
		it.freeAttempts++
	default:
		it.progress.Spent += took
	}
	charged := it.progress.Charged
	it.progress, d = it.home.policy.Retry.Decide(it.Task.Task, it.progress, tasks.Attempt{Verdict: v, Free: free}, s.Rand.Float64())
	if it.progress.Charged != charged {
		s.held.noteCharge(it, charged)
	}
	if v.Class != classify.OK {
		it.failedAt, it.avoid = clock.Sooner(it.failedAt, st.report.Answered()), st.worker
	}
	if d.Outcome != tasks.Deferred {
		return d, free
	}

	// The policy never charges these two, so they need bounds of their own.
	if route.WrongLocation(v) {
		it.freeAttempts++
	}
	if v.Code == ticket.CodeLeaseLost && it.lostLeases >= mostLostLeases || route.WrongLocation(v) && it.freeAttempts > mostFreeAttempts {
		reason := fmt.Sprintf("%s; gave up after attempt %d", v.Reason, it.progress.Attempts)
		d = tasks.Decision{Outcome: tasks.Failed, Code: v.Code, Reason: reason, Exhausted: true}
	}
	return d, free
}

// strained reports whether the source failed while it was paused for overload, or failed in a way that
// each worker must find out for itself.
func (st settlement) strained() bool {
	s, v := st.source, st.report.Verdict
	overloaded := v.Class == classify.Server || v.Code == classify.CodeTimeout
	return v.Code == failure.CodeHTTP2 || overloaded && !s.pace.State(s.now).PausedUntil.IsZero()
}

func (st settlement) decide(d tasks.Decision) string {
	it, v := st.item, st.report.Verdict
	turnedAway := v.Code == classify.CodeForStatus(http.StatusUnauthorized) && st.firstHop() // so it was not acted on
	switch {
	case d.Outcome == tasks.Completed:
		return journal.DecisionComplete
	case d.Outcome == tasks.Deferred:
		return journal.DecisionRetry
	case v.Code == failure.CodeGuarded, v.Code == content.CodePastLastPage, v.Code == content.CodeRedirectExcluded:
		return journal.DecisionExclude
	case it.lane.job.ending != nil:
		return journal.DecisionFail
	case st.curable && (it.repeatable() || turnedAway):
		return journal.DecisionRetry
	case ticket.Refused(v) && (it.repeatable() || turnedAway && it.needsCredential()), it.at.health.MayBeOutage(it.failedAt, v, d):
		return journal.DecisionHold
	}
	return journal.DecisionFail
}

func (st settlement) carryOut(a *journal.Attempt) {
	it := st.item
	switch a.Decision {
	case journal.DecisionComplete:
		complete(it, st.report, st.origins)
	case journal.DecisionExclude:
		it.last.outcome = tasks.Excluded
		it.end(it.last)
	case journal.DecisionFail:
		it.end(it.last)
	case journal.DecisionHold:
		it.rewind()
		it.hold(st.source, st.route)
	case journal.DecisionRetry:
		it.rewind()
		it.retry = false
		if st.curable || route.ProxyFailed(st.report.Verdict) {
			it.enqueue() // the source has seen no failure of this task's own
		} else {
			it.backOff(a.NextAt)
		}
	}
}

// describe gives the attempt as far as is known before it is decided.
func (st settlement) describe() *journal.Attempt {
	it, r := st.item, st.report
	a := &journal.Attempt{
		ID: it.ID, URL: it.URL, Source: it.home.name, Round: it.round, At: r.Sent,
		Duration: r.Duration, Latency: r.Latency, Worker: r.Worker, Status: r.Answer.Status,
		Bytes: r.Bytes, Verdict: r.Verdict, Location: it.Location, Route: st.route.Name(),
	}
	if c := it.chain; c != nil {
		a.At, a.Duration, a.Bytes = c.Began, r.Answered().Sub(c.Began), c.Bytes+r.Bytes
		for _, hop := range c.Hops {
			a.Redirects = append(a.Redirects, weburl.Redact(hop))
		}
	}
	if st.source != it.home {
		a.Target = st.source.name
	}
	if r.Verdict.Class != classify.OK {
		a.Evidence = r.Answer.Body
	}
	if it.session != nil {
		a.Session, a.Sticky = it.session.Name, it.session.Sticky
	}
	if st.route != nil && it.pool() != nil {
		price, requests := it.pool().Price, 1+len(a.Redirects)+r.Background
		a.Cost = price.PerRequest*float64(requests) + price.PerGB*float64(a.Bytes)/1e9
	}
	return a
}

func (st settlement) record(a *journal.Attempt) {
	it, j := st.item, st.item.lane.job
	a.Number, a.Progress, a.Partial = it.progress.Attempts, it.progress, it.partial
	if a.Decision == journal.DecisionRetry || a.Decision == journal.DecisionHold {
		a.TraceID, a.Losses, a.Excuses = j.traceID(it.ID), it.lostLeases, it.freeAttempts
	}
	j.record(journal.Event{Attempt: a})
	if len(j.env.Observers) == 0 {
		return
	}
	seen := observer.Attempted{
		Attempt: a, Job: j.name, TraceID: j.traceID(it.ID), Method: it.Method,
		Records: len(st.report.Answer.Records), Requests: it.requests,
	}
	if it.session != nil {
		seen.NewSession = !it.session.Seen
		it.session.Seen = true
	}
	for _, o := range j.env.Observers {
		o.Attempted(seen)
	}
}
