package plan

import (
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/frontier"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// complete ends a task whose page is valid and stored. What it leads to is journaled first.
func complete(it *item, r *ticket.Report, all *origins) {
	e := it.last
	if r.Next != nil {
		e.listingEnd = turnPage(it, *r.Next)
	}
	if rule := it.rules().Follow; rule != nil {
		e.linksCut = follow(it, rule, append(r.Links, sitemapsOf(all, it, rule)...))
	}
	it.end(e)
}

// turnPage admits a listing's next page, or says why the listing ends here.
func turnPage(it *item, next journal.Task) (end string) {
	j := it.lane.job
	if end := j.frontier.ListingEnd(it.ID, next.ID); end != "" {
		return end
	}
	row := admitChild(it, next)
	if it.session != nil && it.session.Sticky && row.Source == it.home.name {
		if j.sessions == nil {
			j.sessions = map[tasks.ID]*route.Session{}
		}
		j.sessions[row.ID] = it.session
	}
	return ""
}

// takeListingSession returns the session of the page before, if an item is a listing's next page.
func takeListingSession(it *item) *route.Session {
	if !it.isTask() {
		return nil
	}
	sessions := it.lane.job.sessions
	defer delete(sessions, it.ID)
	return sessions[it.ID]
}

// follow admits a page's new links, and counts those that a limit cuts off.
func follow(it *item, rule *config.Follow, links []journal.Task) (cut int) {
	j := it.lane.job
	j.backlog.Alias(&it.Task, it.url)
	from := frontier.Referrer{Home: it.home.name, Answered: it.at.name, Listed: it.Parent == tasks.ID{}, Rule: rule}
	for _, link := range links {
		switch j.frontier.Consider(j.env.Config, from, link) {
		case frontier.Admit:
			admitChild(it, link)
		case frontier.Cut:
			cut++
		}
	}
	return cut
}

// sitemapsOf lists those that robots.txt names for a listed URL's origin.
func sitemapsOf(all *origins, it *item, rule *config.Follow) (links []journal.Task) {
	if !rule.Sitemaps || it.Parent != (tasks.ID{}) {
		return nil
	}
	for _, address := range all.sitemaps(it.url) {
		if u, err := weburl.Resolve(it.url, address); err == nil {
			t := tasks.Task{URL: u.String(), Location: it.Location}
			links = append(links, journal.Task{ID: t.ID(), Task: t, Trail: journal.Trail{Sitemap: true}})
		}
	}
	return links
}

// admitChild journals and admits a task that a page leads to. The user's own columns go with it, beside
// what its link carries.
func admitChild(parent *item, t journal.Task) Row {
	j := parent.lane.job
	t.Parent, t.Meta = parent.ID, journal.JoinMeta(parent.Meta, t.Meta)
	row := newRow(j.env.Config, t)
	j.record(journal.Event{Found: row.Task})
	j.failUnusable()
	return row
}
