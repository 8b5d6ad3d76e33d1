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
	for s := range p.sources.active {
		for _, t := range troublesOf(s) {
			troubles = append(troubles, withWork(t, s))
		}
	}
	for _, t := range p.sources.routes.Troubles() {
		troubles = append(troubles, withWork(t, p.sources.byName[t.Source]))
	}
	return troubles
}

// withWork adds what a trouble holds up at a source, which may be nil.
func withWork(t status.Trouble, s *source) status.Trouble {
	if s != nil {
		t.Source = s.name
		for _, l := range s.lanes {
			t.Jobs, t.Queued = append(t.Jobs, l.job.name), t.Queued+l.open
		}
	}
	return t
}

func troublesOf(s *source) []status.Trouble {
	pausedUntil := clock.Later(s.pace.Snapshot().PausedUntil, s.pace.gatePause)
	troubles := slices.Concat(
		s.health.Troubles(s.now, pausedUntil, s.pace.pauseReason == ""), s.refusals.Troubles(), s.login.Troubles(), s.routing.router.Troubles(),
	)
	for _, l := range s.lanes {
		if i := slices.IndexFunc(l.contracts, (*contract).broken); i >= 0 {
			c := l.contracts[i]
			return append(troubles, status.Trouble{Kind: journal.ChangeContract, Reason: c.reason(), Since: c.since, NextProbe: c.until, Sample: c.sample})
		}
	}
	return troubles
}
