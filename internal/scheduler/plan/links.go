package plan

import (
	"net/url"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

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
		it.lane.job.frontier.Alias(it.Task, it.url)
		e.linksCut = p.follow(it, follow, append(r.Links, p.sitemaps(it, follow)...))
	}
	p.end(it, e)
}

// turnPage admits a listing's next page, or says why the listing ends here.
func (p *Planner) turnPage(it *item, next journal.Task) (end string) {
	j := it.lane.job
	if end = j.frontier.ListingEnd(next.ID); end != "" {
		return end
	}
	row := p.child(it, next)
	p.found(j, &row)
	if it.session != nil && it.session.sticky && row.Source == it.home.name {
		if j.sessions == nil {
			j.sessions = map[tasks.ID]*session{}
		}
		j.sessions[row.ID] = it.session
	}
	return ""
}

func (it *item) listingSession() *session {
	if !it.isTask() {
		return nil
	}
	sessions := it.lane.job.sessions
	defer delete(sessions, it.ID)
	return sessions[it.ID]
}

func (p *Planner) follow(it *item, rule *config.Follow, links []journal.Task) (cut int) {
	j := it.lane.job
	from := Referrer{Home: it.home.name, Answered: it.at.name, Listed: it.Parent == tasks.ID{}, Rule: rule}
	return j.frontier.Follow(p.Config, from, links, func(link journal.Task) {
		row := p.child(it, link)
		p.found(j, &row)
	})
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
	return newRow(p.Config, t)
}

func (p *Planner) found(j *Job, r *Row) {
	j.record(journal.Event{Found: r.Task})
	if err := p.admit(j, r); err != nil {
		p.err = err // the journal has it, so the next Planner will
	}
}

// countsPages reports whether follow.max_pages may apply to a job's tasks at a source.
func (p *Planner) countsPages(j *Job, source string) bool {
	follow := p.Config.Policy(source).Follow
	return j.rules != nil || follow != nil && follow.MaxPages > 0
}
