package route

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/status"
)

// A Router picks the routes for one source, and learns from what happens on them.
type Router struct {
	source   string
	table    Table
	paths    map[*Route]*path
	next     int
	failures int // in a row, of a proxy that is in no pool
}

// A Shortage is why no route will do for a request now.
type Shortage struct {
	Until     time.Time // when one may
	Elsewhere bool      // other locations have one
}

// NewRouter returns the Router of a source.
func NewRouter(source string, t Table) Router { return Router{source: source, table: t} }

// Offers reports whether any route of a pool lies in a location.
func Offers(pool *config.Pool, location string) bool {
	return pool != nil && slices.ContainsFunc(pool.Proxies, func(x config.Proxy) bool { return within(x.Location, location) })
}

// within reports whether a route's location lies in the one wanted: de/berlin is within de.
func within(offered, wanted string) bool {
	offered, wanted = strings.ToLower(offered), strings.ToLower(wanted)
	return wanted == "" || offered == wanted || strings.HasPrefix(offered, wanted+"/")
}

func (rt *Router) path(r *Route) *path {
	if rt.paths[r] == nil {
		if rt.paths == nil {
			rt.paths = map[*Route]*path{}
		}
		rt.paths[r] = &path{}
	}
	return rt.paths[r]
}

// Fits reports whether a request that must use a pool, or none, may go on using a route.
func (rt *Router) Fits(now time.Time, pool *config.Pool, r *Route) bool {
	if pool == nil || r == nil {
		return pool == nil && r == nil
	}
	listed := slices.ContainsFunc(pool.Proxies, func(x config.Proxy) bool { return x.Name == r.name })
	return listed && r.usableBy(cmp.Or(rt.paths[r], &path{}), now)
}

// Pick returns the preferred route if it fits, and otherwise takes the pool's in turn. With no pool the
// request goes direct; with one it never does.
func (rt *Router) Pick(now time.Time, pool *config.Pool, location string, preferred *Route) (*Route, *Shortage) {
	if pool == nil {
		return nil, nil
	}
	if rt.Fits(now, pool, preferred) {
		return preferred, nil
	}
	var s Shortage
	for range pool.Proxies {
		rt.next = (rt.next + 1) % len(pool.Proxies)
		proxy := pool.Proxies[rt.next]
		r := rt.table.named(proxy.Name)
		way := rt.path(r)
		switch usable := r.usableBy(way, now); {
		case !within(proxy.Location, location):
			s.Elsewhere = s.Elsewhere || usable
		case usable:
			return r, nil
		default:
			s.Until = clock.Sooner(s.Until, clock.Later(clock.Later(r.trialAt(way), way.until), now))
		}
	}
	s.Until = clock.Later(s.Until, now.Add(time.Second))
	return nil, new(s)
}

// ShutHere reports whether a route is quarantined for this source in particular.
func (rt *Router) ShutHere(r *Route) bool { return rt.paths[r] != nil && rt.paths[r].shut() }

// Shut reports whether a route is quarantined, for this source or for all.
func (rt *Router) Shut(r *Route) bool { return r != nil && r.shut() || rt.ShutHere(r) }

// StartTrial keeps other requests off a quarantined route until EndTrial.
func (rt *Router) StartTrial(r *Route) { r.trial, rt.path(r).trial = r.shut(), rt.ShutHere(r) }

// EndTrial says that the trial is back, used or not.
func (rt *Router) EndTrial(r *Route) { r.trial, rt.path(r).trial = false, false }

// TrialNow cuts short this source's own quarantines.
func (rt *Router) TrialNow(now time.Time) {
	for _, way := range rt.paths {
		if way.shut() {
			way.until = now
		}
	}
}

// Wait says that no route is left, with one route's reason.
func (rt *Router) Wait(until time.Time) *status.Wait {
	w := &status.Wait{Code: status.NoHealthyRoute, Reason: "no healthy route is left", Until: until}
	for r, way := range rt.paths {
		if reason := cmp.Or(r.reason, way.reason); reason != "" {
			w.Reason += "; " + reason
			break
		}
	}
	return w
}

// Troubles lists the routes that are out of use for this source alone.
func (rt *Router) Troubles() (troubles []status.Trouble) {
	for r, way := range rt.paths {
		if way.shut() && !r.shut() {
			troubles = append(troubles, way.trouble(r))
		}
	}
	return troubles
}
