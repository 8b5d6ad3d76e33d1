package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/pkg/ratelimit"
)

// horizon is the longest time that is forecast.
const horizon = 100 * 365 * 24 * time.Hour

// Time is how long some tasks take if each is answered at once and needs one attempt.
type Time struct {
	FastestMS int64 `json:"fastest_ms"` // at max_rate
	SlowestMS int64 `json:"slowest_ms"` // if the pace never rises
	// Growing says that follow or paginate may add tasks, which are not counted.
	Growing bool `json:"growing,omitzero"`
	// Suspended says that an operator's pause must end first, whenever that is.
	Suspended bool `json:"suspended,omitzero"`
}

// A Forecast is one source's. Rates are per second.
type Forecast struct {
	Source  string  `json:"source"`
	Tasks   int     `json:"tasks"`
	Pace    float64 `json:"pace"`
	Ceiling float64 `json:"ceiling"`
	Time
	// Limits says in words what holds the source back besides its configured pace.
	Limits []string `json:"limits,omitempty"`
}

func forecast(source string, tasks int, p *config.Policy, n plan.Note, now time.Time) Forecast {
	f := Forecast{Source: source, Tasks: tasks, Pace: p.Rate.PerSecond(), Ceiling: p.MaxRate.PerSecond()}
	f.Growing, f.Suspended = p.Any(func(r *config.Rules) bool { return r.Follow != nil || r.Paginate != nil }), n.Suspended
	f.learn(n)

	s := schedule{requests: tasks, start: f.wait(n, now), hours: p.Hours}
	if p.ObeyRobots {
		s.requests++
	}
	if s.hours != nil {
		f.limit("hours %s", s.hours)
	}
	s.volume, s.window = n.VolumeCap.Budget(p.Volume, now), p.Volume.Window
	if s.volume > 0 {
		f.volume(&s, p.Volume.Auto, n.Volume, now)
	}
	f.FastestMS = min(s.end(f.Ceiling).Sub(now), horizon).Milliseconds()
	f.SlowestMS = min(s.end(f.Pace).Sub(now), horizon).Milliseconds()
	return f
}

func (f *Forecast) limit(format string, args ...any) {
	f.Limits = append(f.Limits, fmt.Sprintf(format, args...))
}

// learn applies the pace that earlier runs found. A run starts at a learned limit, and stays near it.
func (f *Forecast) learn(n plan.Note) {
	if n.Slowed > 0 && n.Slowed < f.Ceiling {
		f.Pace, f.Ceiling = min(f.Pace, n.Slowed), n.Slowed
		f.limit("slowed after a block")
	}
	if learned := n.Pace.Limit; learned > 0 {
		if learned < f.Ceiling {
			f.Ceiling = learned
			f.limit("learned limit")
		}
		f.Pace = f.Ceiling
	}
}

// wait returns when the source may next be asked.
func (f *Forecast) wait(n plan.Note, now time.Time) time.Time {
	if n.Suspended {
		f.limit("paused by an operator")
	}
	start := now
	for _, w := range []struct {
		why   string
		until time.Time
	}{{"paused", n.Pace.PausedUntil}, {"blocked", n.Block.NextProbe}, {"circuit open", n.Circuit.NextProbe}} {
		if w.until.After(now) {
			start = clock.Later(start, w.until)
			f.limit("%s until %s", w.why, progress.Clock(w.until, now))
		}
	}
	return start
}

func (f *Forecast) volume(s *schedule, learned bool, spent *ratelimit.Window, now time.Time) {
	text := fmt.Sprintf("volume %s/%s", progress.Count(s.volume), progress.Span(s.window))
	if learned {
		text = "learned " + text
	}
	if spent != nil {
		s.spent = spent.Buckets()
		if n := spent.Count(now); n > 0 {
			text += " with " + progress.Count(n) + " spent"
		}
	}
	f.Limits = append(f.Limits, text)
}

// A schedule is some requests, and all but the pace that decides when they may be sent.
type schedule struct {
	requests int
	start    time.Time
	hours    *config.Hours // nil if always open
	volume   int           // in each window; 0 is no bound
	window   time.Duration
	spent    []ratelimit.Bucket // oldest first
}

// end returns when the last request is sent, or else some time past the horizon.
func (s schedule) end(perSecond float64) time.Time {
	var (
		gap        = time.Duration(min(float64(time.Second)/perSecond, float64(horizon)))
		at, closes = s.start.Add(-gap), s.start
		counting   = slices.Clone(s.spent)
		counted    int
	)
	for _, b := range counting {
		counted += b.Count
	}
	for i := 0; i < s.requests && at.Sub(s.start) < horizon; i++ {
		at = at.Add(gap)
		for s.volume > 0 && counted >= s.volume {
			at = clock.Later(at, counting[0].End.Add(s.window))
			counted, counting = counted-counting[0].Count, counting[1:]
		}
		if s.hours != nil && !at.Before(closes) {
			at, closes = s.hours.Next(at)
		}
		if s.volume > 0 {
			counted, counting = counted+1, append(counting, ratelimit.Bucket{End: at, Count: 1})
		}
	}
	return at
}
