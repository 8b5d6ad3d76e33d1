package progress

import (
	"path/filepath"
	"strings"

	"github.com/heed/heed/internal/output/delivery"
)

// shownReasons is how many reasons the reconciliation gives for each outcome.
const shownReasons = 5

// Reconciliation accounts for every task of the delivery in dir, with the top reasons for those
// that did not complete.
func Reconciliation(s delivery.Summary, dir string) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(linef(format, args...) + "\n") }

	line("%s", Sum(s.Counts))
	for _, row := range ReasonRows(s.Reasons, s.Counts, shownReasons) {
		b.WriteString(strings.Join(row.Lines(), "\n") + "\n")
	}
	for _, text := range append(shortfalls(s), Warnings(s.Warnings)...) {
		line("%s", text)
	}
	if c := s.Changes; c != nil {
		line("Since the earlier delivery: %s new, %s changed, %s unchanged, %s gone.", Count(c.New), Count(c.Changed), Count(c.Unchanged), Count(c.Gone))
	}
	if s.Duplicates > 0 {
		line("%s repeated an earlier one: see %s", Plural(s.Duplicates, "row"), filepath.Join(dir, delivery.DuplicatesFile))
	}
	if s.Records > 0 {
		line("%s: %s", Plural(s.Records, "record"), filepath.Join(dir, delivery.TableFile))
	}
	line("Results: %s", filepath.Join(dir, delivery.ResultsFile))
	return b.String()
}
