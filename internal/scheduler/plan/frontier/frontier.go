// Package frontier decides which of a page's links join a job's tasks. A run
// and a recheck both use it, so they find the same tasks.
package frontier

import (
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// A Frontier decides for one job.
type Frontier struct{ Tasks *backlog.Backlog }

// A Referrer is a page whose links are followed.
type Referrer struct {
	Home, Answered string // the sources of its own URL, and of the one that answered
	Listed         bool   // no other page led to it
	Rule           *config.Follow
}

// A Decision is what becomes of a link.
type Decision int

// The decisions.
const (
	Skip  Decision = iota // it is known already, or leads out of the source
	Cut                   // a limit leaves it out; each link is cut once, and skipped after that
	Admit                 // it is a new task, which the caller must add before the next link
)

// ListingEnd says why a listing ends at a page, or is empty if it goes on to next. A page that is fetched
// again, as after a repair, still leads to the one that it led to.
func (f *Frontier) ListingEnd(page, next tasks.ID) string {
	if f.Tasks.Has(next) && f.Tasks.Parent(next) != page {
		return content.EndCycle
	}
	return ""
}

// Consider decides on one link of a page. A link must stay inside the page's source, but a listed URL
// may also lead into the source that it redirected to.
func (f *Frontier) Consider(c *config.Config, from Referrer, link journal.Task) Decision {
	if f.Tasks.Reached(link.ID) {
		return Skip
	}
	u, err := weburl.Parse(link.URL)
	if err != nil {
		return Skip
	}
	switch source, rule := c.SourceOf(u), from.Rule; {
	case source != from.Home && (source != from.Answered || !from.Listed):
		return Skip
	case link.Trail.Depth <= rule.Depth && (rule.MaxPages == 0 || f.Tasks.Pages(source) < rule.MaxPages):
		return Admit
	}
	first := f.Tasks.Cut(link.ID)
	if !first {
		return Skip
	}
	return Cut
}
