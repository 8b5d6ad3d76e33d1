package plan

import (
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/breaker"
)

// Throttles are part of finding a limit. They are trouble once they keep a source shut this long.
const throttledFor = 30 * time.Second

// Troubles lists the incidents that are going on.
func (p *Planner) Troubles(now time.Time) (troubles []status.Trouble) {
	p.now = now
	add := func(s *source, t status.Trouble) {
		if s != nil {
			t.Source = s.name
			for _, l := range s.lanes {
				t.Jobs, t.Queued = append(t.Jobs, l.job.name), t.Queued+l.open
			}
		}
		troubles = append(troubles, t)
	}
	for s := range p.awake {
		p.sourceTroubles(s, func(t status.Trouble) { add(s, t) })
	}
	for _, r := range p.routes {
		if r.shut() {
			add(p.sources[r.source], r.trouble(r))
		}
	}
	return troubles
}

func (p *Planner) sourceTroubles(s *source, add func(status.Trouble)) {
	h, a, c := &s.health, &s.access, &s.login
	if s.circuit.State(p.now) != breaker.Closed {
		add(status.Trouble{
			Kind: journal.ChangeCircuitOpen, Reason: s.circuit.Reason(), Since: h.since, NextProbe: s.circuit.NextProbe(), Sample: h.failing,
		})
	}
	if a.blocked() {
		add(status.Trouble{Kind: journal.ChangeBlocked, Reason: a.block.Reason, Since: a.block.Since, NextProbe: a.block.NextProbe, Sample: a.sample})
	}
	until := clock.Later(s.pace.Snapshot().PausedUntil, s.gatePause)
	inherited := h.wellAt.IsZero() && s.pauseReason == "" && until.After(p.now)
	if inherited || !h.throttledAt.IsZero() && clock.Later(until, h.throttle.At).Sub(h.throttledAt) >= throttledFor {
		add(status.Trouble{Kind: "throttled", Reason: h.throttle.Reason, Since: h.throttledAt, NextProbe: until, Sample: h.throttle})
	}
	if !c.since.IsZero() {
		t := status.Trouble{Kind: journal.ChangeAuthFailed, Reason: c.sample.Reason, Since: c.since, Sample: c.sample}
		if c.failed != nil {
			t.Reason, t.NextProbe = c.failed.Reason, c.failed.Until
		}
		add(t)
	}
	for _, l := range s.lanes {
		if k := l.contract; k.broken() {
			add(status.Trouble{Kind: journal.ChangeContract, Reason: k.reason(), Since: k.since, NextProbe: k.until, Sample: k.sample})
			break
		}
	}
	for r, way := range s.paths {
		if way.shut() && !r.shut() {
			add(way.trouble(r))
		}
	}
}

func (q *quarantine) trouble(r *route) status.Trouble {
	return status.Trouble{
		Kind: journal.ChangeQuarantine, Source: q.source, Route: r.name, Reason: q.reason, Since: q.since, NextProbe: q.until, Sample: q.sample,
	}
}
