package delivery

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// namedListings is how many listings a summary names of each kind. results.jsonl has them all.
const namedListings = 100

// EndUnknown is a listing whose last page has a next that was fetched, if at all, outside the listing.
const EndUnknown = "unknown"

// Listings says how far pagination got. Total is Ended plus Unfinished.
type Listings struct {
	Total      int `json:"total"`
	Ended      int `json:"ended"` // at their true end
	Unfinished int `json:"unfinished"`
	// ByEnd counts them by Listing.End.
	ByEnd map[string]int `json:"by_end,omitempty"`
	// Items names the first few unfinished listings, and then the first few that ended.
	Items []Listing `json:"items,omitempty"`
}

// A Listing is a first page and those that pagination reached from it.
type Listing struct {
	ID    tasks.ID `json:"id"`  // of its first page
	URL   string   `json:"url"` // of its first page
	Ended bool     `json:"ended"`
	// End is why it stops: an End constant of package content, the outcome of a page that did
	// not complete, or EndUnknown.
	End     string `json:"end"`
	Pages   int    `json:"pages"`    // completed
	LastURL string `json:"last_url"` // the page at which it stops, which the code and reason are of
	Code    string `json:"code,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

// A listingCount finds the page at which each listing stops. One that has stopped costs it only an id.
type listingCount struct {
	Listings
	stopped           idset.Set
	going             map[tasks.ID]Listing // as of the furthest page
	ended, unfinished []Listing
}

func (c *listingCount) add(r *Result) {
	if r.Page == 0 || c.stopped.Has(r.Listing) {
		return
	}
	l := Listing{ID: r.Listing, End: r.ListingEnd, Pages: r.Page, LastURL: r.URL, Code: r.Code, Reason: r.Reason}
	if r.Outcome != tasks.Completed {
		l.End, l.Pages = cmp.Or(l.End, string(r.Outcome)), r.Page-1
	}
	switch {
	case r.joins: // the listing that it joins is counted in its place
		c.stopped.Add(l.ID)
		delete(c.going, l.ID)
	case l.End != "":
		c.stop(l)
	case l.Pages > c.going[l.ID].Pages:
		c.going[l.ID] = l
	}
}

func (c *listingCount) stop(l Listing) {
	c.stopped.Add(l.ID)
	delete(c.going, l.ID)
	c.Total++
	c.ByEnd[l.End]++
	count, named := &c.Unfinished, &c.unfinished
	l.Ended = l.End == content.EndLastPage
	if l.Ended {
		count, named = &c.Ended, &c.ended
	}
	*count++
	if *count <= namedListings {
		*named = append(*named, l)
	}
}

func (c *listingCount) finish() Listings {
	for _, id := range slices.SortedFunc(maps.Keys(c.going), func(a, b tasks.ID) int { return bytes.Compare(a[:], b[:]) }) {
		l := c.going[id]
		l.End = EndUnknown
		c.stop(l)
	}
	c.Items = slices.Concat(c.unfinished, c.ended)
	return c.Listings
}

// findURLs gives each listing its URL from results.jsonl. A first page does not show that it
// is one, so the other way would be to remember the URL of every task.
func findURLs(listings []Listing, results *file) error {
	wanted := map[string]*Listing{}
	for i := range listings {
		wanted[listings[i].ID.String()] = &listings[i]
	}
	written, err := results.written()
	if err != nil {
		return err
	}
	lines := scanLines(written)
	for len(wanted) > 0 && lines.Scan() {
		id := gjson.GetBytes(lines.Bytes(), "id").Str
		if l := wanted[id]; l != nil {
			l.URL = gjson.GetBytes(lines.Bytes(), "url").Str
			delete(wanted, id)
		}
	}
	return lines.Err()
}
