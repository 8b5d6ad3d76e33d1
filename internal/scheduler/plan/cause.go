package plan

import (
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/wire/status"
)

// A Cause is what led to a source's open circuit, block or pause. It is noted only so that the next
// scheduler can show the same incident.
type Cause struct {
	Sample         status.Sample `json:"sample,omitzero"`
	Evidence       bodies.Ref    `json:"evidence,omitzero"` // the sample's, which its own JSON leaves out
	PauseReason    string        `json:"pause_reason,omitzero"`
	ThrottledSince time.Time     `json:"throttled_since,omitzero"`
	OutageSince    time.Time     `json:"outage_since,omitzero"`
}

func causeOf(s *source, l Lessons) (c Cause) {
	switch {
	case l.Circuit.Open:
		c = Cause{Sample: s.health.Failure, OutageSince: s.health.OutageSince()}
	case s.refusals.Blocked():
		c.Sample = s.refusals.Sample
	case l.Pace.PausedUntil.After(s.now):
		c = Cause{Sample: s.pace.pauseSample, PauseReason: s.pace.pauseReason, ThrottledSince: s.health.ThrottledSince()}
	case s.noted.Cause.PauseReason != "" && !l.Pace.PausedUntil.IsZero():
		return s.noted.Cause // the passing of a pause is no news
	}
	c.Sample.URL, c.Evidence = weburl.Scrub(c.Sample.URL), c.Sample.Evidence
	return c
}

func restoreCause(s *source, l Lessons) {
	c := l.Cause
	c.Sample.Evidence = c.Evidence
	switch {
	case l.Circuit.Open:
		s.health.RestoreOutage(c.OutageSince, c.Sample)
	case s.refusals.Blocked():
		s.refusals.Sample = c.Sample
	case l.Pace.PausedUntil.After(s.now):
		s.pace.explainPause(c.PauseReason, c.Sample)
		s.health.RestoreThrottle(c.ThrottledSince, c.Sample)
	}
}
