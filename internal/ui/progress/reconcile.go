package progress

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/wire/status"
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
	if c := s.RecordChanges; HasRecordChanges(s) {
		line("Records: %s: see %s", RecordChanges(*c), filepath.Join(dir, delivery.ChangesTableFile))
	} else if c := s.Changes; c != nil {
		line("Since the earlier delivery: %s new, %s changed, %s unchanged, %s gone.", Count(c.New), Count(c.Changed), Count(c.Unchanged), Count(c.Gone))
	}
	if s.Duplicates > 0 {
		line("%s repeated an earlier one: see %s", Plural(s.Duplicates, "row"), filepath.Join(dir, delivery.DuplicatesFile))
	}
	if s.Records > 0 {
		line("%s: %s", Plural(s.Records, "record"), strings.Join(tablesToName(s, dir), ", "))
	}
	line("Results: %s", filepath.Join(dir, delivery.ResultsFile))
	return b.String()
}

// RecordChanges counts records by what became of them since the run before.
func RecordChanges(c changes.Counts) string {
	return fmt.Sprintf("%s new, %s changed, %s gone, %s unchanged, %s unverified", Count(c.New), Count(c.Changed), Count(c.Gone), Count(c.Unchanged), Count(c.Unverified))
}

// HasRecordChanges reports whether any records were compared. Their counts then stand in for those of
// pages, whose bodies may differ by no more than a form's token.
func HasRecordChanges(s delivery.Summary) bool {
	return s.RecordChanges != nil && *s.RecordChanges != changes.Counts{}
}

// tablesToName are the paths of the kinds' own tables, if they are few, and else of the table of all records.
func tablesToName(s delivery.Summary, dir string) []string {
	const most = 4
	var ofAll, ofKinds []string
	for _, name := range s.Tables {
		if strings.HasPrefix(name, "records-") {
			ofKinds = append(ofKinds, filepath.Join(dir, name))
		} else {
			ofAll = append(ofAll, filepath.Join(dir, name))
		}
	}
	switch {
	case len(ofKinds) > 0 && len(ofKinds) <= most && s.Fields[""].Records == 0:
		return ofKinds
	case len(ofAll) > 0:
		return ofAll
	}
	return []string{filepath.Join(dir, delivery.TableFile)}
}

// Outcome says in a few words what a schedule's job has found.
func Outcome(job status.ScheduledJob) string {
	c := job.RecordChanges
	switch {
	case job.Name == "":
		return ""
	case c == nil:
		return "not compared yet"
	}
	text := fmt.Sprintf("%s new, %s changed, %s gone, %s unverified", Count(c.New), Count(c.Changed), Count(c.Gone), Count(c.Unverified))
	if len(job.Warnings) > 0 {
		text += "; " + Plural(len(job.Warnings), "warning")
	}
	return text
}
