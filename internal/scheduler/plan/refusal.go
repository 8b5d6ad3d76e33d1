package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
)

const (
	refusalsInRow = 5   // bring on a check
	refusalsInRun = 200 // with no page between, are a block whatever the checks say: those may be cached
	checkTries    = 3
	slowShare     = 0.25
)

// access tells a private page from a block. A refused task is a suspect until the source serves a
// later request by the same route, and then fails; if the source turns out to be blocking, it waits.
type access struct {
	watches map[*route]*watch // nil is the direct route
	check   *check
	block   Block
	sample  status.Sample
	served  int // pages since the last block

	liftedAt time.Time
	slowed   float64 // a ceiling on the pace, under the action slow
}

// A watch is one route's refusals.
type watch struct {
	suspects []*item
	row, run int // since the last check, and since the last page
	spent    int // the source's volume when the row began
}

// A check shuts a source for one control request.
type check struct {
	route *route
	at    time.Time
	tries int
}

// A Block is a source's refusal to serve anything. It is zero if there is none.
type Block struct {
	Since     time.Time `json:"since"`
	NextProbe time.Time `json:"next_probe,omitzero"`
	Reason    string    `json:"reason"`
	Route     string    `json:"route,omitzero"`
	Probes    int       `json:"probes,omitzero"`
	Cached    bool      `json:"cached,omitzero"` // the URL that worked still does
}

func refusal(v classify.Verdict) bool { return v.Class == classify.Refused || v.Class == classify.Auth }

func (a *access) blocked() bool { return !a.block.Since.IsZero() }

func (a *access) watch(r *route) *watch {
	if a.watches[r] == nil {
		if a.watches == nil {
			a.watches = map[*route]*watch{}
		}
		a.watches[r] = &watch{}
	}
	return a.watches[r]
}

func (a *access) suspect(r *route, it *item) { a.watch(r).suspects = append(a.watch(r).suspects, it) }

// release gives up one route's suspects.
func (a *access) release(r *route) (suspects []*item) {
	if w := a.watches[r]; w != nil {
		suspects, w.suspects = w.suspects, nil
	}
	return suspects
}

// acquit gives up the oldest suspect that could serve as a probe, if there is one.
func (a *access) acquit() *item {
	for _, w := range a.watches {
		if i := slices.IndexFunc(w.suspects, (*item).probeworthy); i >= 0 {
			it := w.suspects[i]
			w.suspects = slices.Delete(w.suspects, i, i+1)
			return it
		}
	}
	return nil
}

// suspected is the route that a probe must take, or nil for any.
func (a *access) suspected(p *Planner) *route {
	if a.check != nil {
		return a.check.route
	}
	return p.routes[a.block.Route]
}

func (p *Planner) judgeAccess(f *flight, r *ticket.Report, probe bool) {
	it, s, v := f.item, f.source, r.Verdict
	a := &s.access
	it.route = nil
	switch {
	case served(r):
		p.admitted(f, r, probe)
	case refusal(v):
		p.resample(&a.sample, f, r)
		if v.Class == classify.Auth && (probe && p.staleProbe(it) || !probe && p.staleCredential(it)) {
			it.mendable = true
			return
		}
		if v.Class == classify.Refused && probe {
			s.login.balked = false // it got past the login
		}
		p.refused(f, v, probe)
	case probe && a.check != nil:
		p.inconclusive(s, v)
	case probe && a.blocked():
		a.block.NextProbe = p.now.Add(min(s.policy.Refusal.Cooldown, s.policy.Breaker.MaxCooldown))
	}
}

// admitted deals with a request that the source let in.
func (p *Planner) admitted(f *flight, r *ticket.Report, probe bool) {
	it, s := f.item, f.source
	a := &s.access
	if it.at == it.home && it.grant == s.login.generation {
		s.login.served, s.login.balked = true, false
	}
	if it.kind != ticket.Control {
		a.served++
	}
	if a.blocked() {
		if probe {
			p.lift(s, "a probe was served")
		}
		return
	}
	if w := a.watches[f.route]; w != nil && a.check == nil {
		w.row, w.run = 0, 0
		w.suspects = slices.DeleteFunc(w.suspects, func(suspect *item) bool {
			earlier := suspect.lastAt.Before(r.Sent)
			if earlier {
				p.condemn(suspect)
			}
			return earlier || suspect.ended
		})
	}
	if probe && a.check != nil {
		if it.kind != ticket.Control {
			a.watch(a.check.route).run = 0
		}
		p.passCheck(s)
	}
}

func (p *Planner) refused(f *flight, v classify.Verdict, probe bool) {
	it, s := f.item, f.source
	a := &s.access
	if s.path(f.route).shut() { // a straggler, or the route's own trial
		it.mendable, it.session = true, nil
		return
	}
	w := a.watch(f.route)
	if w.row++; w.row == 1 {
		w.spent = s.volume.window.Count(p.now)
	}
	w.run++
	switch {
	case a.blocked():
		if probe {
			a.block.Probes++
			a.block.NextProbe = p.now.Add(s.policy.Refusal.Cooldown)
			p.change(s, journal.ChangeBlocked, "a probe was refused: "+v.Reason, a.block.NextProbe)
		}
	case probe && a.check != nil && v.Class == classify.Auth && s.policy.Auth != nil:
		a.check, w.row, w.run = nil, 0, 0
		it.mendable = true
		p.credentialRefused(s, v)
	case probe && a.check != nil:
		p.block(f, fmt.Sprintf("%d requests in a row were refused, and so was a control: %s", w.row-1, v.Reason), false)
	case w.run >= refusalsInRun:
		p.block(f, fmt.Sprintf("%d pages in a row were refused: %s", w.run, v.Reason), true)
	case w.row >= refusalsInRow && a.check == nil:
		p.startCheck(s, f.route)
	}
}

func (p *Planner) startCheck(s *source, r *route) {
	s.access.check = &check{route: r}
	p.recallAll(s)
	p.touch(s)
}

// passCheck lets the refusals stand as the pages' own.
func (p *Planner) passCheck(s *source) {
	if c := s.access.check; c != nil {
		s.access.check, s.access.watch(c.route).row = nil, 0
		p.settleHeld(s, c.route)
	}
}

// inconclusive deals with a control that was neither served nor refused.
func (p *Planner) inconclusive(s *source, v classify.Verdict) {
	c := s.access.check
	switch c.tries++; {
	case failed(v) && len(s.health.doubted) > 0 && s.circuit.State(p.now) == breaker.Closed:
		s.access.check = nil
		s.circuit.Trip(p.now, "a URL that worked fails too")
		p.circuitMoved(s, breaker.Change{To: breaker.Open, Reason: s.circuit.Reason()})
	case c.tries >= checkTries && v.Class != classify.Throttled:
		s.health.worked = nil // it is no longer one that works
		c.tries = 0
	default:
		c.at = p.now.Add(time.Second)
	}
}

func (p *Planner) block(f *flight, reason string, cached bool) {
	s, r := f.source, f.route
	a, policy := &s.access, s.policy.Refusal
	w := a.watch(r)
	a.check, w.row, w.run = nil, 0, 0
	p.recallAll(s)
	if r != nil && policy.Action == config.Reroute {
		f.item.mendable = true
		p.quarantine(s, &s.path(r).quarantine, r, a.sample, reason, policy.Cooldown)
		p.again(a.release(r))
		return
	}
	a.block = Block{Since: p.now, NextProbe: p.now.Add(policy.Cooldown), Reason: reason, Cached: cached}
	if r != nil {
		a.block.Route = r.name
	}
	p.change(s, journal.ChangeBlocked, reason, a.block.NextProbe)
	if !cached {
		p.learnCeiling(s, w.spent)
	}
	a.served = 0
	if policy.Action == config.Slow {
		a.slowed = slowShare * s.pace.State(p.now).Rate
		s.pace.Configure(s.paceSettings())
		p.change(s, journal.ChangePace, "after the block it will go on at "+perSecond(a.slowed), time.Time{})
	}
}

// lift ends a block. What was refused during it was not refused for itself, and is tried again.
func (p *Planner) lift(s *source, reason string) {
	a := &s.access
	a.block, a.liftedAt = Block{}, p.now
	p.acquitAll(s)
	p.change(s, journal.ChangeUnblocked, reason, time.Time{})
}

func (p *Planner) acquitAll(s *source) {
	watches := s.access.watches
	s.access.watches, s.access.check = nil, nil
	for _, w := range watches {
		p.again(w.suspects)
	}
}
