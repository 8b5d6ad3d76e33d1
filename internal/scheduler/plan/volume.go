package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// A block teaches a ceiling only if this many requests were served before it.
	servedToLearn = 50
	ceilingShare  = 0.8
	ceilingLife   = 24 * time.Hour
	confirmedLife = 30 * 24 * time.Hour
)

// volume mirrors the count of requests that the gate keeps, so that it outlives Redis.
type volume struct {
	window  *ratelimit.Window
	ceiling Ceiling
	counted int  // in this term
	kept    bool // in notes, however little
}

// A Ceiling is a volume budget that was learned from a block.
type Ceiling struct {
	Requests int           `json:"requests"`
	Span     time.Duration `json:"span"`
	Until    time.Time     `json:"until"`
}

// Budget is the requests that a source with this ceiling and setting may be sent in each window, or 0 for no bound.
func (c Ceiling) Budget(v config.Volume, now time.Time) int {
	switch {
	case !v.Auto:
		return v.Limit
	case !now.Before(c.Until):
		return 0
	case v.Window < c.Span:
		return max(1, int(float64(c.Requests)*v.Window.Seconds()/c.Span.Seconds()))
	}
	return c.Requests
}

func (v *volume) count(at time.Time, n int) {
	v.window.Add(at, n)
	v.counted += n
}

// fitVolume makes the window as long as the policy's, keeping its count.
func (s *source) fitVolume() {
	old, span := s.volume.window, s.policy.Volume.Window
	if old != nil && old.Span() == span {
		return
	}
	s.volume.window = ratelimit.NewWindow(span)
	if old != nil {
		for _, b := range old.Buckets() {
			s.volume.window.Add(b.End.Add(-1), b.Count)
		}
	}
}

func (s *source) volumeLimit(now time.Time) int { return s.volume.ceiling.Budget(s.policy.Volume, now) }

// learnCeiling takes the volume that led up to a block, less a margin, as the source's budget.
func (p *Planner) learnCeiling(s *source, spent int) {
	if !s.policy.Volume.Auto || s.access.served < servedToLearn || spent < servedToLearn {
		return
	}
	c := Ceiling{Requests: int(ceilingShare * float64(spent)), Span: s.policy.Volume.Window, Until: p.now.Add(ceilingLife)}
	if old := s.volume.ceiling; !old.Until.IsZero() && p.now.Sub(old.Until) < confirmedLife {
		c.Until = p.now.Add(confirmedLife)
	}
	s.volume.ceiling = c
	p.change(s, journal.ChangeVolume, fmt.Sprintf(
		"the block came after %d requests in %s, so the budget is now %d; `heed source forget` drops it",
		spent, c.Span, c.Requests), c.Until)
}
