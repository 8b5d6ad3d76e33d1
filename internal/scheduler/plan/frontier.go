package plan

import (
	"net/url"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// A Frontier is a job's tasks, and decides which of a page's links join them. A run and a recheck
// both use it, so they find the same tasks. The zero value is empty.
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

// Add enters a task, and reports whether it is new. A sitemap is no page, and limited says whether
// follow.max_pages may apply to a source.
func (f *Frontier) Add(t *journal.Task, limited func(source string) bool) bool {
	added := f.seen.Add(t.ID)
	if added && !t.Trail.Sitemap && limited(t.Source) {
		f.count(t.Source, 1)
	}
	return added
}

func (f *Frontier) count(source string, pages int) {
	if f.pages == nil {
		f.pages = map[string]int{}
	}
	f.pages[source] += pages
}

// Alias keeps links from leading to a page again under the address that it answered from: where it
// redirected to, or the same one as links spell it.
func (f *Frontier) Alias(t journal.Task, answered *url.URL) {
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

// Follow gives admit, which must Add them, the new links that stay inside the page's source, and
// counts those that a limit cuts off. A listed URL may also lead into the source that it redirected to.
func (f *Frontier) Follow(c *config.Config, from Referrer, links []journal.Task, admit func(journal.Task)) (cut int) {
	for _, link := range links {
		if f.seen.Has(link.ID) || f.aliases.Has(link.ID) {
			continue
		}
		u, err := weburl.Parse(link.URL)
		if err != nil {
			continue
		}
		switch source, rule := c.SourceOf(u), from.Rule; {
		case source != from.Home && (source != from.Answered || !from.Listed):
		case link.Trail.Depth > rule.Depth || rule.MaxPages > 0 && f.pages[source] >= rule.MaxPages:
			if f.cut.Add(link.ID) {
				cut++
			}
		default:
			admit(link)
		}
	}
	return cut
}
