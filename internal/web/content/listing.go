package content

import (
	"cmp"
	"net/http"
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
	EndMaxPages = "max_pages" // there is more, past the limit
	EndBroken   = "broken"    // the page is invalid, and its verdict says why

	// EndCycle is a page that leads to itself or to the listing's first. A cycle
	// through other pages shows only to the caller, as a Next that it has seen.
	EndCycle = "cycle"
)

// blindPages is max_pages, unless that is set, for page numbers that have
// neither `while` nor `expect.records` to tell where they end.
const blindPages = 1000

// A step is where a listing goes from one page: on, or to its end. It is zero
// for a page that is part of no listing.
type step struct {
	next *Link
	end  string
}

// turn finds what follows a page in its listing. A fault is a broken end.
func turn(p *config.Paginate, d *document, records recordSet) (step, *fault) {
	if p == nil || blind(p, records) && d.Trail.Depth > 0 {
		return step{}, nil
	}
	digest := records.digest()
	if digest != "" && digest == d.Trail.Previous {
		return step{}, failure(classify.Invalid, CodeRepeatedPage, "paginate: page %d of the listing repeats the records of page %d", d.Trail.Page+1, d.Trail.Page)
	}
	if d.Trail.Page > 0 && stranger(p, d, records) {
		return step{}, breach(CodeBrokenNext, "paginate: want page %d of the listing, found %s", d.Trail.Page+1, d.summary())
	}

	promised := p.While != nil && d.find(*p.While, record{}).truthy()
	if p.While != nil && !promised || p.While == nil && p.Page != nil && ranOut(d, records) {
		return lastPage(d), nil
	}
	next, flaw := nextTask(p, d)
	switch {
	case flaw != nil:
		return step{}, flaw
	case next == nil && promised:
		return step{}, breach(CodeBrokenNext, "paginate: %s promises more, but %s gives no next page", describe(*p.While), describe(wayOn(p)))
	case next == nil:
		return lastPage(d), nil
	}

	// A pager's last "next" may be a link to its own page, and a cursor may
	// stand still once there is nothing left. Both are true ends.
	own, nextID := TaskID(d.policy, d.Task), TaskID(d.policy, *next)
	still := nextID == own || p.Next != nil && d.isGet() && next.URL == d.URL.String()
	listing := cmp.Or(d.Trail.Listing, own)
	switch {
	case still && !promised && (records.empty() || wayOn(p).InMarkup()):
		return lastPage(d), nil
	case records.empty():
		return step{}, breach(CodeEmptyPage, "paginate: page %d of the listing has no records, but promises more", d.Trail.Page+1)
	case still || nextID == listing:
		return step{end: EndCycle}, nil
	case atLimit(p, d, records):
		return step{end: EndMaxPages}, nil
	}
	rekey(next)
	return step{next: &Link{*next, journal.Trail{Depth: d.Trail.Depth, Page: d.Trail.Page + 1, Listing: listing, Previous: digest}}}, nil
}

// stranger reports whether something else, such as a notice of maintenance,
// stands in for a page of a JSON listing. It names no next page, and so would
// pass for the last.
func stranger(p *config.Paginate, d *document, records recordSet) bool {
	way, while := wayOn(p).JSON, ""
	if p.While != nil {
		while = p.While.JSON
	}
	switch {
	case way == "" && while == "":
		return false
	case d.json() == "":
		return strings.TrimSpace(d.text()) != ""
	}
	page := gjson.Parse(d.json())
	return records.absent && len(page.Map()) > 0 && !page.Get(way).Exists() && !page.Get(while).Exists()
}

// lastPage is a true end. A page that a link led to, and that has no next
// page, is an ordinary page and not a listing of one.
func lastPage(d *document) step {
	if d.Trail.Page == 0 && d.Trail.Depth > 0 {
		return step{}
	}
	return step{end: EndLastPage}
}

// blind reports whether no rule says which pages have a next page.
func blind(p *config.Paginate, records recordSet) bool {
	return p.Page != nil && p.While == nil && records.rule == nil
}

func atLimit(p *config.Paginate, d *document, records recordSet) bool {
	limit := p.MaxPages
	if limit == 0 && blind(p, records) {
		limit = blindPages
	}
	return limit > 0 && d.Trail.Page+1 >= limit
}

// ranOut reports whether a numbered page is the last, by having too little.
func ranOut(d *document, records recordSet) bool {
	if records.rule != nil {
		return records.empty() || records.short()
	}
	if strings.TrimSpace(d.text()) == "" {
		return true
	}
	empty, filled := countArrays(gjson.Parse(d.json()), 4)
	return empty > 0 && filled == 0
}

// countArrays counts the arrays that are v or within depth objects of it.
func countArrays(v gjson.Result, depth int) (empty, filled int) {
	switch {
	case v.IsArray() && v.Get("0").Exists():
		return 0, 1
	case v.IsArray():
		return 1, 0
	case v.IsObject() && depth > 0:
		v.ForEach(func(_, member gjson.Result) bool {
			e, f := countArrays(member, depth-1)
			empty, filled = empty+e, filled+f
			return true
		})
	}
	return empty, filled
}

// pastLastPage reports whether the page is missing because its number was only
// a guess, made from the page before.
func pastLastPage(p *config.Paginate, d *document) bool {
	return p != nil && p.Page != nil && p.While == nil && d.Trail.Page > 0 && !d.Trail.Sitemap &&
		(d.Status == http.StatusNotFound || d.Status == http.StatusGone)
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
