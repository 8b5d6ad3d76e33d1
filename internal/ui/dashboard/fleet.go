package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/heed/heed/internal/wire/status"
)

const overviewLength = 10

type incident struct {
	status.Trouble
	Job     string // one that it holds up
	Example example
	Todo    todo
}

type jobCard struct {
	status.Job
	Waits []*wait
}

type overviewPage struct {
	frame
	status.Fleet
	Stalled                            *wait
	Incidents                          []incident
	Paused                             []*wait // by an operator: sources and groups
	Jobs                               []jobCard
	Schedules                          []status.Schedule
	Sources                            []status.Source
	AllIncidents, AllJobs, RunningJobs int
	WaitingJobs                        int
	MoreSources, MorePaused            bool
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	fleet, fleetErr := s.Scheduler.Fleet(ctx)
	troubles, troublesErr := s.Scheduler.Troubles(ctx)
	jobs, jobsErr := s.Scheduler.Jobs(ctx, "", 0)
	sources, sourcesErr := s.sources.get("foremost", func() ([]status.Source, error) { return s.Scheduler.Foremost(ctx, overviewLength+1) })
	groups, groupsErr := s.allGroups(ctx)
	if err := cmp.Or(fleetErr, troublesErr, jobsErr, sourcesErr, groupsErr); err != nil {
		return err
	}
	p := overviewPage{
		frame: s.frame(r, "Overview"), Fleet: fleet, AllJobs: len(jobs),
		Sources: sources[:min(len(sources), overviewLength)], MoreSources: len(sources) > overviewLength,
	}
	p.addIncidents(status.Incidents(troubles, jobs, p.Now))
	p.Schedules = s.schedules(ctx)
	p.addJobs(jobs)
	for _, g := range groups {
		p.addIfPaused(g.Limits)
	}
	for _, source := range p.Sources {
		p.addIfPaused(source)
	}
	p.MorePaused = p.MoreSources && sources[overviewLength].Paused() // the paused are ranked first
	return show(w, "overview", p)
}

func (p *overviewPage) addIfPaused(s status.Source) {
	if s.Paused() {
		p.Paused = append(p.Paused, p.wait(s.Wait, ""))
	}
}

func (p *overviewPage) addIncidents(troubles []status.Trouble) {
	p.AllIncidents = len(troubles)
	for _, t := range troubles[:min(len(troubles), overviewLength)] {
		job := t.Sample.Job
		if job == "" && len(t.Jobs) > 0 {
			job = t.Jobs[0]
		}
		p.Incidents = append(p.Incidents, incident{t, job, p.example(t.Sample), p.advise(t.Kind, t.Source, job)})
	}
}

// addJobs shows those that run, and then the newest.
func (p *overviewPage) addJobs(jobs []status.Job) {
	slices.SortStableFunc(jobs, newestFirst)
	var running, ended []status.Job
	for _, j := range jobs {
		if j.State == status.Running {
			running = append(running, j)
		} else {
			ended = append(ended, j)
		}
	}
	p.RunningJobs = len(running)
	for _, j := range append(running, ended...) {
		if j.Stalled != nil {
			p.Stalled = p.wait(j.Stalled, j.Name)
		}
		if len(j.Waits) > 0 {
			p.WaitingJobs++
		}
		if len(p.Jobs) < overviewLength {
			p.Jobs = append(p.Jobs, jobCard{j, p.waits(status.Job{Name: j.Name, Waits: j.Waits})})
		}
	}
}

func newestFirst(a, b status.Job) int { return b.Created.Compare(a.Created) }
