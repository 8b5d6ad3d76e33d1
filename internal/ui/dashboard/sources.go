package dashboard

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

func (s *server) sourceList(w http.ResponseWriter, r *http.Request) error {
	after := r.FormValue("after")
	sources, err := s.sources.get("after "+after, func() ([]status.Source, error) { return s.Scheduler.Sources(r.Context(), after, pageLength+1) })
	if err != nil {
		return err
	}
	groups, err := s.Scheduler.Groups(r.Context())
	if err != nil {
		return err
	}
	list := newListPage(s.frame(r, "Sources"), sources, func(s status.Source) string { return s.Name })
	return show(w, "sources", sourceListPage{list, groups[:min(len(groups), pageLength)]})
}

type sourceListPage struct {
	listPage[status.Source]
	Groups []status.Group
}

type sourcePage struct {
	frame
	Sources  []status.Source // the one, unless only finished jobs know of it
	Wait     *wait
	Controls todo
	Jobs     []string // that have used it, the newest first
	MoreJobs int
	Unread   int // the jobs that have not been looked through yet
}

// source shows the source that has exactly the name, and otherwise searches.
func (s *server) source(w http.ResponseWriter, r *http.Request) error {
	name := r.FormValue("name")
	p := sourcePage{frame: s.frame(r, name)}
	source, err := s.Scheduler.Source(r.Context(), name)
	if err == nil {
		p.Sources, p.Wait = []status.Source{source}, p.wait(source.Wait, "")
	} else if !errors.Is(err, scheduler.ErrNoSource) {
		return err
	}
	if config.IsGroup(name) {
		return s.group(w, r, p)
	}
	jobs, err := s.Scheduler.Jobs(r.Context(), "", 0)
	if err != nil {
		return err
	}
	if err := s.usage.use(r.Context(), s.Store, jobs, func(x index) { p.Jobs, p.Unread = x.jobsAt(name, source.Jobs), x.unread }); err != nil {
		return err
	}
	if len(p.Sources)+len(p.Jobs) == 0 {
		return s.showSearch(w, r, name)
	}
	p.MoreJobs = max(len(p.Jobs)-pageLength, 0)
	p.Jobs, p.Controls = p.Jobs[:len(p.Jobs)-p.MoreJobs], p.controls(name, source.Wait)
	return show(w, "controls", p)
}

type groupPage struct {
	sourcePage
	Groups      []status.Group // the one
	Members     []string
	MoreMembers int
}

// group shows the group that a page is named after, and otherwise searches.
func (s *server) group(w http.ResponseWriter, r *http.Request, source sourcePage) error {
	groups, err := s.Scheduler.Groups(r.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(groups, func(g status.Group) bool { return g.Name == source.Title })
	if i < 0 {
		return s.showSearch(w, r, source.Title)
	}
	g := groups[i]
	p := groupPage{source, []status.Group{g}, g.Members[:min(len(g.Members), pageLength)], max(len(g.Members)-pageLength, 0)}
	p.Controls = p.controls(g.Name, g.Limits.Wait)
	return show(w, "group", p)
}

// A sourceCache keeps lists of sources for a multiple of the time that they took to get. A few
// sources are always fresh, and sorting a million takes only a small share of the scheduler's time.
type sourceCache struct {
	mu    sync.Mutex
	lists []sourceList
}

type sourceList struct {
	key     string
	sources []status.Source
	expires time.Time
}

const (
	cheapList = 20 * time.Millisecond
	listLives = 30
)

// clear makes the next lists show what an operator has just done.
func (c *sourceCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists = nil
}

func (c *sourceCache) get(key string, list func() ([]status.Source, error)) ([]status.Source, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	c.lists = slices.DeleteFunc(c.lists, func(l sourceList) bool { return began.After(l.expires) })
	for _, l := range c.lists {
		if l.key == key {
			return slices.Clone(l.sources), nil
		}
	}
	sources, err := list()
	if took := time.Since(began); err == nil && took > cheapList {
		c.lists = append(c.lists, sourceList{key, slices.Clone(sources), began.Add(listLives * took)})
	}
	return sources, err
}
