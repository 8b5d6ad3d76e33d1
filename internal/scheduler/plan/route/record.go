package route

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// A Result is how one request through a route ended.
type Result struct {
	*ticket.Report
	Route    *Route
	Kind     ticket.Kind
	Trial    bool
	Sample   status.Sample
	ServedAt time.Time     // when the source last served a request, by any route
	Cooldown time.Duration // the source's, after a refusal
}

// A Change takes a route out of use until a time or, if that is zero, brings it back.
type Change struct {
	Reason string
	Until  time.Time
}

// WrongLocation reports whether a page showed that its proxy is not where it claims to be.
func WrongLocation(v classify.Verdict) bool { return v.Code == content.CodeLocation }

// ProxyFailed reports whether the proxy itself failed.
func ProxyFailed(v classify.Verdict) bool { return v.Class == classify.Route && !WrongLocation(v) }

// Record learns from a request that went through a proxy of a pool. There can be two changes: an answer
// shows that the proxy works, and may also show that it is no good for this source.
func (rt *Router) Record(now time.Time, r Result) (changes []Change) {
	route, way, v := r.Route, rt.path(r.Route), r.Verdict
	switch {
	case v.Scope == classify.ScopeWorker:
		return nil
	case ProxyFailed(v):
		way.proxyFailingSince = clock.Sooner(way.proxyFailingSince, r.Sent)
		if route.answeredAt.After(way.proxyFailingSince) { // it has worked for another source since
			return rt.strike(now, r, &way.quarantine)
		}
		return rt.strike(now, r, &route.quarantine)
	case r.Answer.Status != 0:
		route.answeredAt, way.proxyFailingSince = clock.Later(route.answeredAt, r.Sent), time.Time{}
		changes = restore(r, &route.quarantine)
	}
	switch {
	case WrongLocation(v):
		changes = append(changes, rt.strike(now, r, &way.quarantine)...)
	case v.Class == classify.Transport:
		way.failingSince = clock.Sooner(way.failingSince, r.Sent)
		if r.ServedAt.After(clock.Later(way.failingSince, way.servedAt)) { // the other routes work
			changes = append(changes, rt.strike(now, r, &way.quarantine)...)
		}
	case ticket.Refused(v) && r.Trial && way.shut():
		changes = append(changes, rt.Quarantine(now, route, r.Sample, "it is still refused: "+v.Reason, r.Cooldown))
	case r.Served() && r.Kind != ticket.Robots:
		way.failingSince, way.servedAt = time.Time{}, clock.Later(way.servedAt, r.Sent)
		changes = append(changes, restore(r, &way.quarantine)...)
	}
	return changes
}

// RecordUnpooled learns from a request that used no pool. If a proxy keeps failing all the same, such as
// the environment's, there is no other route to try, so it says how long the source should wait.
func (rt *Router) RecordUnpooled(v classify.Verdict) (wait time.Duration) {
	if !ProxyFailed(v) {
		rt.failures = 0
		return 0
	}
	rt.failures++
	if rt.failures < strikesInRow {
		return 0
	}
	return clock.Backoff(time.Second, rt.failures-strikesInRow, longestQuarantine)
}

// Quarantine takes a route out of use for this source.
func (rt *Router) Quarantine(now time.Time, r *Route, sample status.Sample, reason string, wait time.Duration) Change {
	return rt.shut(now, r, &rt.path(r).quarantine, sample, reason, wait)
}

func (rt *Router) strike(now time.Time, r Result, q *quarantine) []Change {
	q.strikes++
	if q.shut() && r.Trial || !q.shut() && q.strikes >= strikesInRow {
		wait := clock.Backoff(firstQuarantine, q.rounds, longestQuarantine)
		return []Change{rt.shut(now, r.Route, q, r.Sample, r.Verdict.Reason, wait)}
	}
	return nil
}

func (rt *Router) shut(now time.Time, r *Route, q *quarantine, sample status.Sample, reason string, wait time.Duration) Change {
	scope := "for this source"
	if q == &r.quarantine {
		scope = "for all sources"
	}
	q.rounds++
	q.since, q.until = clock.Sooner(q.since, now), now.Add(wait)
	q.source, q.sample = cmp.Or(q.source, rt.source), sample
	q.reason = fmt.Sprintf("route %s is out of use %s: %s", r.name, scope, reason)
	return Change{Reason: q.reason, Until: q.until}
}

func restore(r Result, q *quarantine) []Change {
	switch {
	case !q.shut():
		q.strikes = 0
	case r.Trial:
		*q = quarantine{}
		return []Change{{Reason: fmt.Sprintf("route %s works again", r.Route.name)}}
	}
	return nil
}
