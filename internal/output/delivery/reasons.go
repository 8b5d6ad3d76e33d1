package delivery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// mostCauses is how many causes are told apart within one code.
const mostCauses = 12

// A Reason stands for all the tasks with one outcome and code. Its class, words, URL and id are the first one's.
type Reason struct {
	Outcome tasks.Outcome  `json:"outcome"`
	Class   classify.Class `json:"class,omitzero"`
	Code    string         `json:"code"`
	Count   int            `json:"count"`
	Reason  string         `json:"reason"`
	URL     string         `json:"url"`
	ID      tasks.ID       `json:"id,omitzero"`
	// Causes splits the tasks, unless they all give the same words. It may leave some out.
	Causes []Cause `json:"causes,omitempty"`
}

// A Cause is some tasks whose reasons all start with the same words. Its URL and id are the first one's.
type Cause struct {
	Count  int      `json:"count"`
	Reason string   `json:"reason"`
	URL    string   `json:"url"`
	ID     tasks.ID `json:"id"`
}

// Reasons groups the tasks that did not complete. The zero value is empty.
type Reasons struct{ byCode map[reasonKey]*Reason }

type reasonKey struct {
	outcome tasks.Outcome
	code    string
}

// Len is the number of groups.
func (g *Reasons) Len() int { return len(g.byCode) }

// Has reports whether there is a group for an outcome and code.
func (g *Reasons) Has(outcome tasks.Outcome, code string) bool {
	return g.byCode[reasonKey{outcome, code}] != nil
}

// Add counts a task that did not complete.
func (g *Reasons) Add(r *Result) {
	if g.byCode == nil {
		g.byCode = map[reasonKey]*Reason{}
	}
	key := reasonKey{r.Outcome, r.Code}
	group := g.byCode[key]
	if group == nil {
		group = &Reason{Outcome: r.Outcome, Class: r.Class, Code: r.Code, Reason: r.Reason, URL: r.URL, ID: r.ID}
		g.byCode[key] = group
	}
	group.Count++
	start := gist(r.Reason)
	i := slices.IndexFunc(group.Causes, func(c Cause) bool { return strings.HasPrefix(c.Reason, start) && gist(c.Reason) == start })
	switch {
	case i >= 0:
		group.Causes[i].Count++
		if group.Causes[i].Reason != r.Reason {
			group.Causes[i].Reason = start
		}
	case len(group.Causes) < mostCauses:
		group.Causes = append(group.Causes, Cause{1, r.Reason, r.URL, r.ID})
	}
}

// gist is the part of a reason that says what is wrong, without what was found on one page.
func gist(reason string) string {
	for _, detail := range []string{"; ", ", found ", " or null in "} {
		reason, _, _ = strings.Cut(reason, detail)
	}
	return reason
}

// List returns the groups of failed, then deferred, then excluded tasks, the commonest first.
func (g *Reasons) List() (list []Reason) {
	order := []tasks.Outcome{tasks.Failed, tasks.Deferred, tasks.Excluded}
	for _, group := range g.byCode {
		r := *group
		r.Causes = slices.SortedStableFunc(slices.Values(r.Causes), func(a, b Cause) int { return cmp.Compare(b.Count, a.Count) })
		if r.Causes[0].Count == r.Count && r.Causes[0].Reason == r.Reason {
			r.Causes = nil
		}
		list = append(list, r)
	}
	slices.SortFunc(list, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Outcome), slices.Index(order, b.Outcome)), cmp.Compare(b.Count, a.Count), strings.Compare(a.Code, b.Code))
	})
	return list
}

// commonest keeps the first n reasons of each outcome.
func commonest(reasons []Reason, n int) (kept []Reason) {
	seen := map[tasks.Outcome]int{}
	for _, r := range reasons {
		seen[r.Outcome]++
		if seen[r.Outcome] <= n {
			kept = append(kept, r)
		}
	}
	return kept
}

// mostSampled is how many of the tasks that did not complete a summary carries for the report.
const mostSampled = 200

// A Missing is a task that did not complete.
type Missing struct {
	URL, Source  string
	Outcome      tasks.Outcome
	Code, Reason string
}

// A missingSample keeps the first tasks of each outcome and code.
type missingSample map[reasonKey][]Missing

func (s missingSample) add(r *Result) {
	if key := (reasonKey{r.Outcome, r.Code}); len(s[key]) < mostSampled {
		s[key] = append(s[key], Missing{strings.Clone(r.URL), strings.Clone(r.Source), r.Outcome, r.Code, strings.Clone(r.Reason)})
	}
}

// take shares mostSampled evenly among the reasons, so that a common one does not crowd out the rare.
func (s missingSample) take(reasons []Reason) (taken []Missing) {
	shares, left := make([]int, len(reasons)), mostSampled
	for round := range mostSampled {
		for i, r := range reasons {
			if left > 0 && r.Count > round {
				shares[i]++
				left--
			}
		}
	}
	for i, r := range reasons {
		taken = append(taken, s[reasonKey{r.Outcome, r.Code}][:shares[i]]...)
	}
	return taken
}
