package plan

import (
	"net/url"
	"strings"
	"time"

	"github.com/heed/heed/internal/scheduler/plan/route"
)

// A source with no work stays active this long, unless there are more than mostIdle such.
const (
	idleLife = 10 * time.Minute
	mostIdle = 10_000
)

// sources has every source with work, and the lists of those that need looking at.
type sources struct {
	env    *env
	byName map[string]*source
	active map[*source]struct{}
	routes route.Table
	notes  notebook

	touched []*source            // those whose gate or note may be out of date
	ready   fifo[*source]        // those that may have something to send
	askers  map[*source]struct{} // those that may have permits waiting
	idle    fifo[idling]
}

type idling struct {
	source *source
	since  time.Time
}

// listing is where an active source stands in the lists of sources.
type listing struct {
	touched, ready bool
	alarm          time.Time // when it will be touched
	idleSince      time.Time
}

func newSources(e *env) *sources {
	return &sources{
		env: e, byName: map[string]*source{}, active: map[*source]struct{}{}, askers: map[*source]struct{}{}, routes: route.Table{},
		notes: notebook{dormant: FileNotes(e.now, e.Config, e.Notes), unsaved: map[string]Note{}},
	}
}

// named returns a source, which is dormant if it is new.
func (ss *sources) named(name string) *source {
	s := ss.byName[name]
	if s == nil {
		s = &source{name: strings.Clone(name)} // or it would keep a whole row alive
		ss.byName[s.name] = s
	}
	return s
}

// known reports whether a source has work, a note or a place in the config.
func (ss *sources) known(name string) bool {
	_, noted := ss.notes.dormant[name]
	return noted || ss.byName[name] != nil || ss.env.Config.Named(name)
}

// activate starts a dormant source from what is remembered of it.
func (ss *sources) activate(s *source) *source {
	if !s.isActive() {
		s.restore(ss.env, ss.notes.dormant[s.name])
		ss.active[s] = struct{}{}
		delete(ss.notes.dormant, s.name)
		s.touch()
	}
	return s
}

// of returns a URL's source, active.
func (ss *sources) of(u *url.URL) *source { return ss.activate(ss.named(ss.env.Config.SourceOf(u))) }

// file lists a source as ready for a visit if it has work, and as idle if not.
func (ss *sources) file(s *source) {
	switch now := ss.env.now; {
	case s.hasWork():
		s.listed.idleSince = time.Time{}
		s.markReady()
	case s.listed.idleSince.IsZero():
		s.listed.idleSince = now
		ss.idle.push(idling{s, now})
	}
}

// evict forgets the sources that have been idle longest, keeping only their notes.
func (ss *sources) evict(o *origins) {
	for ss.idle.len() > 0 && (ss.idle.len() > mostIdle || ss.env.now.Sub(ss.idle.peek().since) > idleLife) {
		next := ss.idle.pop()
		s := next.source
		if !s.isActive() || !s.listed.idleSince.Equal(next.since) || s.listed.touched {
			continue
		}
		ss.notes.update(s, true)
		if !s.noted.blank() {
			ss.notes.dormant[s.name] = s.noted
		}
		o.leave(s)
		ss.env.orders.Drop = append(ss.env.orders.Drop, s.name)
		delete(ss.byName, s.name)
		delete(ss.active, s)
		s.controls = nil
	}
}

// touch says that something about a source has changed. It does nothing to a dormant one.
func (s *source) touch() {
	if s.isActive() && !s.listed.touched {
		s.listed.touched = true
		s.sources.touched = append(s.sources.touched, s)
	}
}

// touchAt touches a source at t, if t is not zero.
func (s *source) touchAt(t time.Time) {
	l := &s.listed
	if t.IsZero() || !l.alarm.IsZero() && !t.Before(l.alarm) {
		return
	}
	l.alarm = t
	s.after(t, func() {
		if l.alarm.Equal(t) {
			l.alarm = time.Time{}
			s.touch()
		}
	})
}

func (s *source) markReady() {
	if !s.listed.ready {
		s.listed.ready = true
		s.sources.ready.push(s)
	}
}
