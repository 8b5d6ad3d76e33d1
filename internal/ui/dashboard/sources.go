package dashboard

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/wire/status"
)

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
