package plan

import (
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A page whose sitemap entry has not moved since the earlier delivery may be carried over from there.
// Only a worker can look that up, so the task first gets a ticket that allows no request. It spends none of
// the source's turns and tells nothing of its health. If it comes back unused, the page is fetched as usual.

// mayCarry reports whether an item's next ticket is such a one.
func (it *item) mayCarry() bool {
	return it.isTask() && it.Trail.Lastmod != "" && it.lane.job.since != "" &&
		!it.carryTried && it.progress.Attempts == 0 && it.chain == nil && !it.browser && !it.at.shut()
}

// hearCarried ends a task whose page was carried over.
func (p *Planner) hearCarried(it *item, r *ticket.Report) {
	if it.ended() {
		return
	}
	it.lane.job.progress = p.now
	it.last = ending{outcome: tasks.Completed, class: classify.OK, answer: r.Answer, listingEnd: r.ListingEnd}
	complete(it, r, p.origins)
}
