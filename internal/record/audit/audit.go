// Package audit adds up what a job may have missed, from the endings in its journal.
//
// The scheduler keeps an Audit of each running job, and a delivery makes its own, so the status, the
// summary, the report and the dashboard show one list of warnings. An Audit keeps nothing for
// each task that completes.
//
// A warning comes from one of four places:
//   - A page raises it, in its journal.Coverage.
//   - A rule finds nothing on any page that it was tried on. See rules.go.
//   - A task that leads to others does not complete. See lostLead.
//   - A listed URL may have had its title sent with it. See title.go.
//
// A warning is for what a user would act on. One that a sound job raises too is a bug.
package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// Codes of the warnings about a task that would have led to others.
const (
	CodeListingStopped = "listing_stopped"
	CodeSitemapUnread  = "sitemap_unread"
)

// Fields says how complete the records of one kind of page are.
type Fields struct {
	Records int `json:"records"`
	// Values counts the records that have each name of extract.
	Values map[string]int `json:"values"`
}

// An Audit takes in each task's ending once. The zero value is empty. It is not safe for
// concurrent use.
type Audit struct {
	raised  map[subject]*journal.Warning
	rules   map[rule]*use
	fields  map[string]*Fields // by kind
	skipped map[string]int
	lost    map[tasks.ID]subject // the tasks that lostLead warned of
}

// A subject is what the warnings that are counted together have in common.
type subject struct{ code, rule string }

// Add takes in a task's ending.
func (a *Audit) Add(e *journal.End) {
	if a.raised == nil {
		*a = Audit{
			raised: map[subject]*journal.Warning{}, rules: map[rule]*use{}, fields: map[string]*Fields{},
			skipped: map[string]int{}, lost: map[tasks.ID]subject{},
		}
	}
	if w, lost := lostLead(e); lost {
		a.raise(w, e)
		a.lost[e.Task.ID] = subject{w.Code, w.Rule}
	}
	c := &e.Answer.Coverage
	if c.Kind != "" { // its match took hold, whatever became of the page
		a.tried(rule{set: c.RuleSet, key: KindPrefix + c.Kind}, true, e)
	}
	if e.Outcome == tasks.Failed { // the rules' findings do not count, so Reopen has none to undo
		return
	}
	if w, doubtful := titleInURL(e.Task); doubtful {
		a.raise(w, e)
	}
	for _, w := range c.Warnings {
		a.raise(w, e)
	}
	for reason, links := range c.Skipped {
		a.skipped[reason] += links
	}
	for key, matched := range c.Matched {
		a.tried(ruleAt(c, key), matched, e)
	}
	if len(c.Fields)+len(e.Answer.Records) > 0 {
		a.addRecords(e)
	}
}

// Reopen takes back the ending of a failed task that is to be tried again.
func (a *Audit) Reopen(id tasks.ID) {
	about, lost := a.lost[id]
	if !lost {
		return
	}
	delete(a.lost, id)
	a.raised[about].Count--
	if a.raised[about].Count == 0 {
		delete(a.raised, about)
	}
}

func (a *Audit) raise(w journal.Warning, e *journal.End) {
	about := subject{w.Code, w.Rule}
	if known := a.raised[about]; known != nil {
		known.Count += w.Count
		return
	}
	w.URL = weburl.Redact(cmp.Or(w.URL, e.Task.URL))
	a.raised[about] = &w
}

// lostLead warns of a sitemap or a listing's page that did not complete. It counts as one task in
// the reconciliation, but any number of pages may lie behind it.
func lostLead(e *journal.End) (w journal.Warning, lost bool) {
	const advice = "See its reason in results.jsonl, fix that, and run again with --retry-failed or --fresh"
	switch trail := e.Task.Trail; {
	case e.Outcome == tasks.Completed:
		return w, false
	case trail.Sitemap:
		w.Code = CodeSitemapUnread
		w.Reason = fmt.Sprintf("a sitemap is %s (%s), so its pages are missing. %s", e.Outcome, e.Code, advice)
	case e.Outcome == tasks.Excluded && e.ListingEnd != "": // a guessed number past the last page
		return w, false
	case trail.Page > 0 || e.ListingEnd != "":
		w.Code = CodeListingStopped
		w.Reason = fmt.Sprintf("page %d of a listing is %s (%s), so the pages after it are missing. %s", trail.Page+1, e.Outcome, e.Code, advice)
	default:
		return w, false
	}
	w.Count = 1
	return w, true
}

func (a *Audit) addRecords(e *journal.End) {
	c := &e.Answer.Coverage
	fields := a.fields[c.Kind]
	if fields == nil {
		fields = &Fields{Values: map[string]int{}}
		a.fields[c.Kind] = fields
	}
	for _, name := range c.Fields {
		a.tried(rule{set: c.RuleSet, kind: c.Kind, key: fieldPrefix + name}, !slices.Contains(c.Unfound, name), e)
		fields.Values[name] += 0 // so that a name which no record has is listed too
	}
	fields.Records += len(e.Answer.Records)
	for _, record := range e.Answer.Records {
		for name := range gjson.ParseBytes(record).ForEach {
			fields.Values[name.Str]++
		}
	}
}

// Warnings lists the warnings so far, in the order of their codes. It is never nil. Until the job is
// finished, a rule that has been tried on only a few pages may yet take hold, and is not reported.
func (a *Audit) Warnings(finished bool) []journal.Warning {
	all := []journal.Warning{}
	for _, w := range a.raised {
		all = append(all, *w)
	}
	for r, u := range a.rules {
		// A crawl may well read many listings before its first product.
		early := u.pages >= enoughPages && !strings.HasPrefix(r.key, KindPrefix)
		if !u.matched && (finished || early) {
			all = append(all, r.warning(u))
		}
	}
	slices.SortFunc(all, func(a, b journal.Warning) int {
		return cmp.Or(strings.Compare(a.Code, b.Code), strings.Compare(a.Rule, b.Rule), strings.Compare(a.Reason, b.Reason))
	})
	return all
}

// Fields returns the counts of each kind of page that extracts.
func (a *Audit) Fields() map[string]Fields {
	all := map[string]Fields{}
	for kind, f := range a.fields {
		all[kind] = Fields{f.Records, maps.Clone(f.Values)}
	}
	return all
}

// LinksSkipped counts the links that did not become tasks, by reason. It is never nil.
func (a *Audit) LinksSkipped() map[string]int {
	all := map[string]int{}
	maps.Copy(all, a.skipped)
	return all
}
