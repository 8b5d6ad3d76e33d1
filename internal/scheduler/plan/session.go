package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// CodeNoRoute is the code of a task whose location no route offers.
const CodeNoRoute = "no_such_location"

// A session binds a route and its cookies. A sticky one serves a source's tasks until it expires; a
// rotating one serves one task. Either way a task keeps its session through timeouts and throttles.
type session struct {
	name    string
	route   *route // nil is direct
	cookies cookies.Jar
	grant   int // the generation of the credential that the cookies belong with
	sticky  bool
	expires time.Time
	seen    bool // by observers
}

// pool is the proxies that an item must go through, or nil. A redirect cannot lead out of its pool.
func (p *Planner) pool(it *item) *config.Pool {
	if name := it.home.policy.Pool; name != "" {
		return p.Config.Pools[name]
	}
	return p.Config.Pools[it.at.policy.Pool]
}

// within reports whether a route's location lies in the one wanted: de/berlin is within de.
func within(offered, wanted string) bool {
	offered, wanted = strings.ToLower(offered), strings.ToLower(wanted)
	return wanted == "" || offered == wanted || strings.HasPrefix(offered, wanted+"/")
}

// offered fails a task whose location no route offers.
func (p *Planner) offered(it *item) bool {
	if it.Location == "" || !it.isTask() {
		return true
	}
	pool := p.pool(it)
	if pool != nil && slices.ContainsFunc(pool.Proxies, func(x config.Proxy) bool { return within(x.Location, it.Location) }) {
		return true
	}
	p.end(it, ending{
		outcome: tasks.Failed, class: classify.Route, code: CodeNoRoute,
		reason: fmt.Sprintf("no route in the pool of %s offers the location %q", it.home.name, it.Location),
	})
	return false
}

// routed gives an item a session on a healthy route, if it needs one. If there is none it is
// parked: nothing falls back to a direct connection.
func (p *Planner) routed(it *item) bool {
	s, pool := it.at, p.pool(it)
	sticky := it.home.policy.Session.Mode == config.Sticky && it.kind != ticket.Robots
	if pool == nil && !sticky {
		it.session = nil
		return true
	}
	if it.session == nil && it.route == nil && sticky {
		if it.session = it.listingSession(); it.session == nil {
			if shared := it.home.sessions[it.Location]; shared != nil && p.now.Before(shared.expires) {
				it.session = shared
			}
		}
	}
	if it.session != nil && p.fits(it, pool, it.session.route) {
		return true
	}

	var route *route
	if pool != nil {
		var wake time.Time
		if route, wake = p.pickRoute(it, pool); route == nil {
			p.strand(it, wake)
			return false
		}
	}
	it.session = &session{name: p.unique(), route: route, sticky: sticky && it.route == nil}
	if it.session.sticky && (route == nil || !route.shut() && !s.path(route).shut()) {
		if it.home.sessions == nil {
			it.home.sessions = map[string]*session{}
		}
		it.session.expires = p.now.Add(it.home.policy.Session.Lifetime)
		it.home.sessions[it.Location] = it.session
	}
	return true
}

// fits reports whether an item may go on using a route.
func (p *Planner) fits(it *item, pool *config.Pool, r *route) bool {
	if pool == nil || r == nil {
		return pool == nil && r == nil
	}
	listed := slices.ContainsFunc(pool.Proxies, func(x config.Proxy) bool { return x.Name == r.name })
	return listed && r.usableBy(it.at.path(r), p.now)
}

// pickRoute takes a pool's routes in turn. If none will do, it says when one may.
func (p *Planner) pickRoute(it *item, pool *config.Pool) (_ *route, wake time.Time) {
	if it.route != nil && p.fits(it, pool, it.route) {
		return it.route, wake
	}
	s, elsewhere := it.at, false
	for range pool.Proxies {
		s.nextPath = (s.nextPath + 1) % len(pool.Proxies)
		proxy := pool.Proxies[s.nextPath]
		r := p.route(proxy.Name)
		way := s.path(r)
		switch usable := r.usableBy(way, p.now); {
		case !within(proxy.Location, it.Location):
			elsewhere = elsewhere || usable
		case usable:
			return r, time.Time{}
		default:
			wake = clock.Sooner(wake, clock.Later(clock.Later(r.turn(way), way.until), p.now))
		}
	}
	s.obstructed = s.obstructed || elsewhere // tasks for other locations may be behind this one
	return nil, clock.Later(wake, p.now.Add(time.Second))
}

func (p *Planner) strand(it *item, until time.Time) {
	s := it.at
	s.stranded.park(it)
	if len(s.stranded) == 1 || until.Before(s.strandedUntil) {
		s.strandedUntil = until
		p.after(until, func() {
			if s.controls != nil {
				p.unpark(&s.stranded)
			}
		})
	}
}

// identity is who an item's next request goes as. Cookies and tokens stay within its own source.
func (p *Planner) identity(it *item) (id ticket.Identity) {
	login := &it.home.login
	if it.needsCredential() {
		id.Bearer, id.Cookies = login.grant.Bearer, login.grant.Cookies
	}
	s := it.session
	if s == nil {
		return id
	}
	if s.route != nil {
		id.Route = s.route.name
	}
	if s.grant != login.generation {
		s.grant, s.cookies = login.generation, nil
	}
	if s.sticky && it.at == it.home && it.kind != ticket.Login {
		id.Session, id.Cookies = s.name, id.Cookies.Merge(s.cookies)
	}
	return id
}

func (p *Planner) cost(it *item, requests int, bytes int64) float64 {
	pool := p.pool(it)
	if pool == nil {
		return 0
	}
	return pool.Price.PerRequest*float64(requests) + pool.Price.PerGB*float64(bytes)/1e9
}
