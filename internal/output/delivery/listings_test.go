package delivery

import (
	"slices"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// page is a page, from 0, of the listing that starts at task first.
func page(first, n int) journal.Task {
	t := task(first + n)
	if n > 0 {
		t.Trail = journal.Trail{Page: n, Listing: task(first).ID}
	}
	return t
}

func stops(t journal.Task, outcome tasks.Outcome, why string) *journal.End {
	e := ended(t, outcome)
	e.ListingEnd = why
	return e
}

func TestListings(t *testing.T) {
	for name, c := range map[string]struct {
		outcome tasks.Outcome // of the third page
		why     string
		end     string
		pages   int
	}{
		"a true end":             {tasks.Completed, content.EndLastPage, "last_page", 3},
		"a 404 past the last":    {tasks.Failed, content.EndLastPage, "last_page", 2},
		"the limit":              {tasks.Completed, content.EndMaxPages, "max_pages", 3},
		"a broken page":          {tasks.Failed, content.EndBroken, "broken", 2},
		"a failed page":          {tasks.Failed, "", "failed", 2},
		"a waiting page":         {tasks.Deferred, "", "deferred", 2},
		"a next that is no page": {tasks.Completed, "", "unknown", 3},
	} {
		r := newRun(t)
		r.end(ended(task(99), tasks.Completed), ended(page(0, 0), tasks.Completed), ended(page(0, 1), tasks.Completed))
		r.append(journal.Event{Found: new(page(0, 2))})
		if c.outcome != tasks.Deferred {
			r.end(stops(page(0, 2), c.outcome, c.why))
		}
		got, last := r.deliver(Options{}).Listings, lines[Result](r, ResultsFile)[3]
		want := Listing{
			ID: task(0).ID, URL: task(0).URL, Ended: c.end == "last_page", End: c.end, Pages: c.pages,
			LastURL: task(2).URL, Code: last.Code, Reason: last.Reason,
		}
		if !slices.Equal(got.Items, []Listing{want}) || got.Total != 1 || got.ByEnd[c.end] != 1 || (got.Ended == 1) != want.Ended || got.Ended+got.Unfinished != 1 {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
		if last.Listing != want.ID || last.Page != 3 || last.ListingEnd != c.why {
			t.Errorf("%s: the last page's line is %+v", name, last)
		}
	}
}

func TestRetriedPageCarriesItsListingOn(t *testing.T) {
	r := newRun(t)
	r.end(ended(page(0, 0), tasks.Completed), stops(page(0, 1), tasks.Failed, content.EndBroken))
	retried := ended(page(0, 1), tasks.Completed)
	retried.Round = 1
	r.append(journal.Event{Reopen: &journal.Reopen{ID: task(1).ID, Round: 1}})
	r.end(stops(page(0, 2), tasks.Completed, content.EndLastPage), retried)
	if got := r.deliver(Options{}).Listings; got.Total != 1 || got.Ended != 1 || got.Items[0].Pages != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestSummaryNamesFewListingsAndCountsAll(t *testing.T) {
	r := newRun(t)
	var ends []*journal.End
	for n := range 3 * namedListings {
		e := stops(task(n), tasks.Completed, []string{content.EndLastPage, content.EndCycle}[n%2])
		e.LinksCut = 2
		ends = append(ends, e)
	}
	r.end(ends...)
	summary := r.deliver(Options{})
	got := summary.Listings
	if got.Total != len(ends) || got.Unfinished != len(ends)/2 || len(got.Items) != 2*namedListings || got.Items[0].URL != task(1).URL {
		t.Errorf("%d listings, %d unfinished, %d named, from %+v on", got.Total, got.Unfinished, len(got.Items), got.Items[0])
	}
	if summary.LinksCut != 2*len(ends) {
		t.Errorf("%d links cut", summary.LinksCut)
	}
}
