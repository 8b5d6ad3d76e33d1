package progress

import (
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// causesShown is how many rows one code may take, so that it leaves room for the others.
const causesShown = 4

// A ReasonRow is a number of tasks of which its words are true.
type ReasonRow struct {
	delivery.Cause
	Outcome tasks.Outcome
	Code    string // empty in the row for all the codes that are not shown
	// Rest marks the row for what the others leave out. It has no example.
	Rest bool
}

// ReasonRows lays out reasons so that they add up to the counts of what did not complete. It gives
// at most limit codes for each outcome.
func ReasonRows(reasons []delivery.Reason, counts journal.Counts, limit int) (rows []ReasonRow) {
	totals := map[tasks.Outcome]int{tasks.Failed: counts.Failed, tasks.Deferred: counts.Deferred, tasks.Excluded: counts.Excluded}
	for _, outcome := range []tasks.Outcome{tasks.Failed, tasks.Deferred, tasks.Excluded} {
		left, codes := totals[outcome], 0
		for _, r := range reasons {
			if r.Outcome == outcome && codes < limit {
				rows = append(rows, causeRows(r)...)
				left -= r.Count
				codes++
			}
		}
		if left > 0 {
			rows = append(rows, ReasonRow{Cause: delivery.Cause{Count: left, Reason: "for other reasons"}, Outcome: outcome, Rest: true})
		}
	}
	return rows
}

func causeRows(r delivery.Reason) (rows []ReasonRow) {
	causes := r.Causes
	if len(causes) == 0 {
		causes = []delivery.Cause{{Count: r.Count, Reason: r.Reason, URL: r.URL, ID: r.ID}}
	}
	left := r.Count
	for _, c := range causes[:min(len(causes), causesShown)] {
		rows = append(rows, ReasonRow{Cause: c, Outcome: r.Outcome, Code: r.Code})
		left -= c.Count
	}
	if left > 0 {
		rows = append(rows, ReasonRow{Cause: delivery.Cause{Count: left, Reason: "with other details"}, Outcome: r.Outcome, Code: r.Code, Rest: true})
	}
	return rows
}

// Lines writes the row for a terminal.
func (r ReasonRow) Lines() []string {
	what := string(r.Outcome)
	if r.Code != "" {
		what += ", " + r.Code
	}
	if r.Rest {
		return []string{linef("%9s more %s, %s", Count(r.Count), what, r.Reason)}
	}
	return []string{linef("%9s %s: %.300s", Count(r.Count), what, r.Reason), Line(exampleLine(r.Count, r.URL))}
}
