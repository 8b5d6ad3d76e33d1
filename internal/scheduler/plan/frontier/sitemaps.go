package frontier

import (
	"fmt"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// CodeSitemapOtherSource is the warning about a sitemap none of whose pages is in its site's source.
const CodeSitemapOtherSource = "sitemap_other_source"

// namedSitemaps makes tasks of those that robots.txt names for a listed URL's origin.
func (v *visit) namedSitemaps() (found []journal.Task) {
	if !v.Rules.Follow.Sitemaps || v.Parent != (tasks.ID{}) {
		return nil
	}
	for _, address := range v.Sitemaps {
		if u, err := weburl.Resolve(v.Answered, address); err == nil {
			t := tasks.Task{URL: u.String(), Location: v.Location}
			found = append(found, v.placeSitemap(journal.Task{ID: t.ID(), Task: t, Trail: journal.Trail{Sitemap: true}}, v.site()))
		}
	}
	v.Answer.Tried(audit.RuleSitemaps, len(found) > 0)
	return found
}

// site stands for this page's site in a trail. It has no password, and no query that could hold one.
func (v *visit) site() string {
	u := *v.Answered
	u.User, u.RawQuery = nil, ""
	return u.String()
}

// siteOfChild is the Site of a sitemap that this index names at a source. What the user's own index
// keeps beside itself is the user's own too.
func (v *visit) siteOfChild(source string) string {
	switch {
	case v.Trail.Site != "":
		return v.Trail.Site
	case v.Trail.Depth == 0 && source == v.Config.SourceOf(v.Answered):
		return ""
	}
	return v.site()
}

// placeSitemap says whose a sitemap is. One that is kept elsewhere gets an id of its own for each
// site: two sites may share it, and neither may take the place of a task of that other source.
func (v *visit) placeSitemap(t journal.Task, site string) journal.Task {
	t.Trail.Site = site
	if site != "" && v.Config.SourceAt(site) != v.Config.SourceAt(t.URL) {
		t.Header, t.Trail.Foreign = nil, true
		t.ID = tasks.Task{URL: t.URL, Location: t.Location, IdempotencyKey: "sitemap of " + v.Config.SourceAt(site)}.ID()
	}
	return t
}

// sourcesOfListedSitemap is own if the sitemap has any page there. Otherwise the user has listed a
// sitemap that is kept away from its site, which is the source that it lists most.
func (v *visit) sourcesOfListedSitemap(own [2]string) [2]string {
	pages, commonest := map[string]int{}, own[0]
	for _, link := range v.Links {
		source := v.Config.SourceAt(link.URL)
		if source == own[0] || source == own[1] {
			return own
		}
		pages[source]++
		if pages[source] > pages[commonest] {
			commonest = source
		}
	}
	return [2]string{commonest, commonest}
}

func (v *visit) warnOfStraySitemap() {
	v.Answer.Warn(journal.Warning{
		Code: CodeSitemapOtherSource, Rule: audit.RuleSitemaps, Count: 1,
		Reason: fmt.Sprintf("a sitemap lists only pages outside its site's source, such as at %.100s, and none was fetched. "+
			"If that is the same site, put both hosts in one source", v.Config.SourceAt(v.Links[0].URL)),
	})
}
