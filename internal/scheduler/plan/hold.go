package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// visitorsWait is how long a source holds the verdict on a task that a redirect brought, in case
// more are coming that would show whether it works.
const visitorsWait = 30 * time.Second

// hold says why a source is shut to all but probes, and when the next of those may go.
func (s *source) hold(now time.Time) (dispatch.Hold, time.Time) {
	switch a := &s.access; {
	case s.suspended:
		return dispatch.HoldOperator, time.Time{}
	case s.circuit.State(now) != breaker.Closed:
		return dispatch.HoldCircuit, clock.Later(s.circuit.NextProbe(), a.block.NextProbe)
	case a.blocked():
		return dispatch.HoldBlocked, a.block.NextProbe
	case a.check != nil:
		return dispatch.HoldChecking, a.check.at
	}
	return "", time.Time{}
}

func (s *source) probing() bool { return s.probe != nil && !s.probe.ended }

// held counts the tasks whose verdicts are open.
func (s *source) held() int {
	n := len(s.health.doubted)
	for _, w := range s.access.watches {
		n += len(w.suspects)
	}
	return n
}

// chooseProbe picks the one request that may test a hold. It is always a GET: a URL that worked, or
// a task from the far end of the backlog. After a failure the other kind is tried, since either
// page may be broken in itself.
func (p *Planner) chooseProbe(s *source, hold dispatch.Hold) *item {
	if s.probing() || !s.busy() && s.held() == 0 {
		return nil
	}
	a := &s.access
	preferWorked := true
	switch hold {
	case dispatch.HoldCircuit:
		preferWorked = s.circuit.FailedProbes()%2 == 0 || s.health.wellAt.After(s.circuit.NextProbe())
	case dispatch.HoldBlocked:
		preferWorked = a.block.Probes%2 == 0 && !a.block.Cached
	default:
	}
	var it *item
	if s.health.worked == nil || !preferWorked {
		if it = p.probeTask(s, hold == dispatch.HoldBlocked); it == nil {
			it = p.nextPermit(s, p.now, true)
		}
	}
	if it == nil {
		it = p.control(s, hold)
	}
	if it == nil {
		p.passCheck(s) // there is nothing to check with
		return nil
	}
	if it.route = a.suspected(p); it.route != nil {
		it.session = nil
	}
	s.probe = it
	return it
}

// probeTask takes a task that can serve as a probe. One that was refused before will do only as
// a last resort.
func (p *Planner) probeTask(s *source, orRefused bool) *item {
	for _, l := range s.lanes {
		if l.job.ending != nil || s.front.len() >= mostParked {
			continue
		}
		if ref, ok := l.queue.PopLast(); ok {
			if it := p.load(l, ref); it != nil {
				s.front.push(it)
			}
			break
		}
	}
	for i, it := range slices.Backward(s.front.items) {
		if it.probeworthy() {
			s.front.items = slices.Delete(s.front.items, i, i+1)
			return it
		}
	}
	if s.retries.len() > 0 && s.retries.peek().probeworthy() {
		return s.retries.pop()
	}
	if orRefused {
		return s.access.acquit()
	}
	return nil
}

// control makes an errand that asks only whether the source works. With no URL that worked it asks
// for robots.txt, which shows that a host is up, though not that a refusal was the page's own.
func (p *Planner) control(s *source, hold dispatch.Hold) *item {
	if w := s.health.worked; w != nil {
		it := p.errand(ticket.Control, s, w.task, w.url, nil)
		it.browser = w.browser
		return it
	}
	if hold == dispatch.HoldChecking || s.sample == nil {
		return nil
	}
	u := robotsURL(s.sample)
	return p.errand(ticket.Control, s, tasks.Task{URL: u.String()}, u, nil)
}

// weighHeld settles the open verdicts of a source that has no other work to judge them by. Where
// there is room for doubt and a URL that worked, it asks for that first.
func (p *Planner) weighHeld(s *source) {
	if hold, _ := s.hold(p.now); s.held() == 0 || hold != "" || s.busy() || s.login.failed != nil {
		return
	}
	held, route := s.health.doubted, (*route)(nil)
	for r, w := range s.access.watches {
		if len(held) == 0 {
			held, route = w.suspects, r
		}
	}
	last := held[len(held)-1]
	offline := last.last.class == classify.Transport && last.last.code != classify.CodeTimeout && last.last.code != classify.CodeReset
	credential := last.last.class == classify.Auth && s.policy.Auth != nil
	switch {
	case !slices.ContainsFunc(held, func(it *item) bool { return !it.ended }):
		p.settleHeld(s, route)
	case last.home != s && last.home.controls != nil && last.home.busy() && p.now.Sub(last.lastAt) < visitorsWait:
		p.touchAt(s, p.now.Add(time.Second))
	case s.health.worked != nil && (len(held) > 1 || route != nil || offline || credential):
		p.startCheck(s, route)
	case credential && !s.login.served:
		p.loginFailed(s, s.access.sample, "the source refuses the credential: "+last.last.reason, time.Time{})
	case offline && !p.online(s, last.failedAt):
		p.touchAt(s, p.now.Add(time.Second))
	case offline && !last.pardoned && p.now.Sub(last.lastAt) > witnessEvery: // it may have failed while the network was away
		for _, it := range held {
			it.pardoned = true
		}
		s.health.doubted = nil
		p.again(held)
	default:
		p.settleHeld(s, route)
	}
}

// settleHeld lets the verdicts stand: of the doubted tasks, and of those refused on one route.
func (p *Planner) settleHeld(s *source, r *route) {
	doubted := s.health.doubted
	s.health.doubted = nil
	s.health.endStreak(false)
	p.condemn(doubted...)
	p.condemn(s.access.release(r)...)
	p.touch(s)
}

// Command is what an operator can do to a source.
type Command string

// The commands. None shortens a pause that a server asked for.
const (
	Pause  Command = "pause"  // send nothing until Resume
	Resume Command = "resume" // also probe a block or a circuit now, and try a failed credential again
	Forget Command = "forget" // drop the learned pace, volume ceiling, block and circuit
)

// Command carries out an operator's order. Pause works on a source that has not been seen yet; for
// the others it reports false if nothing is known of the source.
func (p *Planner) Command(now time.Time, name string, c Command) bool {
	p.now = now
	if _, noted := p.notes[name]; c != Pause && !noted && p.sources[name] == nil && !p.Config.Named(name) {
		return false
	}
	s := p.rouse(p.source(name))
	switch c {
	case Pause:
		s.suspended = true
		p.recallAll(s)
		p.change(s, journal.ChangeOperator, "an operator paused it", time.Time{})
	case Resume:
		s.suspended = false
		s.access.block.NextProbe = time.Time{}
		if circuit := s.circuit.Snapshot(); circuit.Open {
			circuit.NextProbe = now
			s.circuit.Restore(circuit)
		}
		p.mend(s)
		p.change(s, journal.ChangeOperator, "an operator resumed it", time.Time{})
	case Forget:
		p.forget(s)
		p.change(s, journal.ChangeOperator, "an operator dropped what was learned of it", time.Time{})
	}
	p.note(s, true)
	return true
}

// mend tries again whatever only a person could have put right.
func (p *Planner) mend(s *source) {
	s.stop, s.health.dead = ticket.Stop{}, nil
	p.mendLogin(s)
	for _, l := range s.lanes {
		p.mendContract(l)
	}
	for _, way := range s.paths {
		way.hasten(p.now)
	}
	p.unpark(&s.stranded)
	p.touch(s)
}

func workedAt(address string) *worked {
	u, err := weburl.Parse(address)
	if err != nil {
		return nil
	}
	return &worked{task: tasks.Task{URL: address}, url: u}
}
