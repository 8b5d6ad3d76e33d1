package delivery

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Format is the version of the delivery's files. New fields do not change it.
const Format = 1

// Unclassified stands in a summary for the class of a task that has none, as it was never sent.
const Unclassified classify.Class = "none"

// topReasons is how many reasons a summary gives for each outcome.
const topReasons = 10

// A Summary is summary.json. Its counts are those of results.jsonl.
type Summary struct {
	Format int    `json:"format"`
	Job    string `json:"job"`
	journal.Counts
	Receiving      bool      `json:"receiving,omitzero"` // the list has not been read to its end
	Duplicates     int       `json:"duplicates"`
	FetchedThisRun int       `json:"fetched_this_run"` // tasks attempted since Options.Since
	Attempts       int       `json:"attempts"`
	Records        int       `json:"records"`
	Bytes          int64     `json:"bytes"`     // of the completed bodies
	LinksCut       int       `json:"links_cut"` // that a limit of `follow` left out
	FirstAttempt   time.Time `json:"first_attempt,omitzero"`
	LastAttempt    time.Time `json:"last_attempt,omitzero"`

	// Warnings say what may be missing, besides the tasks that did not complete.
	Warnings     []journal.Warning       `json:"warnings"`
	LinksSkipped map[string]int          `json:"links_skipped"` // by reason
	Fields       map[string]audit.Fields `json:"fields"`        // by kind of page

	Listings Listings `json:"listings"`
	Changes  *Changes `json:"changes,omitzero"` // since Options.Earlier
	// RecordChanges is set if the delivery has a Baseline.
	RecordChanges *changes.Counts `json:"record_changes,omitzero"`
	Tables        []string        `json:"tables,omitempty"` // the names of their files
	// VolumeCaps are the latest of each source that had one learned during the job.
	VolumeCaps []VolumeCap `json:"ceilings,omitempty"`
	// Missing is some of the tasks that did not complete, in the order of their reasons, for the report.
	Missing []Missing `json:"-"`
	// Reasons are the commonest for failed, then deferred, then excluded tasks.
	Reasons  []Reason                          `json:"reasons,omitempty"`
	ByClass  map[classify.Class]journal.Counts `json:"by_class"`
	BySource map[string]journal.Counts         `json:"by_source"` // a line that is no task is under ""; last, for write
}

// write gives each source a line as it goes, since an encoder would hold a million of them twice over.
func (s Summary) write(to *file) error {
	sources := s.BySource
	s.BySource = map[string]journal.Counts{}
	text, err := json.MarshalIndentWithOption(s, "", "  ", json.DisableHTMLEscape())
	if err != nil {
		return err
	}
	_, _ = to.Write(bytes.TrimSuffix(text, []byte("}\n}"))) // the file keeps its first error
	separator := ""
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		line, err := json.Marshal(map[string]journal.Counts{name: sources[name]})
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(to, "%s\n    %s", separator, line[1:len(line)-1])
		separator = ","
	}
	_, err = io.WriteString(to, "\n  }\n}\n")
	return err
}

// A VolumeCap is a limit on volume that was learned from a block.
type VolumeCap struct {
	Source string    `json:"source"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
}

// A summarizer sees every entry of a delivery once.
type summarizer struct {
	Summary
	since      time.Time
	reasons    Reasons
	missing    missingSample
	volumeCaps map[string]VolumeCap
	listings   listingCount
	audit      audit.Audit
	comparison *comparison // nil without an earlier delivery
}

func newSummarizer(job string, o Options) (*summarizer, error) {
	s := &summarizer{
		Summary:    Summary{Format: Format, Job: job, ByClass: map[classify.Class]journal.Counts{}, BySource: map[string]journal.Counts{}},
		since:      o.Since,
		missing:    missingSample{},
		volumeCaps: map[string]VolumeCap{},
		listings:   listingCount{Listings: Listings{ByEnd: map[string]int{}}, going: map[tasks.ID]Listing{}},
	}
	var err error
	if o.Earlier != "" {
		s.comparison, err = compareWith(o.Earlier)
	}
	return s, err
}

func (s *summarizer) add(e entry) {
	switch {
	case e.attempt != nil:
		s.addAttempt(e.attempt)
	case e.result != nil:
		s.addResult(e.result)
	case e.volumeCap != nil:
		s.volumeCaps[e.volumeCap.Source] = VolumeCap{e.volumeCap.Source, e.volumeCap.Reason, e.volumeCap.Until.UTC()}
	}
	if e.end != nil {
		s.audit.Add(e.end)
		s.LinksCut -= e.end.Uncut
	}
}

func (s *summarizer) addAttempt(a *Attempt) {
	s.Attempts++
	s.FirstAttempt, s.LastAttempt = clock.Sooner(s.FirstAttempt, a.At), clock.Later(s.LastAttempt, a.At)
}

func (s *summarizer) addResult(r *Result) {
	s.Add(r.Outcome, 1)
	count(s.BySource, strings.Clone(r.Source), r.Outcome) // or the key would keep a whole event alive
	count(s.ByClass, cmp.Or(r.Class, Unclassified), r.Outcome)
	s.Records += len(r.Records)
	s.Bytes += r.Size
	s.LinksCut += r.LinksCut
	s.listings.add(r)
	if s.comparison != nil {
		s.comparison.add(r)
	}
	if !r.triedAt.IsZero() && !r.triedAt.Before(s.since) {
		s.FetchedThisRun++
	}
	if r.Outcome == tasks.Completed {
		return
	}
	s.reasons.Add(r)
	s.missing.add(r)
}

func count[K comparable](by map[K]journal.Counts, key K, o tasks.Outcome) {
	counts := by[key]
	counts.Add(o, 1)
	by[key] = counts
}

func (s *summarizer) finish() Summary {
	reasons := s.reasons.List()
	s.Reasons, s.Missing = commonest(reasons, topReasons), s.missing.take(reasons)
	s.Warnings = s.audit.Warnings(s.Deferred == 0 && !s.Receiving)
	if s.Receiving {
		s.Warnings = append(s.Warnings, audit.ListIncomplete())
	}
	s.LinksSkipped, s.Fields = s.audit.LinksSkipped(), s.audit.Fields()
	s.LinksCut = max(s.LinksCut, 0) // a recheck may have failed the page that cut a link
	s.Listings = s.listings.finish()
	s.VolumeCaps = slices.SortedFunc(maps.Values(s.volumeCaps), func(a, b VolumeCap) int { return strings.Compare(a.Source, b.Source) })
	if s.comparison != nil {
		s.Changes = s.comparison.finish(s.Deferred)
	}
	return s.Summary
}
