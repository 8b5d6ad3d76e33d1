// Package frontier keeps the set of a job's tasks, and decides which of a page's links join it. A run
// and a recheck both use it, so they find the same tasks.
package frontier

import (
	"net/url"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// A Frontier is one job's tasks. The zero value is empty.
type Frontier struct {
	seen    idset.Set
	aliases idset.Set      // other addresses of pages that have been fetched
	cut     idset.Set      // links that a limit has left out, so that each counts once
	pages   map[string]int // by source, where follow.max_pages applies
}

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
	Admit                 // it is a new task, which the caller must Add before the next link
)

// Has reports whether a task is in the job.
func (f *Frontier) Has(id tasks.ID) bool { return f.seen.Has(id) }

// Mark enters a task, and counts no page for it.
func (f *Frontier) Mark(id tasks.ID) { f.seen.Add(id) }

// Add enters a task. A sitemap is no page, and limited says whether follow.max_pages may apply to a source.
func (f *Frontier) Add(t *journal.Task, limited func(source string) bool) {
	isNew := f.seen.Add(t.ID)
	if isNew && !t.Trail.Sitemap && limited(t.Source) {
		f.CountPages(t.Source, 1)
	}
}

// CountPages counts pages against a source's follow.max_pages.
func (f *Frontier) CountPages(source string, pages int) {
	if f.pages == nil {
		f.pages = map[string]int{}
	}
	f.pages[source] += pages
}

// Alias keeps links from leading to a page again under the address that it answered from: where it
// redirected to, or the same one as links spell it.
func (f *Frontier) Alias(t journal.Task, answered *url.URL) {
	if weburl.HashRoute(t.URL) != "" {
		return // without its route, the address is another page's
	}
	if u, err := weburl.Resolve(answered, answered.RequestURI()); err == nil && u.String() != t.URL {
		f.aliases.Add(tasks.Task{URL: u.String(), Header: t.Header, Location: t.Location}.ID())
	}
}

// ListingEnd says why a listing ends before its next page, or is empty if that page is to be added.
func (f *Frontier) ListingEnd(next tasks.ID) string {
	if f.seen.Has(next) {
		return content.EndCycle
	}
	return ""
}

// Consider decides on one link of a page. A link must stay inside the page's source, but a listed URL
// may also lead into the source that it redirected to.
func (f *Frontier) Consider(c *config.Config, from Referrer, link journal.Task) Decision {
	if f.seen.Has(link.ID) || f.aliases.Has(link.ID) {
		return Skip
	}
	u, err := weburl.Parse(link.URL)
	if err != nil {
		return Skip
	}
	switch source, rule := c.SourceOf(u), from.Rule; {
	case source != from.Home && (source != from.Answered || !from.Listed):
		return Skip
	case link.Trail.Depth <= rule.Depth && (rule.MaxPages == 0 || f.pages[source] < rule.MaxPages):
		return Admit
	case f.cut.Has(link.ID):
		return Skip
	}
	f.cut.Add(link.ID)
	return Cut
}
