package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

type searchPage struct {
	frame
	Query         string
	Jobs, Sources []string
	More          int      // matches that are not shown
	Within        []string // the jobs in which the query may be a task
	Unread        int
}

func (s *server) search(w http.ResponseWriter, r *http.Request) error {
	return s.showSearch(w, r, r.FormValue("q"))
}

// showSearch finds jobs and sources by part of a name, and a source by one of its hosts or URLs. It goes straight to an only match.
func (s *server) showSearch(w http.ResponseWriter, r *http.Request, query string) error {
	ctx := r.Context()
	jobs, jobsErr := s.Scheduler.Jobs(ctx, "", 0)
	names, namesErr := s.Scheduler.SourceNames(ctx)
	groups, groupsErr := s.allGroups(ctx)
	if err := cmp.Or(jobsErr, namesErr, groupsErr); err != nil {
		return err
	}
	for _, g := range groups {
		names = append(names, g.Name)
	}
	p := searchPage{frame: s.frame(r, "Search"), Query: strings.TrimSpace(query)}
	q := newSourceQuery(p.Query, s.Scheduler.Config())
	live, _ := s.Scheduler.Source(ctx, q.owner) // one that is not known has no jobs waiting
	err := s.usage.use(ctx, s.Store, jobs, func(x index) {
		names, p.Unread = append(names, x.sourceNames()...), x.unread
		if q.page {
			p.Within = x.jobsAt(q.owner, live.Jobs)
		}
	})
	if err != nil {
		return err
	}
	p.addJobs(jobs)
	p.addSources(slices.DeleteFunc(names, func(name string) bool { return !q.matches(name) }))
	p.Still = p.Unread == 0

	switch found := len(p.Jobs) + len(p.Sources) + len(p.Within); {
	case found == 0 && p.Unread == 0:
		return showAs(w, http.StatusNotFound, "search", p)
	case found != 1 || p.Unread > 0:
	case len(p.Jobs) == 1:
		return redirect(w, r, jobHref(p.Jobs[0]))
	case len(p.Within) == 1:
		return redirect(w, r, taskHref(p.Within[0], p.Query))
	case p.Sources[0] != r.FormValue("name"): // or the source's page has sent us here, as it has nothing to show
		return redirect(w, r, sourceHref(p.Sources[0]))
	}
	return show(w, "search", p)
}

// addJobs takes those whose name holds the query. Any job may hold a task's id.
func (p *searchPage) addJobs(jobs []status.Job) {
	_, notID := tasks.ParseID(strings.ToLower(p.Query))
	slices.SortStableFunc(jobs, newestFirst)
	for _, j := range jobs {
		switch {
		case notID == nil:
			p.Within = append(p.Within, j.Name)
		case !strings.Contains(strings.ToLower(j.Name), strings.ToLower(p.Query)):
		case len(p.Jobs) < pageLength:
			p.Jobs = append(p.Jobs, j.Name)
		default:
			p.More++
		}
	}
	p.Within = p.Within[:min(len(p.Within), pageLength)]
}

// addSources puts the shortest names first, since they are the closest matches.
func (p *searchPage) addSources(names []string) {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	p.Sources = names[:min(len(names), pageLength)]
	p.More += len(names) - len(p.Sources)
}

// A sourceQuery is what someone typed, read in each way that could name a source.
type sourceQuery struct {
	part    string
	host    string   // if it can be read as a URL
	owner   string   // the source of that URL
	page    bool     // it names a page, and not only a host
	hosting []string // the config's sources that have part in one of their hosts
}

func newSourceQuery(text string, c *config.Config) sourceQuery {
	q := sourceQuery{part: strings.ToLower(text)}
	q.hosting = c.SourcesWithHost(q.part)
	if u, err := weburl.Parse(history.WithScheme(text)); err == nil {
		q.host, q.owner = weburl.Site(u), c.SourceOf(u)
		q.page = strings.Contains(text, "/") || u.RawQuery != ""
	}
	return q
}

func (q sourceQuery) matches(name string) bool {
	lower := strings.ToLower(name)
	return strings.Contains(lower, q.part) || name == q.owner || strings.TrimPrefix(lower, "www.") == q.host || slices.Contains(q.hosting, name)
}
