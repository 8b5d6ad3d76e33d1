package plan

import (
	"net/url"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/content"
	"github.com/heed/heed/internal/idset"
	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/ticket"
	"github.com/heed/heed/internal/weburl"
	"github.com/heed/heed/pkg/tasks"
)

// crawl is what a job needs to follow links and listings.
type crawl struct {
	pages    map[string]int        // by source, where follow.max_pages applies
	cut      idset.Set             // links that a limit has left out, so that each counts once
	aliases  idset.Set             // other addresses of pages that have been fetched
	sessions map[tasks.ID]*session // that a listing's next page must keep, by that page
}

func (p *Planner) rules(it *item) *config.Rules {
	return &it.home.policy.With(it.lane.job.rules.For(it.own)).Rules
}

// complete ends a task whose page is valid and stored. What it leads to is journaled first.
func (p *Planner) complete(it *item, r *ticket.Report) {
	e := it.last
	if r.Next != nil {
		e.listingEnd = p.turnPage(it, *r.Next)
	}
	if follow := p.rules(it).Follow; follow != nil {
		it.lane.job.crawl.alias(it.Task, it.url)
		e.linksCut = p.follow(it, follow, append(r.Links, p.sitemaps(it, follow)...))
	}
	p.end(it, e)
}

// turnPage admits a listing's next page, or says why the listing ends here.
func (p *Planner) turnPage(it *item, next journal.Task) (end string) {
	j := it.lane.job
	if j.seen.Has(next.ID) {
		return content.EndCycle
	}
	row := p.child(it, next)
	p.found(j, &row)
	if it.session != nil && it.session.sticky && row.Source == it.home.name {
		if j.crawl.sessions == nil {
			j.crawl.sessions = map[tasks.ID]*session{}
		}
		j.crawl.sessions[row.ID] = it.session
	}
	return ""
}

func (it *item) listingSession() *session {
	if !it.isTask() {
		return nil
	}
	sessions := it.lane.job.crawl.sessions
	defer delete(sessions, it.ID)
	return sessions[it.ID]
}

// follow admits the new links that stay inside the page's source, and counts those that a limit
// cuts off. A listed URL may also lead into the source that it redirected to.
func (p *Planner) follow(it *item, rule *config.Follow, links []journal.Task) (cut int) {
	j := it.lane.job
	for _, link := range links {
		if j.seen.Has(link.ID) || j.crawl.aliases.Has(link.ID) {
			continue
		}
		u, err := weburl.Parse(link.URL)
		if err != nil {
			continue
		}
		source := p.Config.SourceOf(u)
		switch {
		case source != it.home.name && (source != it.at.name || it.Parent != tasks.ID{}):
		case link.Trail.Depth > rule.Depth || rule.MaxPages > 0 && j.crawl.pages[source] >= rule.MaxPages:
			if j.crawl.cut.Add(link.ID) {
				cut++
			}
		default:
			row := p.child(it, link)
			p.found(j, &row)
		}
	}
	return cut
}

// sitemaps lists those that robots.txt names for a listed URL's origin.
func (p *Planner) sitemaps(it *item, rule *config.Follow) (links []journal.Task) {
	o := p.origins[weburl.Origin(it.url)]
	if !rule.Sitemaps || it.Parent != (tasks.ID{}) || o == nil || o.rules == nil {
		return nil
	}
	for _, address := range o.rules.Sitemaps {
		if u, err := weburl.Resolve(it.url, address); err == nil {
			links = append(links, sitemapTask(u, it.Location))
		}
	}
	return links
}

func sitemapTask(u *url.URL, location string) journal.Task {
	t := tasks.Task{URL: u.String(), Location: location}
	return journal.Task{ID: t.ID(), Task: t, Trail: journal.Trail{Sitemap: true}}
}

// child makes the row of a task that a page leads to. The user's own columns go with it.
func (p *Planner) child(parent *item, t journal.Task) Row {
	t.Parent, t.Meta = parent.ID, parent.Meta
	return NewRow(p.Config, t)
}

func (p *Planner) found(j *Job, r *Row) {
	j.record(journal.Event{Found: &r.Task})
	if err := p.admit(j, r); err != nil {
		p.err = err // the journal has it, so the next Planner will
	}
}

// countsPages reports whether follow.max_pages may apply to a job's tasks at a source.
func (p *Planner) countsPages(j *Job, source string) bool {
	follow := p.Config.Policy(source).Follow
	return j.rules != nil || follow != nil && follow.MaxPages > 0
}

func (c *crawl) count(source string, pages int) {
	if c.pages == nil {
		c.pages = map[string]int{}
	}
	c.pages[source] += pages
}

// alias keeps links from leading to a page again under the address that it answered from: where it
// redirected to, or the same one as links spell it.
func (c *crawl) alias(t journal.Task, answered *url.URL) {
	if u, err := weburl.Resolve(answered, answered.RequestURI()); err == nil && u.String() != t.URL {
		c.aliases.Add(tasks.Task{URL: u.String(), Header: t.Header, Location: t.Location}.ID())
	}
}
