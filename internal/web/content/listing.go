package content

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Why a listing has no next page. Only EndLastPage is a true end.
const (
	EndLastPage = "last_page"
	EndDoubtful = "doubtful"  // there is no way on, but nothing shows that this was the last page
	EndShort    = "short"     // it has fewer records than paginate.total
	EndMaxPages = "max_pages" // there is more, past the limit
	EndBroken   = "broken"    // the page is invalid, and its verdict says why

	// EndCycle is a page that leads to itself or to the listing's first. A cycle
	// through other pages shows only to the caller, as a Next that it has seen.
	EndCycle = "cycle"
)

const (
	// blindPages is max_pages, unless that is set, for page numbers that have
	// neither `while` nor `expect.records` to tell where they end.
	blindPages = 1000
	// mostEmptyPages is how many pages in a row may have no records and still lead on. APIs that
	// filter after paging have such pages, but some give a new cursor for ever.
	mostEmptyPages = 25
)

// A step is where a listing goes from one page: on, or to its end. It is zero
// for a page that is part of no listing.
type step struct {
	next *Link
	end  string
}

// isLast reports whether the page offers no way on, whatever is thought of that.
func (s step) isLast() bool { return s.end == EndLastPage || s.end == EndDoubtful || s.end == EndShort }

// A listing is one page of a listing, under its rule.
type listing struct {
	rule    *config.Paginate
	page    pager
	records recordSet
	// soFar covers the pages before this one and, after count, this one too.
	soFar journal.Harvest
}

// paginate finds what follows a page in its listing. A fault is a broken end.
func paginate(p *config.Paginate, d *document, records recordSet) (step, *fault) {
	l := listing{rule: p, page: pager{d}, records: records, soFar: d.Trail.Harvest}
	if p == nil || l.isBlind() && l.isOrdinaryPage() {
		return step{}, nil
	}
	digest := records.digest()
	if flaw := l.check(digest); flaw != nil {
		return step{}, flaw
	}
	l.count(digest)

	promised := p.While != nil && d.find(*p.While, record{}).truthy()
	if promised {
		d.coverage.Tried("paginate.while", true)
	}
	switch {
	case p.While != nil && !promised:
		return l.end(l.doubtAboutWhile()), nil
	case guesses(p) && l.ranOut():
		return l.end(l.doubtAboutRunningOut()), nil
	}
	next, flaw := l.nextTask()
	switch {
	case flaw != nil:
		return step{}, flaw
	case next == nil && promised:
		return step{}, breach(CodeBrokenNext, "paginate: %s promises more, but %s gives no next page", describe(*p.While), describe(nextLocator(p)))
	case next == nil:
		return l.end(l.doubtAboutMissingNext()), nil
	}
	d.coverage.Tried(pagingKey(p), true)
	return l.goOn(next, promised, digest)
}

// check finds a page that cannot be the one that was asked for.
func (l *listing) check(digest string) *fault {
	d, trail := l.page, l.page.Trail
	switch {
	case l.records.rule == nil && (l.rule.Offset != nil || l.rule.Total != nil):
		// A config is checked for this, but a job's expect may replace the one that a fleet's paginate counts by.
		return breach(CodeBrokenNext, "paginate: offset and total count records, so they need expect.records")
	case digest != "" && digest == trail.Previous:
		return failure(classify.Invalid, CodeRepeatedPage, "paginate: page %d of the listing repeats the records of page %d", trail.Page+1, trail.Page-l.soFar.Empty)
	case digest != "" && digest == l.soFar.First:
		return failure(classify.Invalid, CodeRepeatedPage, "paginate: page %d of the listing repeats the records of its first page", trail.Page+1)
	case trail.Page > 0 && l.isOtherDocument():
		return breach(CodeBrokenNext, "paginate: want page %d of the listing, found %s", trail.Page+1, d.summary())
	}
	return nil
}

// isOtherDocument reports whether something else, such as a notice of maintenance,
// stands in for a page of a JSON listing. It names no next page, and so would
// pass for the last.
func (l *listing) isOtherDocument() bool {
	d, way, while := l.page, jsonPath(nextLocator(l.rule)), ""
	if l.rule.While != nil {
		while = jsonPath(*l.rule.While)
	}
	switch {
	case way == "" && while == "":
		return false
	case d.json() == "":
		return strings.TrimSpace(d.text()) != ""
	}
	return l.records.displaced() && !lookup(d.json(), way).Exists() && !lookup(d.json(), while).Exists()
}

// displaced reports whether a JSON object has other keys, but none for the records.
func (s recordSet) displaced() bool {
	return s.absent && len(gjson.Parse(s.page.json()).Map()) > 0
}

// jsonPath returns the path of a locator that reads the body as JSON, and otherwise "".
func jsonPath(l config.Locator) string {
	if l.InMarkup() {
		return ""
	}
	return l.JSON
}

// goOn decides whether the next page that was found is one to fetch.
func (l *listing) goOn(next *tasks.Task, promised bool, digest string) (step, *fault) {
	d := l.page
	own, nextID := TaskID(d.policy, d.Task), TaskID(d.policy, *next)
	first := cmp.Or(d.Trail.Listing, own)
	still := nextID == own || l.rule.Next != nil && d.isGet() && next.URL == d.URL.String()
	switch {
	case still && !promised && (l.records.empty() || nextLocator(l.rule).InMarkup()):
		// A pager's last "next" may be a link to its own page, and a cursor may
		// stand still once there is nothing left.
		return l.end(l.doubtAboutStandingStill()), nil
	case l.records.empty() && (still || !l.mayPassEmptyPage()):
		return step{}, breach(CodeEmptyPage, "paginate: page %d of the listing has no records, but promises more (%d such pages in a row)", d.Trail.Page+1, l.soFar.Empty)
	case (still || nextID == first) && l.hasTotal():
		return step{end: EndLastPage}, nil
	case still || nextID == first:
		d.coverage.Warn(CycleWarning())
		return step{end: EndCycle}, nil
	case l.rule.MaxPages > 0 && d.Trail.Page+1 >= l.rule.MaxPages:
		return step{end: EndMaxPages}, nil
	case l.rule.MaxPages == 0 && l.isBlind() && d.Trail.Page+1 >= blindPages:
		d.warn(CodeListingEndless, "paginate.page", 1, "a listing was stopped after %d pages, since no rule says where it ends. Set expect.records, paginate.while or paginate.max_pages", blindPages)
		return step{end: EndMaxPages}, nil
	}
	rekey(next)
	trail := journal.Trail{Depth: d.Trail.Depth, Page: d.Trail.Page + 1, Listing: first, Previous: cmp.Or(digest, d.Trail.Previous), Harvest: l.soFar}
	return step{next: &Link{*next, trail}}, nil
}

// mayPassEmptyPage reports whether a page with no records can be a true one. In markup it is more
// likely a selector that no longer fits.
func (l *listing) mayPassEmptyPage() bool {
	return l.records.rule.JSON != "" && l.records.rule.Min == 0 && l.soFar.Empty <= mostEmptyPages
}

// isBlind reports whether no rule says which pages have a next page.
func (l *listing) isBlind() bool {
	return l.rule.Page != nil && l.rule.While == nil && l.records.rule == nil
}

// guesses reports whether the next page is asked for although no page has said that it is there.
func guesses(p *config.Paginate) bool { return (p.Page != nil || p.Offset != nil) && p.While == nil }

// ranOut reports whether a page is the last by having too little, or by making up the total.
func (l *listing) ranOut() bool {
	if l.records.rule != nil {
		// More records than the total show that it counts something else, such as pages.
		return l.records.empty() || l.records.short() || l.soFar.Records == l.soFar.Total && !l.soFar.Midway
	}
	if strings.TrimSpace(l.page.text()) == "" {
		return true
	}
	return longestArray(gjson.Parse(l.page.json()), arrayDepth) == 0
}

// arrayDepth is how many objects deep a page's records are looked for, where no rule finds them.
const arrayDepth = 4

// longestArray measures the arrays that are v or within depth objects of it. With none it gives -1.
func longestArray(v gjson.Result, depth int) int {
	longest := -1
	switch {
	case v.IsArray():
		return int(v.Get("#").Int())
	case v.IsObject() && depth > 0:
		for _, member := range v.ForEach {
			longest = max(longest, longestArray(member, depth-1))
		}
	}
	return longest
}

// rekey gives a later page of a listing an idempotency key of its own, since a
// server answers a key that it knows with the page that it sent before. The key
// depends on the request alone, so a cycle comes back to a task that is known.
func rekey(next *tasks.Task) {
	const mark = "-page-"
	key, _, _ := strings.Cut(next.IdempotencyKey, mark)
	if next.IdempotencyKey != "" {
		next.IdempotencyKey = key
		next.IdempotencyKey = key + mark + next.ID().String()
	}
}
