package audit_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func page(path string, c journal.Coverage, records ...string) *journal.End {
	e := &journal.End{Outcome: tasks.Completed, Answer: journal.Answer{Coverage: c}}
	e.Task.URL = "http://ann:secret@shop.example" + path
	for _, r := range records {
		e.Answer.Records = append(e.Answer.Records, json.RawMessage(r))
	}
	return e
}

// wantWarnings takes each warning as its code, rule, count and the path of its example.
func wantWarnings(t *testing.T, got []journal.Warning, want ...string) {
	t.Helper()
	var lines []string
	for _, w := range got {
		lines = append(lines, fmt.Sprint(w.Code, " ", w.Rule, " ", w.Count, " ", strings.TrimPrefix(w.URL, "http://ann:xxxxx@shop.example")))
	}
	if !reflect.DeepEqual(lines, want) {
		t.Errorf("got the warnings %q, want %q", lines, want)
	}
}

func TestFields(t *testing.T) {
	var a audit.Audit
	names := []string{"name", "price"}
	both := journal.Coverage{Fields: names, Unfound: names}
	a.Add(page("/1", both))
	both.Unfound = []string{"price"}
	a.Add(page("/2", both, `{"name":"a"}`, `{"name":{"price":1}}`))
	want := map[string]audit.Fields{"": {Records: 2, Values: map[string]int{"name": 2, "price": 0}}}
	if got := a.Fields(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantWarnings(t, a.Warnings(true), "field_never_found extract.price 2 /1")
	wantWarnings(t, a.Warnings(false))

	both.RuleSet, both.Unfound = "other", nil
	a.Add(page("/3", both, `{"name":"b","price":4}`))
	wantWarnings(t, a.Warnings(true), "field_never_found extract.price 2 /1")
	both.RuleSet = ""
	a.Add(page("/4", both, `{"price":4}`))
	wantWarnings(t, a.Warnings(true))
}

func TestARuleIsReportedEarlyOnceItHasMissedManyPages(t *testing.T) {
	var a audit.Audit
	for i := range 100 {
		wantWarnings(t, a.Warnings(false))
		a.Add(page(fmt.Sprint("/", i), journal.Coverage{Matched: map[string]bool{audit.RuleRecords: false}}))
	}
	wantWarnings(t, a.Warnings(false), "rule_never_matched expect.records 100 /0")
}

func TestPagesAddUp(t *testing.T) {
	var a audit.Audit
	for _, path := range []string{"/1", "/2"} {
		var c journal.Coverage
		c.Skip(journal.SkipRule)
		c.Warn(journal.Warning{Code: "odd", Rule: "a", Count: 2})
		c.Warn(journal.Warning{Code: "odd", Rule: "a", Count: 1})
		c.Warn(journal.Warning{Code: "odd", Rule: "b", Count: 1})
		a.Add(page(path, c))
	}
	wantWarnings(t, a.Warnings(false), "odd a 6 /1", "odd b 2 /1")
	if got := a.LinksSkipped(); !reflect.DeepEqual(got, map[string]int{journal.SkipRule: 2}) {
		t.Errorf("skipped %v", got)
	}
}

func TestALostLeadIsAWarningUntilItIsRetried(t *testing.T) {
	ended := func(o tasks.Outcome, trail journal.Trail, listingEnd string) *journal.End {
		e := page("/x", journal.Coverage{})
		e.Outcome, e.Task.Trail, e.ListingEnd = o, trail, listingEnd
		return e
	}
	var a audit.Audit
	a.Add(ended(tasks.Failed, journal.Trail{Depth: 1}, ""))
	a.Add(ended(tasks.Excluded, journal.Trail{Page: 3}, "last_page"))
	wantWarnings(t, a.Warnings(true))

	failed := ended(tasks.Failed, journal.Trail{Page: 1}, "")
	failed.Task.ID = tasks.ID{1}
	a.Add(failed)
	a.Add(ended(tasks.Excluded, journal.Trail{Page: 1, Sitemap: true}, ""))
	wantWarnings(t, a.Warnings(true), "listing_stopped  1 /x", "sitemap_unread  1 /x")
	a.Reopen(failed.Task.ID)
	wantWarnings(t, a.Warnings(true), "sitemap_unread  1 /x")
}

func TestAKindWhosePagesFailHasStillMatched(t *testing.T) {
	var a audit.Audit
	a.Add(page("/c", journal.Coverage{Kind: "list", Matched: map[string]bool{"pages.list": true, "pages.item": false}}))
	wantWarnings(t, a.Warnings(true), "kind_never_matched pages.item 1 /c")
	failed := page("/p", journal.Coverage{Kind: "item"})
	failed.Outcome = tasks.Failed
	a.Add(failed)
	wantWarnings(t, a.Warnings(true))
}
