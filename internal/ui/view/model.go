package view

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
)

const rowsShown = 10

// A Source is all that is shown of one source.
type Source struct {
	*history.Source
	Findings []history.Finding
	Reasons  []Reason
	Chart    *Chart
	Tables   []Table
	// Command tells more of it, in a terminal.
	Command string
}

// NewSource lays out a source's history as it stands at now.
func NewSource(s *history.Source, now time.Time) Source {
	return Source{Source: s, Findings: history.Diagnose(s), Chart: NewChart(&s.Timeline, s.Downtimes, now), Tables: Tables(s)}
}

// A Line is a source in a list of them. An empty Href is no link.
type Line struct {
	Name, Href string
	history.Totals
	Deferred int
	// Median and Findings are left out unless the source's whole history is kept.
	Median   time.Duration
	Findings []history.Finding
}

// NewLine sums up a source of a digest.
func NewLine(name string, d *history.Digest) Line {
	l := Line{Name: name, Totals: d.Totals(name)}
	if s := d.Source(name); s != nil && !s.Partial {
		l.Median, l.Findings = s.Latency.Median(), history.Diagnose(s)
	}
	return l
}

// Groups are the first few of the groups that a job's sources were in.
type Groups struct {
	Rows  []GroupRow
	Total int
}

// A GroupRow is one of them. An empty Href is no link.
type GroupRow struct {
	history.Group
	Href string
}

// NewGroups lays out a digest's groups. href, unless nil, gives the link to each.
func NewGroups(d *history.Digest, href func(name string) string) Groups {
	all := d.Groups()
	shown := Groups{Total: len(all)}
	for _, g := range all[:min(len(all), rowsShown)] {
		row := GroupRow{Group: g}
		if href != nil {
			row.Href = href(g.Name)
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

// Kinds counts a digest's ended tasks by kind of page. It is nil for a job that has met no kind.
func Kinds(d *history.Digest) map[string]journal.Counts {
	if _, unnamed := d.Kinds[""]; unnamed && len(d.Kinds) == 1 {
		return nil
	}
	return d.Kinds
}

// A Reason is a group of tasks that did not complete. If they are set, List leads to them all, and Href to the first.
type Reason struct {
	progress.ReasonRow
	List, Href string
}

// A Table compares attempts by one thing about them.
type Table struct {
	By   string
	Rows []history.Row
	// Sessions and Priced say that those columns have something to show.
	Sessions, Priced bool
}

func newTable(by string, from *history.Table, sessions bool) Table {
	t := Table{By: by, Rows: from.Rows(rowsShown)}
	for _, row := range t.Rows {
		t.Sessions, t.Priced = t.Sessions || sessions && row.Sessions > 0, t.Priced || row.Cost > 0
	}
	return t
}

// Tables compares a source's endpoints, and then its Ways.
func Tables(s *history.Source) []Table {
	return append([]Table{newTable("Endpoint", &s.Endpoints, false)}, Ways(&s.Record)...)
}

// Ways compares pools, routes, session modes and locations, leaving out those that were not used.
func Ways(r *history.Record) (tables []Table) {
	if !r.Pools.Only(history.Direct) {
		tables = append(tables, newTable("Pool", &r.Pools, true), newTable("Route", &r.Routes, true))
	}
	if !r.Modes.Only(history.NoSession) {
		tables = append(tables, newTable("Session mode", &r.Modes, true))
	}
	if !r.Locations.Only(history.Anywhere) {
		tables = append(tables, newTable("Location", &r.Locations, true))
	}
	return tables
}
