package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// Hear takes in the ledger's news. A report on a ticket that is not out is a repeat, and is dropped.
func (p *Planner) Hear(now time.Time, news dispatch.News) {
	p.now = now
	p.workers.age(now)
	if news.Members != nil {
		p.updateWorkers(news.Members)
	}
	for _, c := range news.Circuits {
		p.sources.activate(c.Source).adoptCircuit(c.Position)
	}
	for name, n := range news.SentByOthers {
		if s := p.sources.byName[name]; s != nil && s.isActive() {
			s.pace.CountOthers(n)
			s.volume.count(now, n)
		}
	}
	for _, token := range news.Revoked {
		f := p.flights.land(token)
		if f != nil {
			if w := f.worker; w != nil && f.overdue(now) && w.heardAt.Before(f.sendAt) {
				w.coolDown(now, "silent", "it has not been taking its tickets")
			}
			p.hearUnsent(f, ticket.Stop{})
		}
	}
	for i := range news.Reports {
		r := &news.Reports[i]
		f := p.flights.land(r.Token)
		switch {
		case f == nil:
			p.Overhear(now, r)
		case r.Lost:
			p.hearLost(f)
		case r.Unsent != nil:
			p.hearUnsent(f, *r.Unsent)
		case r.Answer.Carried:
			p.hearCarried(f.item, r)
		default:
			p.hearAnswer(f, r)
		}
	}
	p.refresh()
}

// updateWorkers takes in the workers as they now describe themselves. One in trouble makes room in the
// windows of its tickets' sources.
func (p *Planner) updateWorkers(members []dispatch.Member) {
	p.workers.update(members)
	if !p.workers.troubled {
		return
	}
	for _, f := range p.flights.bySerial {
		if f.worker != nil && f.worker.troubled() {
			f.source.touch()
		}
	}
}

// hearUnsent takes back a ticket that was never used, and learns from what stopped it.
func (p *Planner) hearUnsent(f *flight, stop ticket.Stop) {
	it, s, w := f.item, f.source, f.worker
	f.cancelTurns()
	if w != nil && stop.Cause != "" {
		w.heardAt = p.now
	}
	switch stop.Cause {
	case ticket.Paused:
		s.pace.keepPause(stop.Until)
	case ticket.OverVolume, ticket.OverTraffic, ticket.Braked, ticket.Paced:
		s.pace.keepStop(stop)
	case ticket.Untuned, ticket.Held:
		s.gate.invalidate()
	case ticket.Unfit:
		if w != nil {
			w.cannotServe(it.home.name, p.now)
			s.pace.keepStop(ticket.Stop{Cause: ticket.Unfit, Detail: fmt.Sprintf("worker %s: %s", w.Name, stop.Detail)})
		}
	case ticket.OverBudget:
		if it.isTask() {
			it.backOff(stop.Until)
			return
		}
	default:
	}
	it.enqueue()
}

// hearLost deals with a request whose worker vanished after the gate had let it through.
func (p *Planner) hearLost(f *flight) {
	it, s := f.item, f.source
	f.cancelTurns()
	s.volume.count(p.now, 1)
	switch {
	case it.permit != nil:
		it.discard()
	case it.isTask():
		r := &ticket.Report{Sent: cmp.Or(f.sendAt, p.now), Verdict: classify.Verdict{
			Class: classify.Transport, Scope: classify.ScopeWorker, Code: ticket.CodeLeaseLost,
			Reason: "its worker vanished while the request was in flight",
		}}
		if f.worker != nil {
			r.Worker = f.worker.Name
		}
		it.lostLeases++
		s.prober.clear(it)
		settlement{flight: f, report: r, origins: p.origins}.settle()
	default:
		it.chain = nil
		it.point(it.own, p.sources.of(it.own)) // which need not be its home
		it.enqueue()
	}
}

// hearAnswer takes in a request that was sent. What it says of the worker, the route and the source
// comes first, since that decides whether the task is to blame.
func (p *Planner) hearAnswer(f *flight, r *ticket.Report) {
	it := f.item
	if f.released.IsZero() && !it.ended() { // an earlier term's ticket may have been a redirect's hop
		if u, err := weburl.Parse(r.Answer.FinalURL); err == nil {
			f.source = p.sources.of(u)
			f.source.touch()
			it.point(u, f.source)
		}
	}
	if f.worker != nil && !it.browser { // a browser's page is rendered before it is reported
		p.workers.roundTrip.record(p.now.Sub(r.Answered()))
	}
	j := newJudge(f, r, p.network)
	j.judgeWorker()
	f.source.routing.record(f, r, j.sample)
	j.judgePace()
	if len(p.Observers) > 0 && it.isTask() {
		it.requests = append(it.requests, observer.Request{
			URL: it.url.Redacted(), Source: f.source.name, Worker: r.Worker, Status: r.Answer.Status, Released: f.released,
			Sent: r.Sent, Phases: r.Phases, Latency: r.Latency, Duration: r.Duration,
		})
	}
	if r.Redirect != nil && !it.ended() {
		u, err := weburl.Parse(r.Redirect.URL())
		if err == nil {
			p.followRedirect(j, u)
			return
		}
		r.Verdict = classify.Verdict{
			Class: classify.Permanent, Scope: classify.ScopeRequest, Code: classify.CodeBadURL,
			Reason: "a redirect leads to a bad URL: " + err.Error(),
		}
	}
	j.judgeSource()
	if it.isTask() {
		settlement{flight: f, report: r, origins: p.origins, curable: j.curable, shared: j.shared}.settle()
		return
	}
	it.discard()
	if it.done != nil {
		it.done(r)
	}
}

// followRedirect lines up an attempt's next hop, at the gate of whichever source that belongs to.
func (p *Planner) followRedirect(j *judge, u *url.URL) {
	it, from, r := j.item, j.source, j.report
	to := p.sources.of(u)
	if to != from {
		j.judgeSource() // it has done all that was asked of it
		if from == it.home && it.isTask() && weburl.Site(it.url) == weburl.Site(u) {
			from.twin = to
		}
	}
	if !from.shut() && it.isTask() {
		it.lane.job.progress = p.now // at a slow pace, a chain may outlast a run's patience
	}
	it.chain = r.Redirect
	it.point(u, to)
	if r.Verdict.Wait > 0 && to != from { // the wait is for the next hop too, and no pause holds that
		var delayed waitlist
		delayed.park(it)
		to.obstructed = true
		p.after(r.Answered().Add(r.Verdict.Wait), delayed.unpark)
		return
	}
	it.enqueue()
}

// Overhear keeps the wait in a report that is otherwise of no use, such as one on an earlier term's
// errand or on a permit that has expired. Only the report on a page names its URL.
func (p *Planner) Overhear(now time.Time, r *ticket.Report) {
	p.now = now
	until := r.Answered().Add(r.Verdict.Wait)
	if r.Verdict.Wait <= 0 || !until.After(now) {
		return
	}
	var s *source
	switch u, err := weburl.Parse(r.Answer.FinalURL); {
	case err == nil:
		s = p.sources.of(u)
		s.sample = u
	case r.Source != "":
		s = p.sources.activate(r.Source)
	default:
		return
	}
	s.pace.keepPause(until)
	s.pace.explainPause(r.Verdict.Reason, s.pace.pauseSample)
	s.revokeAll()
	s.touch()
}
