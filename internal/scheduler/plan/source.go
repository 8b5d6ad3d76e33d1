package plan

import (
	"net/url"
	"strings"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// A source with no work keeps its controls this long, unless there are more than mostIdle such.
	idleLife = 10 * time.Minute
	mostIdle = 10_000

	changesKept = 20
)

// A source is dormant until its turn comes: only a name and its lanes, so that a million are cheap.
type source struct {
	name  string
	lanes []*lane
	known string // a URL that worked in an earlier term
	*controls
}

// controls is the state of a source that is awake.
type controls struct {
	policy  *config.Policy
	pace    *ratelimit.Pace
	circuit *breaker.Breaker
	volume  volume
	health  health
	access  access
	login   credential

	sessions      map[string]*session // the sticky ones, by location
	paths         map[*route]*path
	stranded      waitlist // for a route
	strandedUntil time.Time
	nextPath      int
	proxyFailures int // in a row, with no pool

	errands, front queue[*item]
	retries        agenda[*item]
	permits        []*item
	permitsTurn    bool
	flights        []*flight
	parked         int     // items on waitlists
	obstructed     bool    // some of those will be there for long
	away           int     // its items that a redirect has taken to other sources
	twin           *source // the same site with or without www., once a page has redirected there
	nextLane       int
	probe          *item

	origins     []*origin
	crawlDelay  time.Duration
	duration    time.Duration // a running mean of its requests'
	budgetAt    time.Time     // when the retry budget will be whole again
	stop        ticket.Stop   // the latest that holds for the whole source
	gatePause   time.Time     // a pause that only the gate knew of
	pauseReason string
	suspended   bool     // by an operator
	sample      *url.URL // any of its URLs

	gate      dispatch.Tuning
	tunedAt   time.Time
	noted     Note
	changes   []journal.Change
	alarm     time.Time
	idleSince time.Time
	queued    bool // in Planner.ready
	touched   bool // in Planner.touched
}

type idling struct {
	source *source
	since  time.Time
}

func (p *Planner) source(name string) *source {
	s := p.sources[name]
	if s == nil {
		s = &source{name: strings.Clone(name)} // or it would keep a whole row alive
		p.sources[s.name] = s
	}
	return s
}

// rouse gives a source its controls, starting from what is remembered of it.
func (p *Planner) rouse(s *source) *source {
	if s.controls != nil {
		return s
	}
	p.equip(s, p.notes[s.name])
	p.awake[s] = struct{}{}
	delete(p.notes, s.name)
	p.touch(s)
	return s
}

func (p *Planner) sourceOf(u *url.URL) *source { return p.rouse(p.source(p.Config.SourceOf(u))) }

// touch says that something about an awake source has changed.
func (p *Planner) touch(s *source) {
	if s.controls != nil && !s.touched {
		s.touched = true
		p.touched = append(p.touched, s)
	}
}

// attend brings the gate and the note of each touched source up to date, and lines it up for a visit.
func (p *Planner) attend() {
	for i := 0; i < len(p.touched); i++ { //nolint:intrange // the list grows meanwhile
		s := p.touched[i]
		s.touched = false
		p.weighHeld(s)
		p.retune(s)
		p.note(s, false)
		switch {
		case s.hasWork():
			s.idleSince = time.Time{}
			p.lineUp(s)
		case s.idleSince.IsZero():
			s.idleSince = p.now
			p.idle.push(idling{s, p.now})
		}
	}
	clear(p.touched)
	p.touched = p.touched[:0]
}

func (p *Planner) lineUp(s *source) {
	if !s.queued {
		s.queued = true
		p.ready.push(s)
	}
}

// touchAt touches a source at t, if t is not zero.
func (p *Planner) touchAt(s *source, t time.Time) {
	c := s.controls
	if t.IsZero() || !c.alarm.IsZero() && !t.Before(c.alarm) {
		return
	}
	c.alarm = t
	p.after(t, func() {
		if c.alarm.Equal(t) {
			c.alarm = time.Time{}
			p.touch(s)
		}
	})
}

// evict forgets the sources that have been idle longest, keeping only their notes.
func (p *Planner) evict() {
	for p.idle.len() > 0 && (p.idle.len() > mostIdle || p.now.Sub(p.idle.peek().since) > idleLife) {
		next := p.idle.pop()
		s := next.source
		if s.controls == nil || !s.idleSince.Equal(next.since) || s.touched {
			continue
		}
		if p.note(s, true); !s.noted.blank() {
			p.notes[s.name] = s.noted
		}
		p.leaveOrigins(s)
		p.orders.Drop = append(p.orders.Drop, s.name)
		delete(p.sources, s.name)
		delete(p.awake, s)
		s.controls = nil
	}
}

// backlog counts the tasks that are still in lanes.
func (s *source) backlog() (n int) {
	for _, l := range s.lanes {
		n += l.queue.Len()
	}
	return n
}

// busy reports whether the source has requests to come, whatever becomes of its held tasks.
func (s *source) busy() bool {
	return s.errands.len()+s.front.len()+s.retries.len()+len(s.permits)+len(s.flights)+s.parked > 0 || s.backlog() > 0
}

// backedUp reports whether so many of the source's tasks wait where redirects took them that it should
// send no more after them. A twin is the same server, so its waits are kept almost at once.
func (s *source) backedUp() bool {
	if s.away < burst {
		return false
	}
	t := s.twin
	return s.away >= mostParked || t != nil && t.controls != nil && t.front.len()+t.parked >= burst
}

func twins(a, b *url.URL) bool {
	return strings.TrimPrefix(a.Host, "www.") == strings.TrimPrefix(b.Host, "www.")
}

func (s *source) hasWork() bool { return len(s.lanes) > 0 || s.away > 0 || s.busy() || s.held() > 0 }

// change records a turn in how a source is treated, in the journal of every job that it concerns.
func (p *Planner) change(s *source, kind, reason string, until time.Time) {
	c := journal.Change{At: p.now, Source: s.name, Kind: kind, Reason: reason, Until: until, Rate: s.pace.State(p.now).Rate}
	s.changes = append(s.changes[max(0, len(s.changes)-changesKept+1):], c)
	for _, l := range s.lanes {
		l.job.record(journal.Event{Change: &c})
	}
	for _, o := range p.Observers {
		o.Changed(c)
	}
	p.touch(s)
}
