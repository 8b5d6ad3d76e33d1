package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	lanesLookedAt = 10_000
	waitsShown    = 8
	// An outlook is kept for this long for each lane that it took, so that asking often costs little.
	outlookLife = 200 * time.Microsecond
)

// outlook is the part of a job's status that takes a walk over its lanes.
type outlook struct {
	expires  time.Time
	waits    []status.Wait
	nextTry  time.Time
	forecast time.Duration
}

// Progress fills in how a job stands.
func (p *Planner) Progress(now time.Time, j *Job, s *status.Job) {
	p.now = now
	if !now.Before(j.outlook.expires) {
		j.outlook = p.outlookOf(j)
	}
	s.Counts, s.Attempts, s.InFlight, s.LastProgress = j.counts, j.attempts, j.flying, j.progress
	s.Downloading = p.workers.downloading(j.name)
	s.Probes = j.probes
	if j.counts.Deferred > 0 {
		s.Waits, s.NextTry, s.Forecast, s.Stalled = j.outlook.waits, j.outlook.nextTry, j.outlook.forecast, p.workers.stalled()
	}
}

func (p *Planner) outlookOf(j *Job) outlook {
	var o outlook
	looked, waiting := 0, 0
	for l := range j.lanes {
		start := p.now
		if w := laneWait(l, p.workers); w != nil {
			o.waits, o.nextTry, start = append(o.waits, *w), clock.Sooner(o.nextTry, w.Until), clock.Later(start, w.Until)
			waiting++
		}
		if s := l.source; s.isActive() {
			left := float64(l.open*len(s.lanes)) / steadyFlow(s, l.open)
			o.forecast = max(o.forecast, start.Sub(p.now)+time.Duration(min(left, 1e9)*float64(time.Second)))
		}
		looked++
		if looked == lanesLookedAt {
			break
		}
	}
	if waiting < len(j.lanes) || !o.nextTry.After(p.now) {
		o.nextTry = time.Time{}
	}
	if rate := p.workers.rate(); j.dormant.len() > 0 || p.sources.ready.len() > 0 && rate >= 1 {
		o.forecast = max(o.forecast, time.Duration(float64(j.counts.Deferred)/max(rate, 1)*float64(time.Second)))
	}
	slices.SortFunc(o.waits, func(a, b status.Wait) int {
		return cmp.Or(cmp.Compare(b.Tasks, a.Tasks), cmp.Compare(a.Source, b.Source))
	})
	o.waits = slices.Clone(o.waits[:min(len(o.waits), waitsShown)])
	o.expires = p.now.Add(time.Duration(looked) * outlookLife)
	return o
}

// steadyFlow is the mean rate at which a source could get through some requests.
func steadyFlow(s *source, requests int) float64 {
	flow := s.pace.flow(s.pace.State(s.now))
	if limit := s.volume.limit(s.now); limit > 0 && requests > limit-s.volume.window.Count(s.now) {
		flow = min(flow, float64(limit)/s.policy.Volume.Window.Seconds())
	}
	return flow
}

// Waits lists what each of a job's sources is waiting for, as far as lanesLookedAt.
func (p *Planner) Waits(now time.Time, j *Job) (waits []status.Wait) {
	p.now = now
	for l := range j.lanes {
		if w := laneWait(l, p.workers); w != nil {
			waits = append(waits, *w)
		}
		if len(waits) == lanesLookedAt {
			break
		}
	}
	return waits
}

// SourceNames lists the sources that have work, a note or a place in the config: in no order, and
// some of them twice.
func (p *Planner) SourceNames() []string {
	return slices.AppendSeq(slices.AppendSeq(p.Config.Names(), maps.Keys(p.sources.byName)), maps.Keys(p.sources.notes.dormant))
}

// Source describes one source, and reports whether anything is known of it. It activates none.
func (p *Planner) Source(now time.Time, name string) (status.Source, bool) {
	p.now = now
	if !p.sources.known(name) {
		return status.Source{}, false
	}
	s := p.sources.byName[name]
	if s == nil || !s.isActive() {
		standIn := &source{name: name}
		if s != nil {
			standIn.lanes = s.lanes
		}
		standIn.restore(p.env, p.sources.notes.dormant[name])
		s = standIn
	}
	wait := sourceWait(s, p.workers)
	for _, l := range s.lanes {
		if wait == nil {
			wait = laneWait(l, p.workers)
		}
	}
	pace, volume := s.pace.State(now), s.volume.limit(now)
	return status.Source{
		Name: name, Pace: pace.Rate, Ceiling: s.pace.maxRate(), LearnedLimit: pace.Limit, Concurrency: pace.Concurrency,
		InFlight: len(s.flights), Backlog: s.backlog() + s.queues.pages.len() + s.parked + s.held.len(), Retrying: s.queues.retries.len(),
		Circuit: string(s.health.Circuit.State(now)), RetryBudget: s.pace.retryRate(now),
		VolumeUsed: s.volume.window.Count(now), VolumeLimit: volume, VolumeWindow: s.policy.Volume.Window,
		VolumeLearned: s.policy.Volume.Auto && volume > 0,
		Wait:          wait, Changes: slices.Clone(s.changes),
	}, true
}

// Fleet describes the workers, and counts the slots that could be in use now: a million tasks at
// one slow source want one.
func (p *Planner) Fleet(now time.Time) status.Fleet {
	p.now = now
	var fleet status.Fleet
	for _, w := range p.workers.list {
		if w.Slots > 0 {
			fleet.Workers = append(fleet.Workers, status.Worker{
				Name: w.Name, Slots: w.Slots, Tabs: w.Tabs, Busy: min(w.tickets, w.Slots), Draining: w.Draining, Wait: w.wait(),
			})
		}
	}
	slices.SortFunc(fleet.Workers, func(a, b status.Worker) int { return cmp.Compare(a.Name, b.Name) })

	var slots, tabs float64
	for s := range p.sources.active {
		if !s.busy() || holdWait(s) != nil || limitWait(s) != nil || s.login.Failure() != nil || s.pace.stop.Cause == ticket.Unfit {
			continue
		}
		work := s.backlog() + s.queues.len() + len(s.flights)
		use := min(float64(work), s.pace.flow(s.pace.State(now))*cmp.Or(s.pace.duration, time.Second/4).Seconds())
		slots += use
		if s.policy.Any((*config.Rules).InBrowser) {
			tabs += use
		}
	}
	for _, j := range p.jobs {
		slots += float64(min(j.dormant.len(), mostActive))
	}
	fleet.SlotsWanted, fleet.TabsWanted = int(math.Ceil(slots)), int(math.Ceil(tabs))
	return fleet
}
