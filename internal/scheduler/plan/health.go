package plan

import (
	"fmt"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// A host that has never answered fails as a whole after this many probes, and so do the tasks
	// that come for it within deadFor.
	probesToDie = 3
	deadFor     = 10 * time.Minute
)

// health tells a broken page from a source that is down.
type health struct {
	answered   bool      // ever, with any status
	answeredAt time.Time // when the latest request that it answered was sent
	wellAt     time.Time // the same, for one that it served
	worked     *worked

	streak  []*item // charged since it was last well
	doubted []*item // out of attempts, with the source not seen well since they first failed
	failing status.Sample
	since   time.Time // the first failure since it was last well

	throttledAt time.Time // the first throttle since it was last well
	throttle    status.Sample

	dead   *ending
	diedAt time.Time
}

// worked is a GET that succeeded, which makes the best probe.
type worked struct {
	task    tasks.Task
	url     *url.URL
	browser bool
}

func failed(v classify.Verdict) bool {
	return v.Class == classify.Server || v.Class == classify.Transport
}

// served reports whether the source dealt with a request as it normally would. A 404 counts.
func served(r *ticket.Report) bool {
	c := r.Verdict.Class
	return c == classify.OK || c == classify.Invalid || c == classify.Permanent && r.Answer.Status != 0
}

func (p *Planner) judgeHealth(f *flight, r *ticket.Report, probe bool) {
	it, s, v := f.item, f.source, r.Verdict
	h := &s.health
	switch {
	case served(r):
		switch {
		case v.Class != classify.OK || it.kind != ticket.Page || !it.probeworthy():
		case s == it.home:
			h.worked = &worked{tasks.Task{URL: it.URL, Header: it.Header, Location: it.Location}, it.own, it.browser}
		case s == it.home.twin: // elsewhere, a redirect's target may be good only once
			h.worked = &worked{tasks.Task{URL: it.url.String(), Location: it.Location}, it.url, it.browser}
		}
		p.well(s, r.Sent, it.isTask())
	case failed(v):
		h.since = clock.Sooner(h.since, r.Sent)
		p.resample(&h.failing, f, r)
	case !probe || r.Answer.Status == 0:
		return // a throttle or a refusal counts only as a sign of life
	}
	result := breaker.Result{Generation: f.generation, Failed: failed(v), Retry: it.retry, Probe: probe}
	if c, moved := s.circuit.Record(result, p.now); moved {
		p.circuitMoved(s, c)
	}
	if probe && failed(v) && !h.answered && s.circuit.FailedProbes() >= probesToDie && p.online(s, h.since) {
		p.giveUp(s, v)
	}
}

// well notes that a source has served a request, which settles the doubt about the tasks that
// failed before it. Each gets one more try if it was only throttled, or if several were failing
// together and a real page's success suggests that the trouble has passed.
func (p *Planner) well(s *source, sent time.Time, page bool) {
	h := &s.health
	if sent.After(h.throttledAt) {
		h.throttledAt = time.Time{}
	}
	h.wellAt, h.since = clock.Later(h.wellAt, sent), time.Time{}
	if len(h.streak)+len(h.doubted) == 0 {
		return
	}
	doubted, together := h.doubted, len(h.streak) > 1
	h.doubted = nil
	h.endStreak(false)
	for _, it := range doubted {
		if !it.pardoned && (page && together || it.last.class == classify.Throttled) {
			it.pardoned = true
			p.again([]*item{it})
		} else {
			p.end(it, it.last)
		}
	}
}

func (p *Planner) circuitMoved(s *source, c breaker.Change) {
	if c.To == breaker.Closed {
		p.change(s, journal.ChangeCircuitClosed, c.Reason, time.Time{})
		return
	}
	h := &s.health
	h.endStreak(true)
	for _, it := range h.doubted {
		if !it.ended {
			p.postpone(it, p.now)
		}
	}
	h.doubted = nil
	p.recallAll(s)
	p.change(s, journal.ChangeCircuitOpen, c.Reason+": "+h.failing.Reason, s.circuit.NextProbe())
}

// giveUp fails all the tasks of a source that has never answered.
func (p *Planner) giveUp(s *source, v classify.Verdict) {
	e := unreachable(v)
	s.health.dead, s.health.diedAt = &e, p.now
	s.circuit.Reset()
	for s.retries.len() > 0 {
		p.enqueue(s.retries.pop())
	}
	p.change(s, journal.ChangeUnreachable, e.reason, time.Time{})
}

func unreachable(v classify.Verdict) ending {
	e := endingOf(v)
	e.reason = fmt.Sprintf("the host has never answered: %s", v.Reason)
	return e
}

// verdict is what every task of the source ends with, or nil.
func (h *health) verdict(now time.Time) *ending {
	if h.dead != nil && now.Sub(h.diedAt) > deadFor {
		h.dead = nil
	}
	return h.dead
}

// charged remembers what a task would be refunded if its failures turn out to be an outage.
func (h *health) charged(it *item, before tasks.Charges) {
	if it.refund == nil {
		it.refund = &before
		h.streak = append(h.streak, it)
	}
}

func (h *health) endStreak(refund bool) {
	for _, it := range h.streak {
		if refund {
			it.progress.Charged = *it.refund
		}
		it.refund = nil
	}
	h.streak = nil
}

// doubts reports whether a task that is out of attempts may only have met a source that is down.
func (h *health) doubts(it *item, v classify.Verdict, d tasks.Decision) bool {
	theirs := (failed(v) || v.Class == classify.Throttled) && v.Scope != classify.ScopeWorker
	return theirs && d.Exhausted && d.Code != tasks.CodeDeadline && !h.wellAt.After(it.failedAt)
}

func (h *health) throttled(sample status.Sample) {
	h.throttledAt, h.throttle = clock.Sooner(h.throttledAt, sample.At), sample
}

// resample keeps the latest failure, except that a probe's does not replace a task's from the same
// run of them: only a task has evidence and a trace.
func (p *Planner) resample(sample *status.Sample, f *flight, r *ticket.Report) {
	if f.item.isTask() || sample.Job == "" || sample.At.Before(f.source.health.wellAt) {
		*sample = p.sampleOf(f, r)
	} else {
		sample.At = r.Answered()
	}
}

func (p *Planner) sampleOf(f *flight, r *ticket.Report) status.Sample {
	sample := status.Sample{
		At: r.Answered(), URL: weburl.Redact(f.item.URL), Status: r.Answer.Status,
		Class: r.Verdict.Class, Reason: r.Verdict.Reason, Evidence: r.Answer.Body,
	}
	if it := f.item; it.isTask() {
		sample.Job, sample.TraceID = it.lane.job.name, p.traceID(it.lane.job, it.ID)
	}
	return sample
}
