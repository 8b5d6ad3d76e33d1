package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// A prober picks the one request that may test a source that is shut, and shuts and opens the source
// for its refusal.Watch.
type prober struct {
	source *source
	probe  *item
}

func (p *prober) is(it *item) bool { return p.probe == it }

func (p *prober) pending() bool { return p.probe != nil && !p.probe.ended() }

// clear makes room for another probe, if this item was the one.
func (p *prober) clear(it *item) {
	if p.is(it) {
		p.probe = nil
	}
}

// choose returns the next probe, or nil if none is needed. It is always a GET: the known-good URL, or a
// task from the far end of the backlog. After a failure the other kind is tried, since either page may
// be broken in itself.
func (p *prober) choose(hold dispatch.Hold) *item {
	s := p.source
	if p.pending() && p.probe.at != s {
		// A task that a redirect brought starts again from its own source, and may never come back here.
		s.touchAt(s.now.Add(time.Second))
	}
	if p.pending() || !s.busy() && s.held.len() == 0 {
		return nil
	}
	var it *item
	if s.health.KnownGood == nil || !p.prefersKnownGood(hold) {
		it = p.takeTask(hold)
	}
	if it == nil {
		it = p.makeErrand(hold)
	}
	if it == nil {
		p.passCheck() // there is nothing to check with
		return nil
	}
	it.pinned = s.sources.routes[s.refusals.ProbeRoute()]
	if it.pinned != nil {
		it.session = nil
	}
	p.probe = it
	return it
}

// choosePermit is choose for when no worker has room.
func (p *prober) choosePermit() *item {
	if p.pending() {
		return nil
	}
	p.probe = takeFirst(&p.source.queues.permits, (*item).canProbe)
	return p.probe
}

func (p *prober) prefersKnownGood(hold dispatch.Hold) bool {
	switch h, block := &p.source.health, p.source.refusals.Block(); hold {
	case dispatch.HoldCircuit:
		return h.Circuit.FailedProbes()%2 == 0 || h.ServedAt().After(h.Circuit.NextProbe())
	case dispatch.HoldBlocked:
		return block.Probes%2 == 0 && !block.Cached
	default:
		return true
	}
}

// takeTask takes a task or a permit that can serve as a probe. A task that was refused before will do
// only for a block, when there is no other.
func (p *prober) takeTask(hold dispatch.Hold) *item {
	s, q := p.source, &p.source.queues
	for _, l := range s.lanes {
		if l.job.ending != nil || q.pages.len() >= mostParked {
			continue
		}
		if it := l.load(l.tasks.TakeLast()); it != nil {
			it.enqueue()
			break
		}
	}
	for i, it := range slices.Backward(q.pages.items) {
		if it.canProbe() {
			q.pages.items = slices.Delete(q.pages.items, i, i+1)
			return it
		}
	}
	if len(q.retries) > 0 && q.retries.peek().canProbe() {
		return q.retries.pop()
	}
	if hold == dispatch.HoldBlocked {
		if it := s.held.takeProbe(); it != nil {
			return it
		}
	}
	return takeFirst(&q.permits, (*item).canProbe)
}

// makeErrand asks only whether the source works. With no known-good URL it asks for robots.txt, which
// shows that a host is up, though not that a refusal was the page's own.
func (p *prober) makeErrand(hold dispatch.Hold) *item {
	s := p.source
	if page := s.health.KnownGood; page != nil {
		it := newErrand(ticket.HealthCheck, s, page.Task, page.URL)
		it.browser = page.Browser
		return it
	}
	if hold == dispatch.HoldChecking || s.sample == nil {
		return nil
	}
	return newRobotsProbe(s, s.sample)
}

func (p *prober) startCheck(route string) {
	p.source.refusals.StartCheck(route)
	p.source.revokeAll()
	p.source.touch()
}

// passCheck lets the held verdicts stand as the pages' own.
func (p *prober) passCheck() {
	if s := p.source; s.refusals.Checking() {
		route := s.refusals.PassCheck()
		s.held.confirm(route)
		s.touch()
	}
}

func (p *prober) liftBlock(reason string) {
	p.source.refusals.Lift(p.source.now)
	p.dropRefusals()
	p.source.record(journal.ChangeUnblocked, reason, time.Time{})
}

// dropRefusals tries again all that was refused, now that a block or a credential explains it.
func (p *prober) dropRefusals() {
	s := p.source
	s.refusals.Reset()
	for route := range s.held.refused {
		s.held.retryRefused(route)
	}
}
