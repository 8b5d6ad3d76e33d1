package plan

import (
	"cmp"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/frontier"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// complete ends a task whose page is valid and stored. What it leads to is journaled first.
func complete(it *item, r *ticket.Report, all *origins) {
	e, j := it.last, it.lane.job
	if rules := &it.rules().Rules; rules.Follows() || r.Next != nil {
		admit := func(t journal.Task) {
			j.record(journal.Event{Found: &t})
			j.failUnusable()
			isNext := r.Next != nil && t.ID == r.Next.ID
			if isNext && t.Source == it.home.name && it.session != nil && it.session.Sticky {
				j.sessions[t.ID] = it.session // a listing keeps to one session
			}
		}
		crawled, listingEnd := frontier.Frontier{Config: j.env.Config, JobRules: j.rules, Tasks: j.backlog, Admit: admit}.Extend(frontier.Page{
			Task: it.Task, Asked: it.own, Answered: it.url, Rules: rules,
			Links: r.Links, Next: r.Next, Sitemaps: all.sitemaps(it.url), Answer: &e.answer,
		})
		e.crawled, e.listingEnd = crawled, cmp.Or(listingEnd, e.listingEnd)
	}
	it.end(e)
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

// needsSitemaps reports whether a task's ending admits the sitemaps that robots.txt names. A new
// Planner has not read that file, so it sends such a request again and does not adopt the old one.
func needsSitemaps(it *item) bool {
	rules := it.rules()
	return rules.Follow != nil && rules.Follow.Sitemaps && rules.ObeyRobots && it.Parent == tasks.ID{} && it.repeatable()
}
