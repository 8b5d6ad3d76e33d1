package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

const (
	lanesLookedAt = 10_000
	waitsShown    = 8
	// An outlook is kept for this long for each lane that it took, so that asking often costs little.
	outlookLife = 200 * time.Microsecond
	// A circuit that has opened within this time may well open again.
	circuitSettles = 30 * time.Second
)

// outlook is the part of a job's status that takes a walk over its lanes.
type outlook struct {
	expires time.Time
	waits   []status.Wait
	nextTry time.Time
	left    time.Duration
	unsure  bool // so left is only the least that it will take
	early   int  // tickets that are out, but for which their source has no slot yet
}

// Progress fills in how a job stands.
func (p *Planner) Progress(now time.Time, j *Job, s *status.Job) {
	p.now = now
	if !now.Before(j.outlook.expires) {
		j.outlook = p.outlookOf(j)
	}
	o := j.outlook
	s.Counts, s.Attempts, s.LastProgress, s.Probes = j.Counts(), j.Attempts(), j.progress, j.probes
	s.Warnings = j.Warnings(!s.Receiving)
	if s.Receiving && s.Deferred == 0 { // so it would look finished
		s.Warnings = append(s.Warnings, audit.ListIncomplete())
	}
	s.InFlight = max(j.flying-o.early, min(j.flying, j.probes+1)) // an old outlook must not hide that there is work in flight
	s.Downloading = p.workers.downloading(j.name)
	if s.Deferred == 0 {
		return
	}
	s.Waits, s.NextTry, s.Stalled = o.waits, o.nextTry, p.workers.stalled()
	if o.unsure || s.Stalled != nil {
		s.AtLeast = o.left
	} else {
		s.Forecast = o.left
	}
}

func (p *Planner) outlookOf(j *Job) outlook {
	var o outlook
	looked, redirected := 0, false
	for l := range j.lanes {
		w := laneWait(l, p.workers)
		if w != nil {
			o.waits, o.nextTry = append(o.waits, *w), clock.Sooner(o.nextTry, w.Until)
		}
		o.include(j, l.source, w, l.tasks.Open())
		redirected = redirected || l.source.away > 0
		looked++
		if looked == lanesLookedAt {
			break
		}
	}
	if redirected {
		for _, s := range p.sources.byName {
			if tasks := s.visitorsOf(j); tasks > 0 {
				o.include(j, s, sourceWait(s, p.workers), tasks)
			}
		}
		looked += len(p.sources.byName) / 100
	}
	if len(o.waits) < len(j.lanes)+j.backlog.Dormant() || !o.nextTry.After(p.now) {
		o.nextTry = time.Time{}
	}
	if rate := p.workers.rate(); j.backlog.Dormant() > 0 || p.sources.ready.len() > 0 && rate >= 1 {
		o.left = max(o.left, time.Duration(float64(j.Counts().Deferred)/max(rate, 1)*float64(time.Second)))
	}
	slices.SortFunc(o.waits, func(a, b status.Wait) int {
		return cmp.Or(cmp.Compare(b.Tasks, a.Tasks), cmp.Compare(a.Source, b.Source))
	})
	o.waits = slices.Clone(o.waits[:min(len(o.waits), waitsShown)])
	o.expires = p.now.Add(time.Duration(looked) * outlookLife)
	return o
}

// include takes in some of a job's tasks at an active source. w is their wait, or nil.
func (o *outlook) include(j *Job, s *source, w *status.Wait, tasks int) {
	left := time.Duration(min(float64(turnsFor(j, s, tasks))/steadyFlow(s, tasks), 1e9) * float64(time.Second))
	if w != nil {
		left += clock.Later(s.now, w.Until).Sub(s.now)
	}
	o.left = max(o.left, left)
	o.unsure = o.unsure || w != nil && w.OpenEnded() || isUnsteady(s)
	for _, f := range s.flights[inFlight(s):] {
		if f.item.isTask() && f.item.lane.job == j {
			o.early++
		}
	}
}

// turnsFor is how many of a source's turns pass until a job has had some: jobs of a higher priority go first, and
// each of its equals has as many as it does.
func turnsFor(j *Job, s *source, tasks int) int {
	turns := tasks
	for _, l := range s.lanes {
		switch {
		case l.job.priority > j.priority:
			turns += l.tasks.Open()
		case l.job.priority == j.priority && l.job != j:
			turns += tasks
		}
	}
	return turns
}

// inFlight leaves out the tickets that were released ahead, and wait at the gate for a slot.
func inFlight(s *source) int { return min(len(s.flights), s.pace.State(s.now).Concurrency) }

// isUnsteady reports whether a source's pace says little of the time that its tasks will take.
func isUnsteady(s *source) bool {
	recentOpening := func(c journal.Change) bool {
		return c.Kind == journal.ChangeCircuitOpen && s.now.Sub(c.At) < circuitSettles
	}
	return s.standing == stalling || slices.ContainsFunc(s.changes, recentOpening) || slices.ContainsFunc(s.origins, (*originState).holdsUp)
}

// steadyFlow is the mean rate at which a source could get through some requests.
func steadyFlow(s *source, requests int) float64 {
	flow := s.pace.flow(s.pace.State(s.now))
	if limit := s.volume.limit(s.now); limit > 0 && requests > limit-s.volume.window.Count(s.now) {
		flow = min(flow, float64(limit)/s.policy.Volume.Window.Seconds())
	}
	return flow
}
