package dashboard

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

func (s *server) sourceList(w http.ResponseWriter, r *http.Request) error {
	after := r.FormValue("after")
	sources, err := s.sources.get("after "+after, func() ([]status.Source, error) { return s.Scheduler.Sources(r.Context(), after, pageLength+1) })
	if err != nil {
		return err
	}
	groups, err := s.allGroups(r.Context())
	if err != nil {
		return err
	}
	list := newListPage(s.frame(r, "Sources"), sources, func(s status.Source) string { return s.Name })
	return show(w, "sources", sourceListPage{list, groups[:min(len(groups), pageLength)]})
}

func (s *server) allGroups(ctx context.Context) ([]status.Group, error) {
	return s.groups.get("all", func() ([]status.Group, error) { return s.Scheduler.Groups(ctx) })
}

type sourceListPage struct {
	listPage[status.Source]
	Groups []status.Group
}

type sourcePage struct {
	frame
	Sources  []status.Source // the one, unless only finished jobs know of it
	SharesIn []string        // its groups
	Wait     *wait
	Controls todo
	Jobs     []string // that have used it, the newest first
	MoreJobs int
	Unread   int // the jobs that have not been looked through yet
}

// source shows the source or the group that has exactly the name, and otherwise searches.
func (s *server) source(w http.ResponseWriter, r *http.Request) error {
	name := r.FormValue("name")
	p := sourcePage{frame: s.frame(r, name)}
	source, err := s.Scheduler.Source(r.Context(), name)
	if err == nil {
		p.Sources, p.Wait = []status.Source{source}, p.wait(source.Wait, "")
	} else if !errors.Is(err, scheduler.ErrNoSource) {
		return err
	}
	groups, err := s.allGroups(r.Context())
	if err != nil {
		return err
	}
	for _, g := range groups {
		if g.Name == name {
			return showGroup(w, p, g)
		}
		if _, member := slices.BinarySearch(g.Members, name); member {
			p.SharesIn = append(p.SharesIn, g.Name)
		}
	}
	jobs, err := s.Scheduler.Jobs(r.Context(), "", 0)
	if err != nil {
		return err
	}
	if err := s.usage.use(r.Context(), s.Store, jobs, func(x index) { p.Jobs, p.Unread = x.jobsAt(name, source.Jobs), x.unread }); err != nil {
		return err
	}
	if len(p.Sources)+len(p.Jobs)+len(p.SharesIn) == 0 {
		return s.showSearch(w, r, name)
	}
	p.MoreJobs = max(len(p.Jobs)-pageLength, 0)
	p.Jobs, p.Controls = p.Jobs[:len(p.Jobs)-p.MoreJobs], p.controls(name, source.Paused())
	return show(w, "controls", p)
}

type groupPage struct {
	sourcePage
	Groups      []status.Group // the one
	Members     []string
	MoreMembers int
}

func showGroup(w http.ResponseWriter, source sourcePage, g status.Group) error {
	p := groupPage{source, []status.Group{g}, g.Members[:min(len(g.Members), pageLength)], max(len(g.Members)-pageLength, 0)}
	p.Controls = p.controls(g.Name, g.Limits.Paused())
	return show(w, "group", p)
}
