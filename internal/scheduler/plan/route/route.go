// Package route chooses the proxy and the session for a request, and takes failing proxies out of use.
//
// A [Route] is one proxy, and a path is one source's experience of it. Either can be quarantined: the
// route when the proxy fails for everyone, the path when it fails for one source. When a quarantine's
// time is up one request, the trial, tries it. A nil *Route is the direct connection.
package route

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

const (
	strikesInRow      = 3
	firstQuarantine   = 10 * time.Second
	longestQuarantine = 5 * time.Minute
	headStart         = 2 * time.Second // longer than a source with no route takes to look again
)

// A Table has a fleet's routes, by name.
type Table map[string]*Route

// A Route is one proxy. Its own quarantine holds for every source.
type Route struct {
	name string
	quarantine
	answeredAt time.Time // when the latest request that got an answer through it was sent
}

type path struct {
	quarantine
	failingSince      time.Time // when the source began to be out of reach this way
	proxyFailingSince time.Time // when the proxy itself began to fail this source; zero after an answer
	servedAt          time.Time // when the latest request that was served this way was sent
}

type quarantine struct {
	strikes int
	rounds  int
	since   time.Time // zero while the route is in use
	until   time.Time
	trial   bool // the trial is out
	reason  string
	source  string // where it was first noticed
	sample  status.Sample
}

func (t Table) named(name string) *Route {
	if t[name] == nil {
		t[name] = &Route{name: name}
	}
	return t[name]
}

// Troubles lists the routes that are out of use for all sources.
func (t Table) Troubles() (troubles []status.Trouble) {
	for _, r := range t {
		if r.shut() {
			troubles = append(troubles, r.trouble(r))
		}
	}
	return troubles
}

// Name is the proxy's name in the config, or empty for the direct connection.
func (r *Route) Name() string {
	if r == nil {
		return ""
	}
	return r.name
}

// trialAt is when a source may try a quarantined route. After a failed trial, the sources that the route
// has not failed go first, or one that it always fails would keep it shut for all.
func (r *Route) trialAt(way *path) time.Time {
	if r.rounds > 1 && !way.proxyFailingSince.IsZero() {
		return r.until.Add(headStart)
	}
	return r.until
}

func (r *Route) usableBy(way *path, now time.Time) bool {
	return r.usable(now) && way.usable(now) && !now.Before(r.trialAt(way))
}

func (q *quarantine) shut() bool { return !q.since.IsZero() }

func (q *quarantine) usable(now time.Time) bool { return !q.shut() || !q.trial && !now.Before(q.until) }

func (q *quarantine) trouble(r *Route) status.Trouble {
	return status.Trouble{
		Kind: journal.ChangeQuarantine, Source: q.source, Route: r.name, Reason: q.reason, Since: q.since, NextProbe: q.until, Sample: q.sample,
	}
}
