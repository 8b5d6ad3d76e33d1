package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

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
	names := append(p.sources.names(), p.Config.Names()...)
	for _, j := range p.jobs {
		names = append(names, j.backlog.Sources()...)
	}
	return slices.DeleteFunc(names, config.IsGroup)
}

// Groups describes the groups that are declared, in use or remembered, in the order of their names. A source
// joins a declared group only as it sends, so declared gives the members that the config shows beforehand.
func (p *Planner) Groups(now time.Time, declared map[string][]string) (groups []status.Group) {
	names := slices.DeleteFunc(append(p.sources.names(), p.Config.GroupNames()...), func(name string) bool { return !config.IsGroup(name) })
	slices.Sort(names)
	members := map[string][]string{}
	for _, n := range p.sources.notes.dormant {
		if n.Group != "" {
			members[n.Group] = append(members[n.Group], n.Source)
		}
	}
	for _, name := range slices.Compact(names) {
		g := status.Group{Name: name, Learned: config.IsLearnedGroup(name), Members: slices.Concat(members[name], declared[name])}
		g.Limits, _ = p.Source(now, name)
		if s := p.sources.byName[name]; s != nil {
			for member := range s.group.members {
				g.Members = append(g.Members, member.name)
			}
		}
		slices.Sort(g.Members)
		g.Members = slices.Compact(g.Members)
		for _, member := range g.Members {
			g.Limits.Backlog += p.waitingAt(now, member)
		}
		groups = append(groups, g)
	}
	return groups
}

// waitingAt counts the tasks that wait at a source, cheaply if it is dormant.
func (p *Planner) waitingAt(now time.Time, name string) int {
	if p.sources.byName[name] == nil {
		open, _ := p.sources.dormantTasks(name)
		return open
	}
	s, _ := p.Source(now, name)
	return s.Waiting()
}

// Source describes one source, and reports whether anything is known of it. It activates none.
func (p *Planner) Source(now time.Time, name string) (status.Source, bool) {
	p.now = now
	if !p.sources.known(name) {
		return status.Source{}, false
	}
	s := p.sources.byName[name]
	var open, retries int // of a dormant one
	if s == nil {
		s = &source{name: name}
		s.restore(p.env, p.sources.notes.dormant[name])
		open, retries = p.sources.dormantTasks(name)
	}
	wait := sourceWait(s, p.workers)
	for _, l := range s.lanes {
		wait = cmp.Or(wait, laneWait(l, p.workers))
	}
	deeper := sum(s.lanes, func(l *lane) int { return l.tasks.Deeper() }) // these wait for the level before theirs to end
	pace, volume := s.pace.State(now), s.volume.limit(now)
	return status.Source{
		Name: name, Pace: pace.Rate, Ceiling: s.pace.maxRate(), LearnedLimit: pace.Limit, Concurrency: pace.Concurrency,
		InFlight: inFlight(s), Backlog: open - retries + len(s.flights) - inFlight(s) + s.backlog() + deeper + s.queues.pages.len() + s.parked + s.held.len(),
		Retrying: retries + len(s.queues.retries) + s.storedRetries(),
		Circuit:  string(s.health.Circuit.State(now)), RetryBudget: s.pace.retryRate(now),
		VolumeUsed: s.volume.window.Count(now), VolumeLimit: volume, VolumeWindow: s.policy.Volume.Window,
		VolumeLearned: s.policy.Volume.Auto && volume > 0,
		Groups:        s.membership.names(), Jobs: s.jobNames(), Wait: wait, Changes: slices.Clone(s.changes),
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
	for _, s := range p.sources.byName {
		if s.group != nil || !s.busy() || holdWait(s) != nil || groupWait(s) != nil || limitWait(s) != nil || s.login.Failure() != nil || s.pace.stop.Cause == ticket.Unfit {
			continue
		}
		work := s.backlog() + s.storedRetries() + s.queues.len() + len(s.flights)
		use := min(float64(work), s.pace.flow(s.pace.State(now))*cmp.Or(s.pace.duration, time.Second/4).Seconds())
		if s.standing != answering { // its one request may take as long as the timeout
			use = 1
		}
		slots += use
		if s.policy.Any((*config.Rules).InBrowser) {
			tabs += use
		}
	}
	for _, j := range p.jobs {
		slots += float64(min(j.backlog.Dormant(), mostActive))
	}
	fleet.SlotsWanted, fleet.TabsWanted = int(math.Ceil(slots)), int(math.Ceil(tabs))
	return fleet
}
