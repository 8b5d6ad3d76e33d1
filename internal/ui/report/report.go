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
	"fmt"
	"html/template"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/view"
)

// File is the report's name in a delivery.
const File = "report.html"

const (
	sourcesListed = 50
	sourcesShown  = 12
	listingsShown = 20
)

//go:embed report.html
var files embed.FS

var templates = view.Templates(files, "*.html", template.FuncMap{"ending": ending})

// Write puts the report into the delivery in dir, which summary describes. An older report stays
// until the new one is whole.
func Write(ctx context.Context, dir string, from store.Reader, summary delivery.Summary) error {
	digest, err := history.Read(ctx, from, summary.Job, "")
	if err == nil {
		err = write(filepath.Join(dir, File), newPage(dir, summary, digest, time.Now()))
	}
	if err != nil {
		return fmt.Errorf("write the report in %s: %w", dir, err)
	}
	return nil
}

func write(path string, p page) error {
	draft, err := store.NewDraft(path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	out := bufio.NewWriter(draft)
	if err := templates.ExecuteTemplate(out, "report", p); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return draft.Commit()
}

type page struct {
	delivery.Summary
	Title, Version, Policy string
	Now                    time.Time

	All     *history.Record
	Chart   *view.Chart
	Reasons []view.Reason
	Explain string // the command for the first reason's URL
	Ways    []view.Table
	Named   []delivery.Listing

	Lines       []view.Line
	Sources     []view.Source
	SourceCount int
}

func newPage(dir string, s delivery.Summary, d *history.Digest, now time.Time) page {
	p := page{
		Summary: s, Title: filepath.Base(dir), Version: version.String(), Policy: view.Policy + "; form-action 'none'", Now: now,
		All: &d.Record, Named: s.Listings.Items[:min(len(s.Listings.Items), listingsShown)],
	}
	if whole, err := filepath.Abs(dir); err == nil {
		p.Title = filepath.Base(whole)
	}
	for _, r := range s.Reasons {
		p.Reasons = append(p.Reasons, view.Reason{Reason: r})
	}
	if len(s.Reasons) > 0 && s.Reasons[0].URL == history.Clip(s.Reasons[0].URL) {
		p.Explain = view.Command("explain", s.Reasons[0].URL, "--out", dir)
	}
	var names []string
	names, p.SourceCount = foremost(s, d)
	for _, name := range names {
		source := d.Source(name)
		line := view.NewLine(name, s.BySource[name], source)
		if source != nil && source.Attempts+len(source.Changes) > 0 && len(p.Sources) < sourcesShown {
			shown := view.NewSource(source, now)
			shown.Command = view.Command("explain", "--source", name, "--out", dir)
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
		if source := d.Source(name); source != nil && source.OK < source.Attempts {
			r.trouble += source.Attempts - source.OK + counts.Deferred
		}
		all, ranks = all+1, append(ranks, r)
		if len(ranks) == 20*sourcesListed {
			cut()
		}
	}
	cut()
	for _, r := range ranks {
		names = append(names, r.name)
	}
	return names, all
}
