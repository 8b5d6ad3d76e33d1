package plan

import (
	"fmt"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// The decisions that the journal records with an attempt.
const (
	decideComplete = "complete"
	decideRetry    = "retry"
	decideHold     = "hold"
	decideFail     = "fail"
	decideExclude  = "exclude"
)

// mostExcuses bounds the attempts that one task is let off for its source's strain or a wrong
// location, since the page itself may be the cause.
const mostExcuses = 5

// settle records a task's attempt, and decides what follows it.
func (p *Planner) settle(f *flight, r *ticket.Report) {
	it, s := f.item, f.source
	if it.ended {
		return
	}
	v := r.Verdict
	if !f.firstHop() && !it.repeatable() {
		v.NotActedOn = false // an earlier hop may have been
	}
	attempt := p.attempt(f, r)
	charges := it.progress.Charged
	free := p.excused(f, v)
	if !free {
		it.progress.Spent += attempt.Duration
	}
	var d tasks.Decision
	it.progress, d = it.home.policy.Retry.Decide(it.Task.Task, it.progress, tasks.Attempt{Verdict: v, Free: free}, p.Rand.Float64())
	if it.progress.Charged != charges {
		s.health.charged(it, charges)
	}
	if v.Class != classify.OK {
		it.failedAt, it.avoid = clock.Sooner(it.failedAt, r.Answered()), f.worker
	}
	if d.Outcome == tasks.Deferred {
		d = it.lastStraw(v, d)
	}
	it.last = ending{
		outcome: d.Outcome, class: v.Class, code: d.Code, reason: d.Reason, exhausted: d.Exhausted,
		answer: r.Answer, listingEnd: r.ListingEnd,
	}
	it.lastAt = r.Answered()
	if hold, _ := s.hold(p.now); hold == "" && v.Class != classify.Route {
		it.lane.job.progress = p.now
	}
	p.judgeContract(it, v)

	attempt.Decision = p.decision(f, r.Verdict, d)
	if attempt.Decision == decideRetry {
		attempt.NextAt = clock.Later(r.Answered().Add(d.Delay), s.pace.State(p.now).PausedUntil)
		if !free {
			it.progress.Spent += max(d.Delay-v.Wait, 0)
		}
	}
	p.journalAttempt(it, attempt, r)
	p.carryOut(f, r, attempt)
}

// excused reports whether a failure belongs to an incident of the source, and not to the task.
func (p *Planner) excused(f *flight, v classify.Verdict) bool {
	it, s := f.item, f.source
	if hold, _ := s.hold(p.now); hold != "" && !s.suspended || f.generation != s.circuit.Generation() {
		return true
	}
	strained := v.Class == classify.Server || v.Code == classify.CodeTimeout
	learning := v.Code == failure.CodeHTTP2 // each worker must find out for itself
	if (learning || strained && !s.pace.State(p.now).PausedUntil.IsZero()) && it.excuses < mostExcuses {
		it.excuses++
		return true
	}
	return false
}

// lastStraw fails a task that has had too many of the attempts that are never charged.
func (it *item) lastStraw(v classify.Verdict, d tasks.Decision) tasks.Decision {
	if misplaced(v) {
		it.excuses++
	}
	if v.Code == ticket.CodeLeaseLost && it.losses >= mostLosses || misplaced(v) && it.excuses > mostExcuses {
		reason := fmt.Sprintf("%s; gave up after attempt %d", v.Reason, it.progress.Attempts)
		return tasks.Decision{Outcome: tasks.Failed, Code: v.Code, Reason: reason, Exhausted: true}
	}
	return d
}

func (p *Planner) decision(f *flight, v classify.Verdict, d tasks.Decision) string {
	it := f.item
	turnedAway := v.Code == classify.CodeForStatus(http.StatusUnauthorized) && f.firstHop() // so it was not acted on
	switch {
	case d.Outcome == tasks.Completed:
		return decideComplete
	case d.Outcome == tasks.Deferred:
		return decideRetry
	case v.Code == failure.CodeGuarded, v.Code == content.CodePastLastPage:
		return decideExclude
	case it.lane.job.ending != nil:
		return decideFail
	case it.mendable && (it.repeatable() || turnedAway):
		return decideRetry
	case refusal(v) && (it.repeatable() || turnedAway && it.needsCredential()), it.at.health.doubts(it, v, d):
		return decideHold
	}
	return decideFail
}

func (p *Planner) carryOut(f *flight, r *ticket.Report, a *journal.Attempt) {
	it, s := f.item, f.source
	mendable := it.mendable
	it.mendable = false
	switch a.Decision {
	case decideComplete:
		p.complete(it, r)
	case decideExclude:
		it.last.outcome = tasks.Excluded
		p.end(it, it.last)
	case decideFail:
		p.end(it, it.last)
	case decideHold:
		p.rewind(it)
		if refusal(r.Verdict) {
			s.access.suspect(f.route, it)
		} else {
			s.health.doubted = append(s.health.doubted, it)
		}
	case decideRetry:
		p.rewind(it)
		if it.retry = false; mendable || r.Verdict.Class == classify.Route && !misplaced(r.Verdict) {
			p.enqueue(it) // the source has seen no failure of this task's own
		} else {
			p.postpone(it, a.NextAt)
		}
	}
}

// attempt describes the attempt that a report ends, as far as is known before it is decided.
func (p *Planner) attempt(f *flight, r *ticket.Report) *journal.Attempt {
	it := f.item
	a := &journal.Attempt{
		ID: it.ID, URL: it.URL, Source: it.home.name, Round: it.lane.job.rounds[it.ID], At: r.Sent,
		Duration: r.Duration, Latency: r.Latency, Worker: r.Worker, Status: r.Answer.Status,
		Bytes: r.Bytes, Verdict: r.Verdict, Location: it.Location,
	}
	if c := it.chain; c != nil {
		a.At, a.Duration, a.Bytes = c.Began, r.Answered().Sub(c.Began), c.Bytes+r.Bytes
		for _, hop := range c.Hops {
			a.Redirects = append(a.Redirects, weburl.Redact(hop))
		}
	}
	if r.Verdict.Class != classify.OK {
		a.Evidence = r.Answer.Body
	}
	if it.session != nil {
		a.Session, a.Sticky = it.session.name, it.session.sticky
	}
	if f.route != nil {
		a.Route, a.Cost = f.route.name, p.cost(it, 1+len(a.Redirects)+r.Background, a.Bytes)
	}
	return a
}

func (p *Planner) journalAttempt(it *item, a *journal.Attempt, r *ticket.Report) {
	j := it.lane.job
	a.Number, a.Progress = it.progress.Attempts, it.progress
	if a.Decision == decideRetry || a.Decision == decideHold {
		a.TraceID = p.traceID(j, it.ID)
	}
	j.record(journal.Event{Attempt: a})
	j.attempts++
	if len(p.Observers) == 0 {
		return
	}
	seen := observer.Attempted{
		Attempt: a, Job: j.name, TraceID: p.traceID(j, it.ID), Method: it.Method,
		Records: len(r.Answer.Records), Requests: it.hops,
	}
	if it.session != nil {
		seen.NewSession, it.session.seen = !it.session.seen, true
	}
	for _, o := range p.Observers {
		o.Attempted(seen)
	}
}

// again gives held tasks another attempt, at no cost.
func (p *Planner) again(items []*item) {
	for _, it := range items {
		it.retry, it.failedAt = false, time.Time{}
		p.enqueue(it)
	}
}

// condemn ends held tasks with the verdicts that they got, but for those that a new grant may cure.
func (p *Planner) condemn(items ...*item) {
	for _, it := range items {
		if !it.ended && it.outlivedGrant() && it.retrials < mostRetrials {
			it.retrials++
			p.again([]*item{it})
		} else {
			p.end(it, it.last)
		}
	}
}
