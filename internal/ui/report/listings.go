package report

import (
	"cmp"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/web/content"
)

var endings = map[string]string{
	content.EndLastPage: "reached its end",
	content.EndDoubtful: "may go on",
	content.EndShort:    "has fewer records than its total",
	content.EndMaxPages: "cut off by max_pages",
	content.EndBroken:   "broke off",
	content.EndCycle:    "leads back to an earlier page",
	delivery.EndUnknown: "goes on outside the listing",
}

// ending says in words why a listing stops. What is not an end of its own is the outcome of a page.
func ending(l delivery.Listing) string { return cmp.Or(endings[l.End], "a page is "+l.End) }
