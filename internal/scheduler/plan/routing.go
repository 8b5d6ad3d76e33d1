package plan

import (
	"cmp"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// CodeNoRoute is the code of a task whose location no route offers.
const CodeNoRoute = "no_such_location"

// routing gives a source's requests their sessions and routes, and parks those for which no route is left.
type routing struct {
	source   *source
	router   route.Router
	sessions route.Sessions
	waiting  waitlist
	retryAt  time.Time
}

// pool is the proxies that an item must go through, or nil. A redirect cannot lead out of its pool.
func (it *item) pool() *config.Pool {
	return it.at.Config.Pools[cmp.Or(it.home.policy.Pool, it.at.policy.Pool)]
}

// assign gives an item a session on a healthy route, if it needs one. If there is none it is parked:
// nothing falls back to a direct connection.
func (rt *routing) assign(it *item) (ready bool) {
	s, pool, shared := rt.source, it.pool(), &it.home.routing.sessions
	mode := it.policy().SessionMode()
	sticky := mode == config.Sticky && it.kind != ticket.Robots || mode == config.PerListing && it.isTask()
	if pool == nil && !sticky {
		it.session = nil
		return true
	}
	sticky = sticky && it.pinned == nil
	if sticky && it.session == nil {
		it.session = takeListingSession(it)
	}
	joins := sticky && mode == config.Sticky // the session that the source's tasks share
	if joins && it.session == nil {
		it.session = shared.Shared(s.now, it.Location)
	}
	if it.session != nil && rt.router.Fits(s.now, pool, it.session.Route) {
		return true
	}

	picked, shortage := rt.router.Pick(s.now, pool, it.Location, it.pinned)
	if shortage != nil {
		rt.park(it, *shortage)
		return false
	}
	it.session = &route.Session{Name: s.unique(), Route: picked, Sticky: sticky}
	if joins && !rt.router.Shut(picked) {
		shared.Share(it.session, it.Location, s.now.Add(lifetime(it.home.policy.Session, pool)))
	}
	return true
}

// lifetime is how long a shared session lasts. A crawl that did not ask for sessions, and has no other
// route to move to, would only lose its cookies by starting a new one.
func lifetime(s config.Session, pool *config.Pool) time.Duration {
	if s.Mode == "" && pool == nil {
		return 365 * 24 * time.Hour
	}
	return s.Lifetime
}

func (rt *routing) park(it *item, shortage route.Shortage) {
	s := rt.source
	s.obstructed = s.obstructed || shortage.Elsewhere // tasks for other locations may be behind this one
	rt.waiting.park(it)
	if len(rt.waiting) == 1 || shortage.Until.Before(rt.retryAt) {
		rt.retryAt = shortage.Until
		s.after(rt.retryAt, rt.waiting.unpark)
	}
}

// record tells the router and the session how a request ended.
func (rt *routing) record(f *flight, r *ticket.Report, sample status.Sample) {
	it, s, v := f.item, rt.source, r.Verdict
	if f.route == nil {
		wait := rt.router.RecordUnpooled(v)
		if wait > 0 {
			s.pace.keepStop(ticket.Stop{Cause: ticket.Unfit, Until: s.now.Add(wait), Detail: "the proxy keeps failing: " + v.Reason})
			s.revokeAll()
		}
	} else {
		if v.Scope != classify.ScopeWorker && (route.ProxyFailed(v) || route.WrongLocation(v)) {
			it.session = nil
		}
		changes := rt.router.Record(s.now, route.Result{
			Report: r, Route: f.route, Kind: it.kind, Trial: f.trial, Sample: sample,
			ServedAt: s.health.ServedAt(), Cooldown: s.policy.Refusal.Cooldown,
		})
		for _, c := range changes {
			rt.apply(f.route, c)
		}
	}
	if it.session != nil && r.Cookies != nil {
		it.session.Keep(r.Cookies)
	}
}

// quarantine takes a route that the source is blocking out of use.
func (rt *routing) quarantine(r *route.Route, sample status.Sample, reason string) {
	change := rt.router.Quarantine(rt.source.now, r, sample, reason, rt.source.policy.Refusal.Cooldown)
	rt.apply(r, change)
}

func (rt *routing) apply(r *route.Route, c route.Change) {
	s := rt.source
	if c.Until.IsZero() {
		s.record(journal.ChangeRouteRestored, c.Reason, time.Time{})
		rt.waiting.unpark()
		return
	}
	for _, f := range s.flights {
		if f.route == r {
			f.revoke()
		}
	}
	s.record(journal.ChangeQuarantine, c.Reason, c.Until)
}

// identityOf is who an item's next request goes as. Cookies and tokens stay within its own source.
func identityOf(it *item) (id ticket.Identity) {
	login := &it.home.login
	if it.needsCredential() {
		id.Bearer, id.Cookies = login.Grant().Bearer, login.Grant().Cookies
	}
	s := it.session
	if s == nil {
		return id
	}
	id.Route = s.Route.Name()
	jar := s.Cookies(login.Generation())
	if s.Sticky && it.at == it.home && it.kind != ticket.Login {
		id.Session, id.Cookies = s.Name, id.Cookies.Merge(jar)
	}
	return id
}

func (rt *routing) forgetSessions() { rt.sessions = route.Sessions{} }
