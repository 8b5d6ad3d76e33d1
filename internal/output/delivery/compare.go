package delivery

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A tracker writes what links a delivery to the runs before and after it: its watermarks and, if it has a
// baseline, its changes and known records.
type tracker struct {
	out        *folder
	baseline   Baseline
	marks      changes.Marks
	comparison *changes.Comparison // nil without a baseline
}

func newTracker(ctx context.Context, out *folder, from store.Reader, job string, o Options) (*tracker, error) {
	t := &tracker{out: out, baseline: BaselineOf(out.dir), marks: changes.Marks{}}
	if o.Uncompared {
		return t, nil
	}
	if err := t.baseline.adopt(ctx, from, job); err != nil || !t.baseline.Exists() {
		return t, err
	}
	pages, records := out.scratch().draft, out.scratch().draft
	t.comparison = changes.Start(changes.Options{PageScratch: pages, RecordScratch: records, Accept: exists(t.baseline.path(AcceptFile))})
	return t, out.err
}

func (t *tracker) add(p *changes.Page) error {
	if p == nil {
		return nil
	}
	t.marks.Add(p)
	if t.comparison == nil {
		return nil
	}
	return t.comparison.Add(p)
}

// wantsDeferred reports whether add would do anything with a deferred task.
func (t *tracker) wantsDeferred(r *Result) bool {
	return t.comparison != nil || r.Trail.Watermark.Field != ""
}

// page returns the entry as a comparison takes it, or nil if it is no result of a request.
func (e entry) page() *changes.Page {
	r := e.result
	if r == nil || e.end != nil && e.end.Task.Problem != "" {
		return nil
	}
	p := &changes.Page{
		ID: r.ID, Parent: r.Parent, URL: r.URL, Source: r.Source, Trail: r.Trail, Fate: fateOf(r), Kind: r.Kind, Records: r.Records,
		Unfinished: r.ListingEnd != "" && r.ListingEnd != content.EndLastPage, Duplicate: r.Duplicate,
	}
	if e.end == nil {
		return p
	}
	c := &e.end.Answer.Coverage
	p.LinksCut, p.Shape, p.RecordIDs = r.LinksCut-e.end.Uncut, c.Shape, c.RecordIDs
	for _, w := range c.Warnings {
		p.Unfinished = p.Unfinished || w.Rule == audit.RuleSitemaps
	}
	for rule := range c.Matched {
		if kind, is := strings.CutPrefix(rule, audit.KindPrefix); is {
			p.Kinds = append(p.Kinds, kind)
		}
	}
	slices.Sort(p.Kinds)
	return p
}

func fateOf(r *Result) changes.Fate {
	switch {
	case r.Outcome == tasks.Completed, r.Code == content.CodePastLastPage: // which shows where its listing ends
		return changes.Read
	case r.Outcome == tasks.Deferred, r.Code == classify.CodeCancelled:
		return changes.Untried
	case r.Outcome == tasks.Excluded:
		return changes.Barred
	case r.Class == classify.Permanent && r.isMissing(): // and not a challenge or an outage that answers 404
		return changes.NotFound
	}
	return changes.Failed
}

// finish writes the tracker's files, and adds what it found to the summary. The changes come before the
// known records, so that a crash between the two can only repeat a change.
func (t *tracker) finish(s *Summary) error {
	if t.comparison != nil {
		if err := t.compare(s); err != nil {
			return err
		}
	}
	before, err := t.baseline.Marks()
	if marks := t.marks.Advance(before); len(marks) > 0 {
		file := t.out.create(WatermarksFile)
		for _, w := range marks {
			file.add(w)
		}
	}
	return err
}

func (t *tracker) compare(s *Summary) error {
	var known io.Reader
	switch f, err := os.Open(t.baseline.path(KnownFile)); {
	case err == nil:
		defer func() { _ = f.Close() }()
		known = f
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	lines := t.out.create(ChangesFile)
	sheet := tabular.NewCSV(t.out.create(ChangesTableFile), "change", "kind", "key", "url", "data", "fields")
	write := func(c changes.Change) error {
		lines.add(c)
		var fields []byte
		if c.Fields != nil {
			fields, _ = json.MarshalWithOption(c.Fields, json.DisableHTMLEscape()) // add has met any error
		}
		return sheet.Write(c.Change, c.Kind, c.Key, c.URL, string(c.Data), string(fields))
	}
	counts, warnings, err := t.comparison.Finish(known, !s.Receiving, changes.Output{Known: t.out.create(KnownFile), Change: write})
	if err != nil {
		return err
	}
	s.RecordChanges, s.Warnings = &counts, append(s.Warnings, warnings...)
	return sheet.Flush()
}

// Summarize returns the summary of a job, without the URLs of its listings. Of its delivery it writes only
// the changes and the memory files, into dir.
func Summarize(ctx context.Context, dir string, from store.Reader, job string) (Summary, error) {
	record, err := journal.Open(ctx, from, job)
	if err != nil {
		return Summary{}, err
	}
	summarizer, err := newSummarizer(job, Options{})
	if err != nil {
		return Summary{}, err
	}
	out := &folder{dir: dir}
	defer out.discard()
	tracker, err := newTracker(ctx, out, from, job, Options{})
	if err != nil {
		return Summary{}, err
	}
	err = newWalk(nil).finish(ctx, record, Waits{}, func(e entry) error {
		summarizer.add(e)
		return tracker.add(e.page())
	})
	if err != nil {
		return Summary{}, err
	}
	summarizer.Receiving = record.Job.Receiving
	summary := summarizer.finish()
	if err := tracker.finish(&summary); err != nil {
		return Summary{}, err
	}
	return summary, out.commit()
}

// ReadChanges returns the first few changes of the delivery in dir, which may have none.
func ReadChanges(dir string, limit int) (first []changes.Change, _ error) {
	for c, err := range readLinesIfAny[changes.Change](filepath.Join(dir, ChangesFile)) {
		if err != nil || len(first) == limit {
			return first, err
		}
		first = append(first, c)
	}
	return first, nil
}
