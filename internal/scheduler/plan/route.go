package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	strikesInRow      = 3
	firstQuarantine   = 10 * time.Second
	longestQuarantine = 5 * time.Minute
	headStart         = 2 * time.Second // longer than a stranded source takes to look again
)

// A route is one proxy. Its own quarantine holds for every source.
type route struct {
	name string
	quarantine
	answeredAt time.Time // when the latest request that got an answer through it was sent
}

// A path is one source's experience of one route.
type path struct {
	quarantine
	failingSince time.Time
	struckSince  time.Time // when the proxy itself began to fail this source; zero after an answer
	wellAt       time.Time // when the latest request that it served was sent
}

// quarantine keeps a route out of use. When its time is up, one request tries it.
type quarantine struct {
	strikes int
	rounds  int
	since   time.Time // zero while the route is in use
	until   time.Time
	trial   bool // that request is out
	reason  string
	source  string // where it was first noticed
	sample  status.Sample
}

func (q *quarantine) shut() bool { return !q.since.IsZero() }

func (q *quarantine) usable(now time.Time) bool { return !q.shut() || !q.trial && !now.Before(q.until) }

// turn is when a source may try a quarantined route. After a failed trial, the sources that the route
// has not failed go first, or one that it always fails would keep it shut for all.
func (r *route) turn(way *path) time.Time {
	if r.rounds > 1 && !way.struckSince.IsZero() {
		return r.until.Add(headStart)
	}
	return r.until
}

func (r *route) usableBy(way *path, now time.Time) bool {
	return r.usable(now) && way.usable(now) && !now.Before(r.turn(way))
}

func (q *quarantine) hasten(now time.Time) {
	if q.shut() {
		q.until = now
	}
}

func (p *Planner) route(name string) *route {
	if p.routes[name] == nil {
		p.routes[name] = &route{name: name}
	}
	return p.routes[name]
}

// path returns a source's experience of a route. That of the direct route, nil, is always blank.
func (s *source) path(r *route) *path {
	if r == nil {
		return &path{}
	}
	if s.paths[r] == nil {
		if s.paths == nil {
			s.paths = map[*route]*path{}
		}
		s.paths[r] = &path{}
	}
	return s.paths[r]
}

func misplaced(v classify.Verdict) bool { return v.Code == content.CodeLocation }

// judgeRoute learns from a request that went through a proxy.
func (p *Planner) judgeRoute(f *flight, r *ticket.Report) {
	it, s, route, v := f.item, f.source, f.route, r.Verdict
	if route == nil {
		p.judgeUnpooled(s, v)
		return
	}
	way := s.path(route)
	trial := f.trial
	p.trialOver(f)
	switch {
	case v.Scope == classify.ScopeWorker:
		return
	case v.Class == classify.Route && !misplaced(v):
		it.session = nil
		blamed := &route.quarantine
		if way.struckSince = clock.Sooner(way.struckSince, r.Sent); route.answeredAt.After(way.struckSince) {
			blamed = &way.quarantine // it has worked for another source since
		}
		p.strike(f, r, blamed, trial)
		return
	case r.Answer.Status != 0:
		route.answeredAt, way.struckSince = clock.Later(route.answeredAt, r.Sent), time.Time{}
		p.restore(s, &route.quarantine, route, trial)
	}
	switch {
	case misplaced(v):
		it.session = nil
		p.strike(f, r, &way.quarantine, trial)
	case v.Class == classify.Transport:
		if way.failingSince = clock.Sooner(way.failingSince, r.Sent); s.health.wellAt.After(clock.Later(way.failingSince, way.wellAt)) {
			p.strike(f, r, &way.quarantine, trial) // the other routes work
		}
	case refusal(v) && trial && way.shut():
		p.quarantine(s, &way.quarantine, route, p.sampleOf(f, r), "it is still refused: "+v.Reason, s.policy.Refusal.Cooldown)
	case served(r) && it.kind != ticket.Robots:
		way.failingSince, way.wellAt = time.Time{}, clock.Later(way.wellAt, r.Sent)
		p.restore(s, &way.quarantine, route, trial)
	}
}

// judgeUnpooled makes a source wait while a proxy that is in no pool, such as the environment's, keeps
// failing. There is no other route to try, and its failures never use up a task's attempts.
func (p *Planner) judgeUnpooled(s *source, v classify.Verdict) {
	if v.Class != classify.Route || misplaced(v) {
		s.proxyFailures = 0
		return
	}
	if s.proxyFailures++; s.proxyFailures >= strikesInRow {
		wait := doubled(time.Second, s.proxyFailures-strikesInRow, longestQuarantine)
		s.stop = ticket.Stop{Cause: ticket.Unfit, Until: p.now.Add(wait), Detail: "the proxy keeps failing: " + v.Reason}
		p.recallAll(s)
	}
}

func (p *Planner) strike(f *flight, r *ticket.Report, q *quarantine, trial bool) {
	if q.strikes++; q.shut() && trial || !q.shut() && q.strikes >= strikesInRow {
		wait := doubled(firstQuarantine, q.rounds, longestQuarantine)
		p.quarantine(f.source, q, f.route, p.sampleOf(f, r), r.Verdict.Reason, wait)
	}
}

func (p *Planner) quarantine(s *source, q *quarantine, r *route, sample status.Sample, reason string, wait time.Duration) {
	q.since, q.until, q.source, q.sample = clock.Sooner(q.since, p.now), p.now.Add(wait), cmp.Or(q.source, s.name), sample
	q.rounds++
	scope := "for this source"
	if q == &r.quarantine {
		scope = "for all sources"
	}
	q.reason = fmt.Sprintf("route %s is out of use %s: %s", r.name, scope, reason)
	for _, f := range s.flights {
		if f.route == r {
			p.recall(f)
		}
	}
	p.change(s, journal.ChangeQuarantine, q.reason, q.until)
}

func (p *Planner) restore(s *source, q *quarantine, r *route, trial bool) {
	switch {
	case !q.shut():
		q.strikes = 0
	case trial:
		*q = quarantine{}
		p.change(s, journal.ChangeRouteRestored, fmt.Sprintf("route %s works again", r.name), time.Time{})
		p.unpark(&s.stranded)
	}
}

// startTrial marks a flight as the one that tries a quarantined route.
func (p *Planner) startTrial(f *flight) {
	if r := f.route; r != nil {
		way := f.source.path(r)
		r.trial, way.trial = r.shut(), way.shut()
		f.trial = r.trial || way.trial
	}
}

func (p *Planner) trialOver(f *flight) {
	if f.trial {
		f.trial, f.route.trial, f.source.path(f.route).trial = false, false, false
	}
}
