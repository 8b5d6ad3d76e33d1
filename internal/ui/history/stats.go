package history

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// Stats sums up some attempts.
type Stats struct {
	Attempts  int     `json:"attempts"`
	OK        int     `json:"ok"`
	Throttled int     `json:"throttled"`
	Refused   int     `json:"refused"`
	Lost      int     `json:"lost"`     // of class transport
	Unrouted  int     `json:"unrouted"` // of class route
	Retries   int     `json:"retries"`
	RetriesOK int     `json:"retries_ok"`
	Sessions  int     `json:"sessions"` // that were begun
	Bytes     int64   `json:"bytes"`
	Cost      float64 `json:"cost,omitzero"`
	Latency   Latency `json:"latency"`
}

func (s *Stats) add(a attempt) {
	s.Attempts++
	s.Bytes += a.Bytes
	s.Cost += a.Cost
	switch class := a.Verdict.Class; {
	case a.ok():
		s.OK++
	case class == classify.Throttled:
		s.Throttled++
	case a.refused():
		s.Refused++
	case class == classify.Transport:
		s.Lost++
	case class == classify.Route:
		s.Unrouted++
	}
	if a.retry() {
		s.Retries++
		if a.ok() {
			s.RetriesOK++
		}
	}
	if a.newSession {
		s.Sessions++
	}
	if a.Status != 0 {
		s.Latency.add(a.Latency)
	}
}

// Merge adds the attempts of o.
func (s *Stats) Merge(o Stats) {
	s.Attempts += o.Attempts
	s.OK += o.OK
	s.Throttled += o.Throttled
	s.Refused += o.Refused
	s.Lost += o.Lost
	s.Unrouted += o.Unrouted
	s.Retries += o.Retries
	s.RetriesOK += o.RetriesOK
	s.Sessions += o.Sessions
	s.Bytes += o.Bytes
	s.Cost += o.Cost
	for i, n := range o.Latency.bins {
		s.Latency.bins[i] += n
	}
}

const (
	shortestLatency = 125 * time.Microsecond
	binsPerDoubling = 4
)

// Latency is the spread of times to the first byte, each to within a tenth.
type Latency struct{ bins [21 * binsPerDoubling]uint32 }

func (l *Latency) add(d time.Duration) {
	bin := math.Round(binsPerDoubling * math.Log2(float64(max(d, shortestLatency))/float64(shortestLatency)))
	l.bins[min(int(bin), len(l.bins)-1)]++
}

// Median is zero if nothing was answered.
func (l Latency) Median() time.Duration { return l.quantile(0.5) }

// P95 is the time that 95% of answers kept within.
func (l Latency) P95() time.Duration { return l.quantile(0.95) }

func (l Latency) quantile(q float64) time.Duration {
	var total, seen float64
	for _, n := range l.bins {
		total += float64(n)
	}
	for i, n := range l.bins {
		seen += float64(n)
		if n > 0 && seen >= q*total {
			return time.Duration(float64(shortestLatency) * math.Exp2(float64(i)/binsPerDoubling))
		}
	}
	return 0
}

// MarshalJSON writes the median and the 95th percentile, in milliseconds.
func (l Latency) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Median int64 `json:"median_ms"`
		P95    int64 `json:"p95_ms"`
	}{l.Median().Milliseconds(), l.P95().Milliseconds()})
}

// Others names the row that stands for all those left out of a table.
const Others = "(others)"

const mostRows = 48

// A Table has Stats by name, for a bounded number of names.
type Table struct {
	rows   map[string]*Stats
	others Stats
}

// A Row is one name's Stats.
type Row struct {
	Name string `json:"name"`
	Stats
}

func (t *Table) add(name string, a attempt) {
	name = Clip(name)
	row := t.rows[name]
	if row == nil {
		row = t.open(name)
	}
	row.add(a)
}

// open gives a name a row. A full table makes room by folding away the names that had only one
// attempt; failing that, the name is one of the others.
func (t *Table) open(name string) *Stats {
	if len(t.rows) == mostRows {
		for old, row := range t.rows {
			if row.Attempts == 1 {
				t.others.Merge(*row)
				delete(t.rows, old)
			}
		}
	}
	if len(t.rows) == mostRows {
		return &t.others
	}
	if t.rows == nil {
		t.rows = map[string]*Stats{}
	}
	row := &Stats{}
	t.rows[strings.Clone(name)] = row
	return row
}

// Rows returns the rows, those with most failures and then most attempts first. Past the first
// limit, they are folded into a last one, Others.
func (t *Table) Rows(limit int) []Row {
	rows, others := make([]Row, 0, len(t.rows)+1), t.others
	for name, stats := range t.rows {
		rows = append(rows, Row{name, *stats})
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Attempts-b.OK, a.Attempts-a.OK), cmp.Compare(b.Attempts, a.Attempts), strings.Compare(a.Name, b.Name))
	})
	limit = min(limit, len(rows))
	for _, row := range rows[limit:] {
		others.Merge(row.Stats)
	}
	rows = rows[:limit]
	if others.Attempts > 0 {
		rows = append(rows, Row{Others, others})
	}
	return rows
}

// Only reports whether no attempt has another name.
func (t *Table) Only(name string) bool {
	return t.others.Attempts == 0 && (len(t.rows) == 0 || len(t.rows) == 1 && t.rows[name] != nil)
}
