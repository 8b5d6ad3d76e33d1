// Package report writes report.html: a job's delivery, for a person.
//
// The report is one file that loads nothing and runs nothing. It shows a bounded number of sources,
// reasons and listings, so it is as small for a million tasks as for a thousand.
package report

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
)

// File is the report's name in a delivery.
const File = "report.html"

const (
	sourcesListed = 50
	sourcesShown  = 12
	listingsShown = 20
	reasonsShown  = 10 // for each outcome
)

//go:embed report.html
var files embed.FS

var templates = view.Templates(files, "*.html", template.FuncMap{"ending": ending, "compared": progress.HasRecordChanges})

// Write puts the report into the delivery in dir, which summary describes. An older report stays
// until the new one is whole. commands says where the reader will find the job.
func Write(ctx context.Context, dir string, from store.Reader, summary delivery.Summary, commands view.Commands) error {
	digest, err := history.Read(ctx, from, summary.Job, "")
	if err != nil {
		return fmt.Errorf("write the report in %s: %w", dir, err)
	}
	return WriteDigest(ctx, dir, from, digest, summary, commands)
}

// WriteDigest is Write for a caller who has digested the job's journal already.
func WriteDigest(ctx context.Context, dir string, from store.Reader, digest *history.Digest, summary delivery.Summary, commands view.Commands) error {
	p, err := gather(ctx, dir, from, digest, summary, commands)
	if err == nil {
		err = write(filepath.Join(dir, File), p)
	}
	if err != nil {
		return fmt.Errorf("write the report in %s: %w", dir, err)
	}
	return nil
}

func gather(ctx context.Context, dir string, from store.Reader, digest *history.Digest, summary delivery.Summary, commands view.Commands) (page, error) {
	snapshot, err := journal.TakeSnapshot(ctx, from, summary.Job)
	if err != nil {
		return page{}, err
	}
	listed, _ := foremost(summary, digest) // the report needs the whole history of each
	if err := digest.Complete(ctx, snapshot, listed); err != nil {
		return page{}, err
	}
	job, err := journal.LoadJob(ctx, from, summary.Job)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return page{}, err
	}
	p := newPage(commands, summary, digest, time.Now())
	p.Schedule = job.Schedule
	p.Changed, err = view.ReadChanges(dir, summary)
	return p, err
}

func write(path string, p page) error {
	return store.WriteFile(path, func(file io.Writer) error {
		out := bufio.NewWriter(file)
		if err := templates.ExecuteTemplate(out, "report", p); err != nil {
			return err
		}
		return out.Flush()
	})
}

type page struct {
	delivery.Summary
	Title, Version, Policy string
	Schedule               string // that started the job, if one did
	OnFleet                bool   // the job is a fleet's, and not a local run's
	Now                    time.Time

	All      *history.Record
	Chart    *view.Chart
	Reasons  []view.Reason
	Explain  string // the command for the first reason's task
	Left     int    // the tasks that did not complete
	ListLeft string // the command that lists them
	Ways     []view.Table
	Named    []delivery.Listing
	Changed  view.ChangeList
	Kinds    map[string]journal.Counts
	Groups   view.Groups

	Lines       []view.Line
	Sources     []view.Source
	SourceCount int
}

func newPage(commands view.Commands, s delivery.Summary, d *history.Digest, now time.Time) page {
	p := page{
		Summary: s, Title: s.Job, Version: version.String(), Policy: view.Policy + "; form-action 'none'", Now: now,
		All: &d.Record, Named: s.Listings.Items[:min(len(s.Listings.Items), listingsShown)], Left: s.Discovered - s.Completed,
		Kinds: view.Kinds(d), Groups: view.NewGroups(d, nil), OnFleet: commands.Server != "",
		ListLeft: `jq -r 'select(.outcome != "completed") | [.url, .outcome, .code, .reason] | @tsv' ` + view.Quote(commands.Path(delivery.ResultsFile)),
	}
	if commands.Dir != "" {
		p.Title = filepath.Base(commands.Path("."))
	}
	for _, row := range progress.ReasonRows(s.Reasons, s.Counts, reasonsShown) {
		p.Reasons = append(p.Reasons, view.Reason{ReasonRow: row})
	}
	if len(s.Reasons) > 0 {
		p.Explain = commands.Explain(s.Job, s.Reasons[0].ID.String())
	}
	var names []string
	names, p.SourceCount = foremost(s, d)
	for _, name := range names {
		source, line, counts := d.Source(name), view.NewLine(name, d), s.BySource[name]
		// The journal of a running job may have moved on since the summary.
		line.Completed, line.Failed, line.Excluded, line.Deferred = counts.Completed, counts.Failed, counts.Excluded, counts.Deferred
		if source != nil && !source.Partial && source.Attempts+len(source.Changes) > 0 && len(p.Sources) < sourcesShown {
			shown := view.NewSource(source, now)
			shown.Command = commands.Explain(s.Job, "--source", name)
			p.Sources = append(p.Sources, shown)
			line.Href = "#source-" + strconv.Itoa(len(p.Sources)-1)
		}
		p.Lines = append(p.Lines, line)
	}
	if p.SourceCount > 1 { // or they would only repeat the source's own
		p.Chart, p.Ways = view.NewChart(&d.Timeline, nil, now), view.Ways(&d.Record)
	}
	return p
}

// foremost names the sources with most trouble, and then most tasks, and counts them all.
func foremost(s delivery.Summary, d *history.Digest) (names []string, all int) {
	type rank struct {
		name           string
		trouble, tasks int
	}
	var ranks []rank
	cut := func() {
		slices.SortFunc(ranks, func(a, b rank) int {
			return cmp.Or(cmp.Compare(b.trouble, a.trouble), cmp.Compare(b.tasks, a.tasks), strings.Compare(a.name, b.name))
		})
		ranks = ranks[:min(len(ranks), sourcesListed)]
	}
	for name, counts := range s.BySource {
		if name == "" { // lines that are no task
			continue
		}
		r := rank{name, counts.Failed, counts.Discovered}
		if t := d.Totals(name); t.OK < t.Attempts {
			r.trouble += t.Attempts - t.OK + counts.Deferred
		}
		all, ranks = all+1, append(ranks, r)
		if len(ranks) == 20*sourcesListed {
			cut()
		}
	}
	for _, source := range d.Sources() {
		if _, listed := s.BySource[source.Name]; !listed && source.Redirected > 0 { // it has no tasks of its own
			all, ranks = all+1, append(ranks, rank{source.Name, source.Attempts - source.OK, 0})
		}
	}
	cut()
	for _, r := range ranks {
		names = append(names, r.name)
	}
	return names, all
}
