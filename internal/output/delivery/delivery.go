// Package delivery turns a job's record into the folder that its user keeps.
//
// A delivery streams from a store, in time linear in the job and with little more than an id
// in memory for each task. It can be written while the job runs, and always accounts for every
// task: one that has not ended is deferred. A [Draft] does most of the work as the job goes.
//
// WARC records are written by hand, and the tests read them with gowarc. Its writer copies each
// body to a buffer or a temporary file first, and does not promise the same bytes in every version,
// on which the offsets in an earlier delivery's results depend.
package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
)

// The files of a delivery.
const (
	ResultsFile    = "results.jsonl"
	AttemptsFile   = "attempts.jsonl"
	DuplicatesFile = "duplicates.jsonl"
	RecordsFile    = "records.jsonl"
	TableFile      = "records.csv"
	SummaryFile    = "summary.json"

	ChangesFile      = "changes.jsonl"
	ChangesTableFile = "changes.csv"
	KnownFile        = "known.jsonl.zst"
	WatermarksFile   = "watermarks.jsonl"
)

// StoreFolder is where, inside its delivery, a local run keeps its store.
const StoreFolder = ".heed"

// Bodies says how bodies are delivered.
type Bodies string

// The values of --bodies. A body that a local run wrote into the delivery stays there under all of them.
const (
	Files Bodies = "files" // a file for each
	Named Bodies = "named" // a file for each, under the name that its site gives it
	WARC  Bodies = "warc"  // WARC files, with a gzip member for each; evidence is still in files
	None  Bodies = "none"  // left in the store, and given by URL
)

// ParseBodies reads the value of --bodies.
func ParseBodies(text string) (Bodies, error) {
	switch b := Bodies(text); b {
	case Files, Named, WARC, None:
		return b, nil
	default:
		return "", fmt.Errorf("bodies must be files, named, warc or none, not %q", text)
	}
}

// A Wait says why a task is deferred.
type Wait struct {
	Code, Reason string
	Until        time.Time // zero if unknown
}

// Waits explain the deferred tasks. Each gets its source's wait, or else that of its last attempt, or else Default.
type Waits struct {
	BySource map[string]Wait
	Default  Wait
}

// WaitsOf takes what a fleet's sources are waiting for.
func WaitsOf(sources []status.Wait, otherwise Wait) Waits {
	waits := Waits{map[string]Wait{}, otherwise}
	for _, w := range sources {
		waits.BySource[w.Source] = Wait{Code: w.Code, Reason: w.Reason, Until: w.Until}
	}
	return waits
}

// Options adjust a delivery. The zero value is usable.
type Options struct {
	Bodies Bodies // Files, if empty
	Tables tabular.Formats
	// BodiesIn is the folder into which a local run wrote its bodies, if that is not the one being written.
	BodiesIn string
	// URL says where to find an object that is left in the store. If it is nil,
	// the store itself is asked; a Reader that cannot say gives the bare key.
	URL func(key string) string
	// Since is when this run began. Tasks attempted from then on were fetched by it.
	Since time.Time
	// Earlier is the folder of a delivery to count Summary.Changes against, if any.
	Earlier string
	// Uncompared leaves out the changes, even if there is a Baseline.
	Uncompared bool
	Waits      Waits
	// Observer, unless nil, is shown the journal as it is read, and so need not read it again.
	Observer Observer
}

// An Observer is shown each event of a journal once, in order and without repeats.
type Observer interface {
	Add(journal.Event)
	// Supersede takes the place of Add for the ending of a task that is reopened later.
	Supersede(*journal.End)
}

// Write writes the delivery of a job as it stands, in one step. See [Draft].
func Write(ctx context.Context, dir string, from store.Reader, job string, o Options) (Summary, error) {
	d, err := Begin(ctx, dir, from, job, o)
	if err != nil {
		return Summary{}, err
	}
	defer d.Discard()
	return d.Finish(ctx, o.Waits)
}
