package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/heed/heed/internal/wire/status"
)

const (
	overviewLength = 10
	// sourcesRanked is how many sources the overview looks at to find the busiest.
	sourcesRanked = 2000
)

type incident struct {
	status.Trouble
	Todo  todo
	Trace string // a link to the sample's trace, if it has one
}

type jobCard struct {
	status.Job
	Waits []wait
}

type overviewPage struct {
	frame
	status.Fleet
	Stalled                            *wait
	Incidents                          []incident
	Jobs                               []jobCard
	Sources                            []status.Source
	AllIncidents, AllJobs, RunningJobs int
	MoreSources                        bool
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	fleet, fleetErr := s.Scheduler.Fleet(ctx)
	troubles, troublesErr := s.Scheduler.Troubles(ctx)
	jobs, jobsErr := s.Scheduler.Jobs(ctx, "", 0)
	sources, sourcesErr := s.sources.get(ctx, s.Scheduler, "", sourcesRanked)
	if err := cmp.Or(fleetErr, troublesErr, jobsErr, sourcesErr); err != nil {
		return err
	}
	p := overviewPage{
		frame: s.frame("Overview"), Fleet: fleet, Incidents: s.incidents(troubles),
		AllIncidents: len(troubles), AllJobs: len(jobs), MoreSources: len(sources) > overviewLength,
	}
	slices.SortStableFunc(jobs, func(a, b status.Job) int {
		return cmp.Or(first(a.State == status.Running, b.State == status.Running), b.Created.Compare(a.Created))
	})
	for i, j := range jobs {
		if j.State == status.Running {
			p.RunningJobs++
		}
		if j.Stalled != nil {
			p.Stalled, j.Stalled = &s.waits(j)[0], nil
		}
		if i < overviewLength {
			p.Jobs = append(p.Jobs, jobCard{j, s.waits(j)})
		}
	}
	slices.SortStableFunc(sources, func(a, b status.Source) int {
		return cmp.Or(first(a.Wait != nil, b.Wait != nil), cmp.Compare(b.Backlog, a.Backlog))
	})
	p.Sources = sources[:min(len(sources), overviewLength)]
	return show(w, "overview", p)
}

// first orders what is true before what is not.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// incidents are the few that hold up most tasks.
func (s *server) incidents(troubles []status.Trouble) (incidents []incident) {
	slices.SortFunc(troubles, func(a, b status.Trouble) int {
		return cmp.Or(cmp.Compare(b.Queued, a.Queued), strings.Compare(a.Source, b.Source), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Route, b.Route))
	})
	for _, t := range troubles[:min(len(troubles), overviewLength)] {
		job := t.Sample.Job
		if job == "" && len(t.Jobs) > 0 {
			job = t.Jobs[0]
		}
		i := incident{Trouble: t, Todo: s.cure(t.Kind, t.Source, job)}
		if id := t.Sample.TraceID; id != "" {
			i.Trace = strings.ReplaceAll(s.Scheduler.Config().TraceURL, "{id}", id)
		}
		incidents = append(incidents, i)
	}
	return incidents
}
