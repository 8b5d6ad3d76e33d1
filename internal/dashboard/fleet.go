package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/status"
)

const (
	pageLength     = 100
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

// A listPage is part of a list in the order of names. Next is the name after which it goes on, if it does.
type listPage[T any] struct {
	frame
	Items []T
	Next  string
}

func newListPage[T any](f frame, items []T, name func(T) string) listPage[T] {
	if len(items) <= pageLength {
		return listPage[T]{frame: f, Items: items}
	}
	return listPage[T]{f, items[:pageLength], name(items[pageLength-1])}
}

func (s *server) jobList(w http.ResponseWriter, r *http.Request) error {
	jobs, err := s.Scheduler.Jobs(r.Context(), r.FormValue("after"), pageLength+1)
	if err != nil {
		return err
	}
	return show(w, "jobs", newListPage(s.frame("Jobs"), jobs, func(j status.Job) string { return j.Name }))
}

func (s *server) sourceList(w http.ResponseWriter, r *http.Request) error {
	sources, err := s.sources.get(r.Context(), s.Scheduler, r.FormValue("after"), pageLength+1)
	if err != nil {
		return err
	}
	return show(w, "sources", newListPage(s.frame("Sources"), sources, func(s status.Source) string { return s.Name }))
}

type sourcePage struct {
	frame
	Sources []status.Source // the one
	Wait    *wait
	Jobs    []string // the latest, in any of which it may have a history
}

func (s *server) source(w http.ResponseWriter, r *http.Request) error {
	source, err := s.Scheduler.Source(r.Context(), r.FormValue("name"))
	if err != nil {
		return err
	}
	jobs, err := s.Scheduler.Jobs(r.Context(), "", 0)
	if err != nil {
		return err
	}
	p := sourcePage{frame: s.frame(source.Name), Sources: []status.Source{source}}
	if source.Wait != nil {
		p.Wait = &wait{*source.Wait, s.cure(source.Wait.Code, source.Name, "")}
	}
	slices.SortStableFunc(jobs, func(a, b status.Job) int { return b.Created.Compare(a.Created) })
	for _, j := range jobs[:min(len(jobs), overviewLength)] {
		p.Jobs = append(p.Jobs, j.Name)
	}
	return show(w, "controls", p)
}

// A sourceCache keeps lists of sources for a multiple of the time that they took to get. A few
// sources are always fresh, and sorting a million takes only a small share of the scheduler's time.
type sourceCache struct {
	mu    sync.Mutex
	lists []sourceList
}

type sourceList struct {
	after   string
	limit   int
	sources []status.Source
	expires time.Time
}

const (
	cheapList = 20 * time.Millisecond
	listLives = 30
)

func (c *sourceCache) get(ctx context.Context, from Scheduler, after string, limit int) ([]status.Source, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	c.lists = slices.DeleteFunc(c.lists, func(l sourceList) bool { return began.After(l.expires) })
	for _, l := range c.lists {
		if l.after == after && l.limit == limit {
			return slices.Clone(l.sources), nil
		}
	}
	sources, err := from.Sources(ctx, after, limit)
	if took := time.Since(began); err == nil && took > cheapList {
		c.lists = append(c.lists, sourceList{after, limit, slices.Clone(sources), began.Add(listLives * took)})
	}
	return sources, err
}
