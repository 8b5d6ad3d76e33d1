// Package explain puts a task's or a source's history into words for a terminal.
package explain

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
)

// text gathers lines. Nothing that a site wrote can start a line of its own.
type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) {
	t.WriteString(strings.TrimRight(progress.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

// paragraph writes a line after an empty one.
func (t *text) paragraph(format string, args ...any) {
	t.line("")
	t.line(format, args...)
}

// field writes a line for a value that is not empty.
func (t *text) field(indent, name, value string) {
	if value != "" {
		t.line("%s%-10s %s", indent, name, value)
	}
}

// Tasks tells some stories, attempt by attempt. dir is the delivery that holds their evidence, or
// empty if it is still in a fleet's store.
func Tasks(stories []*history.Story, dir string, now time.Time) string {
	var t text
	stored := false
	path := func(inside string) string {
		stored = stored || inside != ""
		if inside == "" || dir == "" {
			return inside
		}
		return filepath.Join(dir, filepath.FromSlash(inside))
	}
	for i, s := range stories {
		if i > 0 {
			t.line("")
		}
		t.result(s, path, now)
		if len(s.Attempts) == history.MaxAttempts {
			t.paragraph("These are its latest %d attempts; %s has them all.", history.MaxAttempts, delivery.AttemptsFile)
		}
		for _, a := range s.Attempts {
			t.attempt(a, now)
			t.field("    ", "evidence", path(a.Evidence))
		}
	}
	if len(stories) == history.MaxStories {
		t.paragraph("More tasks may have this URL: give an id from %s.", delivery.ResultsFile)
	}
	if stored && dir == "" {
		t.paragraph("The paths are those in the job's delivery, which `heed export` downloads.")
	}
	return t.String()
}

func (t *text) result(s *history.Story, path func(string) string, now time.Time) {
	r := s.Result
	t.line("%s", r.URL)
	outcome := fmt.Sprintf("%s, after %s", r.Outcome, progress.Plural(r.Attempts, "attempt"))
	if r.Attempts == 0 {
		outcome = fmt.Sprintf("%s, with nothing sent", r.Outcome)
	}
	t.field("  ", "outcome", outcome)
	t.field("  ", "code", r.Code)
	t.field("  ", "reason", r.Reason)
	if r.NextAt.After(now) {
		t.field("  ", "next try", progress.Clock(r.NextAt, now))
	}
	if s.Method != http.MethodGet {
		t.field("  ", "method", s.Method)
	}
	t.field("  ", "location", s.Location)
	t.field("  ", "source", r.Source)
	t.field("  ", "id", r.ID.String())
	t.field("  ", "found on", s.FoundOn())
	if r.Page > 0 {
		t.field("  ", "listing", fmt.Sprintf("page %d of %s", r.Page, r.Listing))
	}
	t.field("  ", "ends as", r.ListingEnd)
	if r.LinksCut > 0 {
		t.field("  ", "links cut", progress.Count(r.LinksCut))
	}
	t.field("  ", "body", path(r.Body))
	t.field("  ", "screenshot", path(r.Screenshot))
	if s.Trace != "" {
		t.field("  ", "trace", s.Trace)
	} else {
		t.field("  ", "trace id", r.TraceID)
	}
}

func (t *text) attempt(a delivery.Attempt, now time.Time) {
	answer := "no answer"
	if a.Status != 0 {
		answer = strconv.Itoa(a.Status)
	}
	t.paragraph("  Attempt %d at %s: %s in %s, %s", a.Attempt, progress.Clock(a.At, now), answer,
		view.Latency(max(time.Duration(a.DurationMS)*time.Millisecond, 1)), a.Class)
	const indent = "    "
	for _, hop := range a.Redirects {
		t.field(indent, "redirect", hop)
	}
	if a.Code != "" {
		t.field(indent, "reason", fmt.Sprintf("%s (%s)", a.Reason, a.Code))
	}
	t.field(indent, "scope", string(a.Scope))
	if a.RetryAfterMS > 0 {
		t.field(indent, "wait asked", progress.Span(time.Duration(a.RetryAfterMS)*time.Millisecond))
	}
	decision := a.Decision
	if !a.NextAt.IsZero() {
		decision += " at " + progress.Clock(a.NextAt, now)
	}
	t.field(indent, "decision", decision)
	t.field(indent, "worker", a.Worker)
	t.field(indent, "route", a.Route)
	t.field(indent, "session", a.Session)
}
