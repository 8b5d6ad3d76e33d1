// Package changes compares the records of a run with those known from the runs before it, and
// reports only what the site has changed. A block, an outage, a redesign or an edit of the rules is no change.
//
// A [Comparison] is given every task of the run. It then reads the earlier known file, sorts both on
// disk by key, and goes through them twice: first to see whether so much was lost at once that the site
// must have been redesigned (tally.go), and then to write the changes and the next known file (report.go).
// What could not be verified goes from one known file to the next, so no older run is needed.
//
// Whether a missing record is gone is decided in proof.go, and what edited rules still allow in rules.go.
// notice.go tells a notice from the page whose place it has taken. [Marks] moves the watermarks.
//
// Memory is one sort buffer, a little for each host, and an id for each page that was lost, led to others or gave only a key.
package changes

import (
	"encoding/json"
	"strings"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// Codes of the warnings that a comparison raises.
const (
	CodeCoverageFell   = "coverage_fell"
	CodeDuplicateKey   = "duplicate_key"
	CodeKeyMissing     = "key_missing"
	CodeRecordReplaced = "record_replaced"
	CodeRulesChanged   = "rules_changed"
)

// The values of Change.Change.
const (
	New     = "new"
	Changed = "changed"
	Gone    = "gone"
)

// A Change is a line of changes.jsonl.
type Change struct {
	Change string            `json:"change"`
	Kind   string            `json:"kind"`
	Key    string            `json:"key"`
	URL    string            `json:"url"`
	Data   json.RawMessage   `json:"data"` // the last known, for one that is gone
	Fields map[string]Values `json:"fields,omitempty"`
}

// Values are those of a field before and after. One that the record lacks is null.
type Values struct {
	Old json.RawMessage `json:"old"`
	New json.RawMessage `json:"new"`
}

// Counts counts records by what became of them.
type Counts = journal.RecordChanges

// A Fate is what became of a task, as far as that bears on its records.
type Fate int

// The fates.
const (
	Read     Fate = iota // it completed
	NotFound             // the site says that there is no such page
	Barred               // heed may not fetch it
	Failed
	Untried // it is deferred, or its job ended first
)

// A Page is one task of a run.
type Page struct {
	ID, Parent  tasks.ID
	URL, Source string
	Trail       journal.Trail
	Fate        Fate

	// The rest is for a page that was read.

	// Unfinished says that some of what the page leads to was not reached: its listing stops here
	// before its true end, or it could be read only in part.
	Unfinished bool
	// LinksCut is how many links a limit left out, less those of other pages that this one reached after all.
	LinksCut int
	// Duplicate says that another task has this page's records.
	Duplicate bool
	Kind      string
	Kinds     []string       // all that its rules name, sorted
	Shape     *journal.Shape // nil if nothing is extracted
	Records   []json.RawMessage
	RecordIDs []string // one for each record, if Shape.ByID
}

func (p *Page) listed() bool { return p.Parent == tasks.ID{} }

// continues reports whether the page is sure to stand for more than itself.
func (p *Page) continues() bool { return p.Trail.Page > 0 || p.Trail.Sitemap }

// hostOf returns the host and port of a URL, less any "www.". Keys need be unique only within one.
func hostOf(url string) string {
	_, host, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	return strings.TrimPrefix(strings.ToLower(host[strings.LastIndexByte(host, '@')+1:]), "www.")
}
