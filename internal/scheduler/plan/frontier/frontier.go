// Package frontier decides what a completed page adds to its job: which of its links become tasks,
// whether its listing goes on, and whether its records are new. A run and a recheck both use it, so
// they find the same tasks.
package frontier

import (
	"cmp"
	"net/url"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/web/content"
)

// A Page is a task that has completed, with what it leads to.
type Page struct {
	journal.Task
	Asked, Answered *url.URL
	Rules           *config.Rules
	Links           []journal.Task
	Next            *journal.Task
	Sitemaps        []string // that robots.txt names for its origin
	// Answer gains what became of the links, and loses its records if they are duplicates.
	Answer *journal.Answer
}

// A Frontier decides for one job.
type Frontier struct {
	Config   *config.Config
	JobRules *config.JobRules // nil if it has none
	Tasks    *backlog.Backlog
	// Admit must apply a found task to Tasks before it returns.
	Admit func(journal.Task)
}

// A visit is the Frontier's work on one page.
type visit struct {
	Frontier
	Page
	crawled journal.Crawled
}

// Extend admits what a page leads to. It returns what the page's End must record, and why its
// listing ends although it has a next page, if it does.
func (f Frontier) Extend(p Page) (crawled journal.Crawled, listingEnd string) {
	v := &visit{Frontier: f, Page: p}
	v.crawled.Fingerprints, v.crawled.Duplicate = f.Identify(p)
	if v.crawled.Duplicate {
		p.Answer.Records = nil
	}
	if p.Rules.Follows() {
		wasCut := f.Tasks.Alias(&p.Task, p.Answered)
		if wasCut {
			v.crawled.Uncut++
		}
	}
	if p.Next != nil {
		listingEnd = v.turnPage(*p.Next)
	}
	if p.Rules.Follow != nil {
		v.follow()
	}
	return v.crawled, listingEnd
}

// turnPage admits a listing's next page, or says why the listing ends here.
func (v *visit) turnPage(next journal.Task) (end string) {
	known, isTask := v.Tasks.Row(next.ID)
	own, other := next.Trail.Listing, cmp.Or(known.Trail.Listing, next.ID)
	switch {
	case !isTask:
		v.admit(next)
	case v.Tasks.WaitsDeeper(v.Config.SourceAt(next.URL), next.ID, next.Trail.Depth):
		v.shorten(next)
	case known.Parent == v.ID: // this page has been fetched again, as after a repair
	case next.ID == own || other == own || v.Tasks.LastJoined(other) == own:
		v.Answer.Warn(content.CycleWarning())
		return content.EndCycle
	default:
		v.crawled.Joins = &other
	}
	return ""
}

func (v *visit) follow() {
	isSitemap := v.Answer.Matched[audit.RuleSitemaps]
	sources := v.sourcesInReach(isSitemap)
	if v.Trail.Foreign { // it was read by its site's rules
		v.Answer.RuleSet = content.RuleSet(v.Config, sources[0])
	}
	if !v.isEmptyList() {
		v.Answer.Tried(audit.RuleFollow, false)
	}
	for _, sitemap := range v.namedSitemaps() { // first, or a link to one would make it a page
		v.consider(sitemap, v.Config.SourceAt(sitemap.URL))
	}
	strays := 0
	for _, link := range v.Links {
		switch source := v.Config.SourceAt(link.URL); {
		case link.Trail.Sitemap:
			v.consider(v.placeSitemap(link, v.siteOfChild(source)), source)
		case source == sources[0] || source == sources[1]:
			v.consider(link, source)
		default:
			v.Answer.Skip(journal.SkipOtherSource)
			strays++
		}
	}
	if isSitemap && strays > 0 && strays == len(v.Links) {
		v.warnOfStraySitemap()
	}
}

// isEmptyList reports whether follow.json had no record to look in, which says nothing of the rule.
func (v *visit) isEmptyList() bool {
	expect := v.Rules.Expect
	return v.Rules.Follow.JSON != "" && expect != nil && expect.Records != nil && len(v.Links)+len(v.Answer.Skipped) == 0
}

// sourcesInReach names those that the page's links may lead into. A link stays inside the page's
// source, or the one that it redirected to: a page that a redirect led out of the crawl has no links.
func (v *visit) sourcesInReach(isSitemap bool) [2]string {
	own := [2]string{v.Config.SourceOf(v.Asked), v.Config.SourceOf(v.Answered)}
	switch {
	case v.Trail.Site != "":
		return [2]string{v.Config.SourceAt(v.Trail.Site), v.Config.SourceAt(v.Trail.Site)}
	case isSitemap && v.Trail.Depth == 0:
		return v.sourcesOfListedSitemap(own)
	}
	return own
}

// consider decides on a link that stays inside the crawl.
func (v *visit) consider(link journal.Task, source string) {
	rule := v.Rules.Follow
	switch {
	case v.Tasks.WaitsDeeper(source, link.ID, link.Trail.Depth):
		v.shorten(link)
	case v.Tasks.Reached(link.ID):
	case link.Trail.Depth <= rule.Depth && (rule.MaxPages == 0 || v.Tasks.Pages(source) < rule.MaxPages):
		v.admit(link)
		v.Answer.Tried(audit.RuleFollow, !link.Trail.Sitemap)
	case !v.Tasks.IsCut(link.ID):
		v.Tasks.Cut(link.ID)
		v.crawled.Cut = append(v.crawled.Cut, link.ID)
	}
}

// admit adds a task that the page leads to. The user's own columns go with it, beside what its link carries.
func (v *visit) admit(t journal.Task) {
	if v.Tasks.IsCut(t.ID) {
		v.crawled.Uncut++
	}
	t.Parent, t.Meta, t.Source = v.ID, journal.JoinMeta(v.Meta, t.Meta), v.Config.SourceAt(t.URL)
	if v.Rules.HasKinds() {
		t.Trail.Kind = content.KindOf(v.Config, v.JobRules, &t)
	}
	v.Admit(t)
}

// shorten admits a waiting task again, by this page's shorter way.
func (v *visit) shorten(t journal.Task) {
	t.Trail.Shortcut = true
	v.admit(t)
}
