package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// mostLosses is how many workers may die holding one task, in case it is what kills them.
const mostLosses = 3

// Hear takes in the ledger's news. A report on a ticket that is not out is a repeat, and is dropped.
func (p *Planner) Hear(now time.Time, news dispatch.News) {
	p.now = now
	p.crew.age(now)
	if news.Members != nil {
		p.muster(news.Members)
	}
	for _, token := range news.Recalled {
		if f := p.land(token); f != nil {
			if w := f.worker; w != nil && f.overdue(now) && w.heardAt.Before(f.sendAt) {
				w.standBack(now, "silent", "it has not been taking its tickets")
			}
			p.returned(f, ticket.Stop{})
		}
	}
	for i := range news.Reports {
		r := &news.Reports[i]
		f := p.land(r.Token)
		switch {
		case f == nil:
			p.Overhear(now, r.Answer.FinalURL, r.Answered(), r.Verdict)
		case r.Lost:
			p.lost(f)
		case r.Unsent != nil:
			p.returned(f, *r.Unsent)
		default:
			p.locate(f, r)
			p.answered(f, r)
		}
	}
	p.attend()
}

// muster takes in the workers as they now describe themselves. One in trouble makes room in the
// windows of its tickets' sources.
func (p *Planner) muster(members []dispatch.Member) {
	if p.crew.muster(members); !p.crew.troubled {
		return
	}
	for _, f := range p.flights {
		if f.worker != nil && f.worker.troubled() {
			p.touch(f.source)
		}
	}
}

// returned takes back a ticket that was never used, and learns from what stopped it.
func (p *Planner) returned(f *flight, stop ticket.Stop) {
	it, s := f.item, f.source
	s.pace.Cancel()
	p.trialOver(f)
	if w := f.worker; w != nil && stop.Cause != "" {
		w.heardAt = p.now
	}
	switch stop.Cause {
	case ticket.Paused:
		s.gatePause = clock.Later(s.gatePause, stop.Until)
	case ticket.OverVolume, ticket.OverTraffic, ticket.Braked, ticket.Paced:
		s.stop = stop
	case ticket.Untuned, ticket.Held:
		s.tunedAt = time.Time{}
	case ticket.Unfit:
		p.unfit(f, stop)
	case ticket.OverBudget:
		if it.isTask() {
			p.postpone(it, stop.Until)
			return
		}
	default:
	}
	p.enqueue(it)
}

func (p *Planner) unfit(f *flight, stop ticket.Stop) {
	w := f.worker
	if w == nil {
		return
	}
	w.cannotServe(f.item.home.name, p.now)
	f.source.stop = ticket.Stop{Cause: ticket.Unfit, Detail: fmt.Sprintf("worker %s: %s", w.Name, stop.Detail)}
}

// lost deals with a request whose worker vanished after the gate had let it through.
func (p *Planner) lost(f *flight) {
	it := f.item
	f.source.pace.Cancel()
	f.source.volume.count(p.now, 1)
	p.trialOver(f)
	if !it.isTask() {
		p.lostErrand(f)
		return
	}
	r := &ticket.Report{Sent: cmp.Or(f.sendAt, p.now), Verdict: classify.Verdict{
		Class: classify.Transport, Scope: classify.ScopeWorker, Code: ticket.CodeLeaseLost,
		Reason: "its worker vanished while the request was in flight",
	}}
	if f.worker != nil {
		r.Worker = f.worker.Name
	}
	it.losses++
	if f.source.probe == it {
		f.source.probe = nil
	}
	p.settle(f, r)
}

func (p *Planner) lostErrand(f *flight) {
	it := f.item
	if it.kind == ticket.Permit {
		p.retireErrand(it)
		return
	}
	it.chain = nil
	p.point(it, it.own, p.sourceOf(it.own)) // which need not be its home
	p.enqueue(it)
}

// Overhear keeps the wait in an answer that is otherwise of no use, such as one to an earlier term's
// errand or to a permit that has expired.
func (p *Planner) Overhear(now time.Time, address string, answered time.Time, v classify.Verdict) {
	p.now = now
	until := answered.Add(v.Wait)
	if u, err := weburl.Parse(address); err == nil && v.Wait > 0 && until.After(now) {
		s := p.sourceOf(u)
		s.gatePause, s.pauseReason, s.sample = clock.Later(s.gatePause, until), v.Reason, u
		p.recallAll(s)
		p.touch(s)
	}
}

// locate finds where a ticket of an earlier term went, which may have been a redirect's hop.
func (p *Planner) locate(f *flight, r *ticket.Report) {
	if !f.released.IsZero() || f.item.ended {
		return
	}
	if u, err := weburl.Parse(r.Answer.FinalURL); err == nil {
		f.source = p.sourceOf(u)
		p.point(f.item, u, f.source)
		p.touch(f.source)
	}
}

// answered takes in a request that was sent. What it says of the worker, the route and the source
// comes first, since that decides whether the task is to blame.
func (p *Planner) answered(f *flight, r *ticket.Report) {
	it, s := f.item, f.source
	if s.stop.Cause == ticket.Unfit {
		s.stop = ticket.Stop{}
	}
	p.judgeWorker(f, r)
	p.judgeRoute(f, r)
	p.observePace(f, r)
	if it.session != nil && r.Cookies != nil {
		it.session.cookies = it.session.cookies.Merge(r.Cookies)
	}
	if len(p.Observers) > 0 && it.isTask() {
		it.hops = append(it.hops, observer.Request{
			URL: it.url.Redacted(), Source: s.name, Worker: r.Worker, Status: r.Answer.Status, Released: f.released,
			SendAt: f.sendAt, Sent: r.Sent, Phases: r.Phases, Latency: r.Latency, Duration: r.Duration,
		})
	}
	if r.Redirect != nil && !it.ended && p.redirected(f, r) {
		return
	}
	p.judgeSource(f, r)
	if it.isTask() {
		p.settle(f, r)
		return
	}
	p.retireErrand(it)
	if it.done != nil {
		it.done(r)
	}
}

// redirected lines up an attempt's next hop, at the gate of whichever source that belongs to.
func (p *Planner) redirected(f *flight, r *ticket.Report) bool {
	it := f.item
	u, err := weburl.Parse(r.Redirect.URL())
	if err != nil {
		r.Verdict = classify.Verdict{
			Class: classify.Permanent, Scope: classify.ScopeRequest, Code: classify.CodeBadURL,
			Reason: "a redirect leads to a bad URL: " + err.Error(),
		}
		return false
	}
	next := p.sourceOf(u)
	if next != f.source {
		p.judgeSource(f, r) // it has done all that was asked of it
		if f.source == it.home && it.isTask() && twins(it.url, u) {
			it.home.twin = next
		}
	}
	if hold, _ := f.source.hold(p.now); hold == "" && it.isTask() {
		it.lane.job.progress = p.now // at a slow pace, a chain may outlast a run's patience
	}
	it.chain = r.Redirect
	p.point(it, u, next)
	if r.Verdict.Wait > 0 && next != f.source { // the wait is for the next hop too, and no pause holds that
		var delayed waitlist
		delayed.park(it)
		next.obstructed = true
		p.after(r.Answered().Add(r.Verdict.Wait), func() { p.unpark(&delayed) })
	} else {
		p.enqueue(it)
	}
	return true
}

// judgeSource tells the circuit and the watch for blocks how a request for a page ended.
func (p *Planner) judgeSource(f *flight, r *ticket.Report) {
	it, s, v := f.item, f.source, r.Verdict
	probe := s.probe == it
	if probe {
		s.probe = nil
	}
	blameless := v.Scope == classify.ScopeWorker || v.Class == classify.Route || v.Code == tasks.CodeOutcomeUnknown
	if blameless || it.ended || it.kind == ticket.Robots || it.kind == ticket.Login || it.kind == ticket.Control && !probe {
		return
	}
	p.judgeHealth(f, r, probe)
	p.judgeAccess(f, r, probe)
}

func (p *Planner) retireErrand(it *item) {
	it.ended = true
	p.rewind(it)
}
