package plan

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/scheduler/plan/crowd"
	"github.com/heed/heed/internal/scheduler/plan/route"
)

// A source with no work stays active this long, unless there are more than mostIdle such.
const (
	idleLife = 10 * time.Minute
	mostIdle = 10_000
)

// sources has the active sources, and the lists of those that need looking at. The others are dormant: only a
// lane in some backlog, or a note, so that a million are cheap.
type sources struct {
	env    *env
	byName map[string]*source
	routes route.Table
	notes  notebook

	crowds  crowd.Watch
	tarpits tarpits
	numbers uint64 // given out in groups' lines so far

	touched     []*source            // those whose gate or note may be out of date
	ready       fifo[*source]        // those that may have something to send
	withPermits map[*source]struct{} // those that may have permits waiting
	idle        fifo[idling]
}

type idling struct {
	source *source
	since  time.Time
}

// listing is where an active source stands in the lists of sources.
type listing struct {
	touched, ready bool
	forSlot        bool      // it waits in tarpits
	alarm          time.Time // when it will be touched
	idleSince      time.Time
}

func newSources(e *env) *sources {
	return &sources{
		env: e, byName: map[string]*source{}, withPermits: map[*source]struct{}{}, routes: route.Table{},
		notes: notebook{dormant: FileNotes(e.now, e.Config, e.Notes), unsaved: map[string]Note{}},
	}
}

// known reports whether a source has work, a note or a place in the config.
func (ss *sources) known(name string) bool {
	_, noted := ss.notes.dormant[name]
	open, _ := ss.dormantTasks(name)
	return noted || open > 0 || ss.byName[name] != nil || ss.env.Config.Named(name) || slices.Contains(ss.env.Config.GroupNames(), name)
}

// dormantTasks counts the open tasks of a source that is not active, and the retries among them.
func (ss *sources) dormantTasks(name string) (open, retries int) {
	for _, j := range ss.env.jobs {
		o, r := j.backlog.Peek(name)
		open, retries = open+o, retries+r
	}
	return open, retries
}

// activate returns a source. One that was dormant starts from what is remembered of it.
func (ss *sources) activate(name string) *source {
	if s := ss.byName[name]; s != nil {
		return s
	}
	s := &source{name: strings.Clone(name)} // or it would keep a whole row alive
	s.restore(ss.env, ss.notes.dormant[name])
	ss.byName[s.name] = s
	delete(ss.notes.dormant, name)
	for _, j := range ss.env.jobs {
		j.laneAt(s)
	}
	if s.noted.Group != "" {
		s.membership.joinLearned(ss.activate(s.noted.Group).group)
	}
	s.touch()
	return s
}

// of returns a URL's source, active.
func (ss *sources) of(u *url.URL) *source { return ss.activate(ss.env.Config.SourceOf(u)) }

// file lists a source as ready for a visit if it has work, and as idle if not.
func (ss *sources) file(s *source) {
	switch now := ss.env.now; {
	case s.hasWork():
		s.listed.idleSince = time.Time{}
		s.markReady()
	case s.listed.idleSince.IsZero():
		s.listed.idleSince = now
		ss.idle.push(idling{s, now})
		s.membership.handOverPace()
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
		s.listed.touched = true // so that leaving its groups does not list it again
		s.membership.leaveAll()
		ss.env.orders.Drop = append(ss.env.orders.Drop, s.name)
		delete(ss.byName, s.name)
		s.controls = nil
	}
}

// touch says that something about a source has changed. It does nothing to one that has been evicted.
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

// names lists the sources that are active or have a note.
func (ss *sources) names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(ss.byName)), maps.Keys(ss.notes.dormant))
}
