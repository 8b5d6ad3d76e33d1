package explain

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

const reasonsTold, changesTold = 10, 12

// A Source is one source's story within a job, as --json gives it.
type Source struct {
	Name string `json:"source"`
	history.Stats
	Redirected   int       `json:"redirected,omitzero"` // of the attempts, those that began at another source
	First        time.Time `json:"first_attempt,omitzero"`
	Last         time.Time `json:"last_attempt,omitzero"`
	Completed    int       `json:"completed"`
	Failed       int       `json:"failed"`
	Excluded     int       `json:"excluded"`
	Logins       int       `json:"logins"`
	FailedLogins int       `json:"failed_logins"`

	Wait      *status.Wait      `json:"wait,omitzero"`
	Diagnosis []history.Finding `json:"diagnosis"`
	Reasons   []delivery.Reason `json:"reasons,omitempty"`
	ByClass   []history.Retries `json:"retries_by_class,omitempty"`
	Endpoints []history.Row     `json:"by_endpoint,omitempty"`
	Pools     []history.Row     `json:"by_pool,omitempty"`
	Routes    []history.Row     `json:"by_route,omitempty"`
	Modes     []history.Row     `json:"by_session_mode,omitempty"`
	Locations []history.Row     `json:"by_location,omitempty"`
	Changes   []journal.Change  `json:"changes,omitempty"`

	tables []view.Table
}

// NewSource diagnoses a source. wait is what it is waiting for now, or nil.
func NewSource(s *history.Source, wait *status.Wait) Source {
	const all = math.MaxInt
	return Source{
		Name: s.Name, Stats: s.Stats, Redirected: s.Redirected, First: s.First.UTC(), Last: s.Last.UTC(),
		Completed: s.Ended.Completed, Failed: s.Ended.Failed, Excluded: s.Ended.Excluded, Logins: s.Logins, FailedLogins: s.FailedLogins,
		Wait: wait, Diagnosis: append([]history.Finding{}, history.Diagnose(s)...), Reasons: s.Reasons(), ByClass: s.ByClass(),
		Endpoints: s.Endpoints.Rows(all), Pools: s.Pools.Rows(all), Routes: s.Routes.Rows(all), Modes: s.Modes.Rows(all),
		Locations: s.Locations.Rows(all), Changes: s.Changes, tables: view.Tables(s),
	}
}

// Text tells the story.
func (s Source) Text(now time.Time) string {
	var t text
	t.line("%s", s.Name)
	t.field("  ", "tasks", fmt.Sprintf("%s completed, %s failed, %s excluded", progress.Count(s.Completed), progress.Count(s.Failed), progress.Count(s.Excluded)))
	if s.Attempts > 0 {
		t.field("  ", "attempts", fmt.Sprintf("%s from %s to %s, %s ok",
			progress.Count(s.Attempts), progress.Clock(s.First, now), progress.Clock(s.Last, now), view.Percent(s.OK, s.Attempts)))
	}
	if s.Redirected > 0 {
		t.field("  ", "redirected", progress.Count(s.Redirected)+" of those began at other sources, which count their tasks")
	}
	for _, r := range s.ByClass {
		t.field("  ", "retries", fmt.Sprintf("%s of %s ok after class %s", progress.Count(r.Succeeded), progress.Count(r.Sent), r.Class))
	}
	if s.Sessions > 0 {
		t.field("  ", "sessions", fmt.Sprintf("%s, with %.1f attempts each", progress.Count(s.Sessions), float64(s.Attempts)/float64(s.Sessions)))
	}
	if s.Logins+s.FailedLogins > 0 {
		t.field("  ", "logins", fmt.Sprintf("%s ok, %s failed", progress.Count(s.Logins), progress.Count(s.FailedLogins)))
	}
	if s.Wait != nil {
		w := *s.Wait
		w.Source = ""
		t.field("  ", "now", progress.Wait(w, now))
	}
	t.diagnosis(s)
	if len(s.Reasons) > 0 {
		t.paragraph("What did not complete")
	}
	for _, row := range progress.ReasonRows(s.Reasons, journal.Counts{Failed: s.Failed, Excluded: s.Excluded}, reasonsTold) {
		for _, line := range row.Lines() {
			t.line("%s", line)
		}
	}
	for _, table := range s.tables {
		t.table(table)
	}
	if len(s.Changes) > 0 {
		t.paragraph("Latest changes")
	}
	for _, c := range s.Changes[max(0, len(s.Changes)-changesTold):] {
		t.line("  %s  %s: %s", progress.Clock(c.At, now), c.Kind, c.Reason)
	}
	return t.String()
}

func (t *text) diagnosis(s Source) {
	t.paragraph("Diagnosis")
	switch {
	case len(s.Diagnosis) > 0:
	case s.Attempts == 0:
		t.line("  Too little evidence: nothing has been sent.")
	case s.OK == s.Attempts:
		t.line("  Nothing is wrong: no attempt failed.")
	default:
		t.line("  Nothing was throttled or refused, and the failures show no pattern.")
	}
	for _, f := range s.Diagnosis {
		t.line("  %s", f.Title)
		t.line("    %s", f.Evidence)
		t.line("    %s", f.Advice)
		if f.Setting != "" {
			t.line("    Under this source, set  %s", f.Setting)
		}
	}
}

func (t *text) table(table view.Table) {
	if len(table.Rows) == 0 {
		return
	}
	t.line("")
	w := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	row := func(sessions, cost string, cells ...string) {
		if table.Sessions {
			cells = append(cells, sessions)
		}
		if table.Priced {
			cells = append(cells, cost)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("SESSIONS", "COST", strings.ToUpper(table.By), "ATTEMPTS", "OK", "RETRIES OK", "THROTTLED", "REFUSED", "MEDIAN", "95%")
	for _, r := range table.Rows {
		row(progress.Count(r.Sessions), view.Cost(r.Cost), progress.Line(r.Name), progress.Count(r.Attempts), view.Percent(r.OK, r.Attempts),
			view.Percent(r.RetriesOK, r.Retries), progress.Count(r.Throttled), progress.Count(r.Refused),
			view.Latency(r.Latency.Median()), view.Latency(r.Latency.P95()))
	}
	_ = w.Flush()
}
