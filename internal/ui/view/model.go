package view

import (
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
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
	Counts     journal.Counts
	Stats      *history.Stats // nil if its history is not kept
	Findings   []history.Finding
}

// NewLine sums up a source. s may be nil.
func NewLine(name string, counts journal.Counts, s *history.Source) Line {
	l := Line{Name: name, Counts: counts}
	if s != nil {
		l.Stats, l.Findings = &s.Stats, history.Diagnose(s)
	}
	return l
}

// A Reason is a group of tasks that did not complete. Href, if set, leads to the story of the first.
type Reason struct {
	delivery.Reason
	Href string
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
