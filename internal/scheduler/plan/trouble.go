package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

// Troubles lists the incidents that are going on.
func (p *Planner) Troubles(now time.Time) (troubles []status.Trouble) {
	p.now = now
	for _, s := range p.sources.byName {
		for _, t := range troublesOf(s) {
			troubles = append(troubles, withWork(t, s, p.workers))
		}
	}
	for _, t := range p.sources.routes.Troubles() {
		troubles = append(troubles, withWork(t, p.sources.byName[t.Source], p.workers))
	}
	return troubles
}

// withWork adds what a trouble holds up at a source, which may be nil.
func withWork(t status.Trouble, s *source, ws *workers) status.Trouble {
	if s == nil {
		return t
	}
	t.Source, t.Jobs = s.name, s.jobNames()
	t.Queued = sum(s.lanes, func(l *lane) int { return l.tasks.Open() })
	for l, tasks := range s.visitors {
		if w := laneWait(l, ws); w != nil && w.Target == s.name { // so those that have yet to be redirected wait too
			tasks = w.Tasks
		}
		t.Queued += tasks
	}
	return t
}

func troublesOf(s *source) []status.Trouble {
	pausedUntil := clock.Later(s.pace.Snapshot().PausedUntil, s.pace.gatePause)
	troubles := slices.Concat(
		s.health.Troubles(s.now, pausedUntil, s.pace.pauseReason == ""), s.refusals.Troubles(), s.login.Troubles(), s.routing.router.Troubles(),
	)
	for _, o := range s.origins {
		// If the source's own trouble keeps the file from being read, that is the one incident.
		if t, failing := o.Trouble(s.now); failing && len(o.waiting) > 0 && len(troubles) == 0 {
			troubles = append(troubles, t)
		}
	}
	for _, l := range s.lanes {
		if c := find(l.contracts, (*contract).broken); c != nil {
			return append(troubles, status.Trouble{Kind: journal.ChangeContract, Reason: c.reason(), Since: c.since, NextProbe: c.until, Sample: c.sample})
		}
	}
	return troubles
}
