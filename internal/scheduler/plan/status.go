package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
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
	if p.now = now; !now.Before(j.outlook.expires) {
		j.outlook = p.look(j)
	}
	s.Counts, s.Attempts, s.InFlight, s.LastProgress = j.counts, j.attempts, j.flying, j.progress
	s.Probes = j.probes
	if j.counts.Deferred > 0 {
		s.Waits, s.NextTry, s.Forecast, s.Stalled = j.outlook.waits, j.outlook.nextTry, j.outlook.forecast, p.stalled()
	}
}

func (p *Planner) look(j *Job) outlook {
	var o outlook
	looked, waiting := 0, 0
	for l := range j.lanes {
		start := p.now
		if w := p.laneWait(l); w != nil {
			o.waits, o.nextTry, start = append(o.waits, *w), clock.Sooner(o.nextTry, w.Until), clock.Later(start, w.Until)
			waiting++
		}
		if s := l.source; s.controls != nil {
			left := float64(l.open*len(s.lanes)) / s.steadyFlow(p.now, l.open)
			o.forecast = max(o.forecast, start.Sub(p.now)+time.Duration(min(left, 1e9)*float64(time.Second)))
		}
		if looked++; looked == lanesLookedAt {
			break
		}
	}
	if waiting < len(j.lanes) || !o.nextTry.After(p.now) {
		o.nextTry = time.Time{}
	}
	if rate := p.crew.rate(); j.dormant.len() > 0 || p.ready.len() > 0 && rate >= 1 {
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
func (s *source) steadyFlow(now time.Time, requests int) float64 {
	flow := s.flow(s.pace.State(now))
	if limit := s.volumeLimit(now); limit > 0 && requests > limit-s.volume.window.Count(now) {
		flow = min(flow, float64(limit)/s.policy.Volume.Window.Seconds())
	}
	return flow
}

func (c *crew) rate() (sum float64) {
	for _, w := range c.workers {
		sum += w.rate
	}
	return sum
}

// Waits lists what each of a job's sources is waiting for, as far as lanesLookedAt.
func (p *Planner) Waits(now time.Time, j *Job) (waits []status.Wait) {
	p.now = now
	for l := range j.lanes {
		if w := p.laneWait(l); w != nil {
			if waits = append(waits, *w); len(waits) == lanesLookedAt {
				break
			}
		}
	}
	return waits
}

// stalled says why no worker can fetch anything, or returns nil.
func (p *Planner) stalled() (why *status.Wait) {
	why = &status.Wait{Code: status.NoWorkers, Reason: "no worker is running"}
	for _, w := range p.crew.workers {
		if w.Draining || w.Slots == 0 {
			continue
		}
		if why = w.wait(); why == nil {
			return nil
		}
		why.Until = time.Time{}
	}
	return why
}

// SourceNames lists the sources that have work, a note or a place in the config: in no order, and
// some of them twice.
func (p *Planner) SourceNames() []string {
	return slices.AppendSeq(slices.AppendSeq(p.Config.Names(), maps.Keys(p.sources)), maps.Keys(p.notes))
}

// Source describes one source, and reports whether anything is known of it. It wakes none.
func (p *Planner) Source(now time.Time, name string) (status.Source, bool) {
	p.now = now
	s, known := p.sources[name]
	if !known || s.controls == nil {
		note, noted := p.notes[name]
		if !known && !noted && !p.Config.Named(name) {
			return status.Source{}, false
		}
		stand := &source{name: name}
		if known {
			stand.lanes = s.lanes
		}
		p.equip(stand, note)
		s = stand
	}
	pace := s.pace.State(now)
	return status.Source{
		Name: name, Pace: pace.Rate, Ceiling: s.ceiling(), LearnedLimit: pace.Limit, Concurrency: pace.Concurrency,
		InFlight: len(s.flights), Backlog: s.backlog() + s.front.len() + s.parked + s.held(), Retrying: s.retries.len(),
		Circuit: string(s.circuit.State(now)), RetryBudget: s.retryRate(now),
		VolumeUsed: s.volume.window.Count(now), VolumeLimit: s.volumeLimit(now), VolumeWindow: s.policy.Volume.Window,
		VolumeLearned: s.policy.Volume.Auto && s.volumeLimit(now) > 0,
		Wait:          p.sourceWait(s), Changes: slices.Clone(s.changes),
	}, true
}

func (p *Planner) sourceWait(s *source) *status.Wait {
	w := p.wait(s)
	for _, l := range s.lanes {
		if w == nil {
			w = p.laneWait(l)
		}
	}
	return w
}

// Fleet describes the workers, and counts the slots that could be in use now: a million tasks at
// one slow source want one.
func (p *Planner) Fleet(now time.Time) status.Fleet {
	p.now = now
	var fleet status.Fleet
	for _, w := range p.crew.workers {
		if w.Slots > 0 {
			fleet.Workers = append(fleet.Workers, status.Worker{
				Name: w.Name, Slots: w.Slots, Tabs: w.Tabs, Busy: min(w.tickets, w.Slots), Draining: w.Draining, Wait: w.wait(),
			})
		}
	}
	slices.SortFunc(fleet.Workers, func(a, b status.Worker) int { return cmp.Compare(a.Name, b.Name) })

	var slots, tabs float64
	for s := range p.awake {
		if !s.busy() || p.holdWait(s) != nil || p.limitWait(s) != nil || s.login.failed != nil || s.stop.Cause == ticket.Unfit {
			continue
		}
		work := s.backlog() + s.front.len() + s.errands.len() + s.retries.len() + len(s.flights)
		use := min(float64(work), s.flow(s.pace.State(now))*cmp.Or(s.duration, time.Second/4).Seconds())
		if slots += use; s.policy.Browser != nil && s.policy.Browser.Enabled {
			tabs += use
		}
	}
	for _, j := range p.jobs {
		slots += float64(min(j.dormant.len(), mostAwake))
	}
	fleet.SlotsWanted, fleet.TabsWanted = int(math.Ceil(slots)), int(math.Ceil(tabs))
	return fleet
}
