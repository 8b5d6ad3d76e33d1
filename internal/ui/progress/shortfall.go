package progress

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/web/content"
)

// shownItems is how many listings, and how many volume caps, the reconciliation names.
const shownItems = 3

// shortfalls says where a run got less than everything, which its counts alone would hide.
func shortfalls(s delivery.Summary) (lines []string) {
	if s.LinksCut > 0 {
		lines = append(lines, fmt.Sprintf("The crawl is not the whole site: follow.depth or follow.max_pages cut off %s.", Plural(s.LinksCut, "link")))
	}
	lines = append(lines, listings(s.Listings)...)
	for _, c := range s.VolumeCaps[:min(len(s.VolumeCaps), shownItems)] {
		lines = append(lines, fmt.Sprintf("A volume cap was learned for %s: %s.", c.Source, c.Reason))
	}
	if more := len(s.VolumeCaps) - shownItems; more > 0 {
		lines = append(lines, fmt.Sprintf("%s has the volume caps of %s more.", delivery.SummaryFile, Plural(more, "source")))
	}
	return lines
}

func listings(l delivery.Listings) []string {
	switch {
	case l.Total == 0:
		return nil
	case l.Unfinished == 0:
		return []string{Plural(l.Total, "listing") + " reached the last page."}
	}
	var ends []string
	for _, end := range slices.Sorted(maps.Keys(l.ByEnd)) {
		if end != content.EndLastPage {
			ends = append(ends, Count(l.ByEnd[end])+" "+end)
		}
	}
	lines := []string{fmt.Sprintf("%s of %s did not reach the last page: %s.", Count(l.Unfinished), Plural(l.Total, "listing"), strings.Join(ends, ", "))}
	for _, item := range l.Items[:min(len(l.Items), l.Unfinished, shownItems)] {
		lines = append(lines, fmt.Sprintf("%9s %s after %s: %.200s", "", item.End, Plural(item.Pages, "page"), item.URL))
	}
	return lines
}
