// Package delivery turns a job's record into the folder that its user keeps.
//
// A delivery streams from a store, in time linear in the job and with little more than an id
// in memory for each task. It can be written while the job runs, and always accounts for every
// task: one that has not ended is deferred.
//
// WARC records are written by hand, and the tests read them with gowarc. Its writer copies each
// body to a buffer or a temporary file first, and does not promise the same bytes in every version,
// on which the offsets in an earlier delivery's results depend.
package delivery

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/bodies"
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

// WaitsBySource turns a fleet's waits into a value for Options.Wait.
func WaitsBySource(waits []status.Wait) func(source string) (Wait, bool) {
	index := make(map[string]Wait, len(waits))
	for _, w := range waits {
		index[w.Source] = Wait{Code: w.Code, Reason: w.Reason, Until: w.Until}
	}
	return func(source string) (Wait, bool) {
		w, ok := index[source]
		return w, ok
	}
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
	// Wait gives what a source is waiting for, if anything. It may be nil. A deferred task is
	// explained by that, or else by its last attempt, or else by Default.
	Wait    func(source string) (Wait, bool)
	Default Wait
}

// Write writes the delivery of a job into dir, which nobody else may be delivering to.
//
// Bodies come first, then every other file is written in full, and only then does each replace
// its predecessor, the summary last. So a failure, such as a full disk, spoils nothing.
// A delivery in a newer format is refused with a *store.FormatError and left untouched.
func Write(ctx context.Context, dir string, from store.Reader, job string, o Options) (Summary, error) {
	summary, err := write(ctx, dir, from, job, o)
	if err != nil {
		return Summary{}, fmt.Errorf("write the delivery in %s: %w", dir, err)
	}
	return summary, nil
}

func write(ctx context.Context, dir string, from store.Reader, job string, o Options) (Summary, error) {
	if err := CheckFormat(dir); err != nil {
		return Summary{}, err
	}
	r, err := openRecord(ctx, from, job, o)
	if err != nil {
		return Summary{}, err
	}
	summarizer, err := newSummarizer(job, o)
	if err != nil {
		return Summary{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Summary{}, err
	}
	store.SweepDrafts(dir)
	out := &folder{dir: dir}
	defer out.discard()
	tracker, err := newTracker(ctx, out, from, job, o)
	if err != nil {
		return Summary{}, err
	}
	w := &writer{
		tables:   tabular.NewSet(o.Tables),
		tracker:  tracker,
		out:      out,
		results:  out.create(ResultsFile),
		attempts: out.create(AttemptsFile),
		records:  out.create(RecordsFile),
		summary:  summarizer,
		placer:   newPlacer(out, bodies.Reader{Store: from, Dir: cmp.Or(o.BodiesIn, dir)}, job, o),
	}

	duplicates := out.create(DuplicatesFile)
	for d, err := range r.duplicates(ctx) {
		if err != nil {
			return Summary{}, err
		}
		duplicates.add(d)
		w.summary.Duplicates++
	}
	for e, err := range r.entries(ctx) {
		if err == nil {
			err = w.add(ctx, e)
		}
		if err != nil {
			return Summary{}, err
		}
	}
	if err := w.flush(ctx); err != nil {
		return Summary{}, err
	}
	if err := w.writeTables(); err != nil {
		return Summary{}, err
	}

	w.summary.Receiving = r.job.Receiving
	summary := w.summary.finish()
	if err := r.job.CheckCounts(summary.Counts); err != nil {
		return Summary{}, err
	}
	if err := tracker.finish(&summary); err != nil {
		return Summary{}, err
	}
	if err := findURLs(summary.Listings.Items, w.results); err != nil {
		return Summary{}, err
	}
	if err := summary.write(out.create(SummaryFile)); err != nil {
		return Summary{}, err
	}
	before := TablesIn(dir)
	if err := out.commit(); err != nil {
		return Summary{}, err
	}
	for _, name := range before {
		if !slices.Contains(summary.Tables, name) {
			_ = os.Remove(out.path(name)) // it would show the records as they were, and no longer belongs to the delivery
		}
	}
	return summary, nil
}

// A batch of entries has its bodies fetched together. These bound what it holds in memory.
const (
	batchEntries = 4096
	batchBytes   = 32 << 20
)

// A writer deals entries out to the files of a delivery.
type writer struct {
	out                        *folder
	results, attempts, records *file
	tables                     *tabular.Set
	tracker                    *tracker
	summary                    *summarizer
	placer                     *placer

	batch []entry
	bytes int64
}

func (w *writer) add(ctx context.Context, e entry) error {
	w.batch = append(w.batch, e)
	if e.result != nil {
		w.bytes += min(e.result.Size, bodies.Large)
	}
	if len(w.batch) < batchEntries && w.bytes < batchBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *writer) flush(ctx context.Context) error {
	if err := w.placer.place(ctx, w.batch); err != nil {
		return err
	}
	for _, e := range w.batch {
		w.summary.add(e)
		switch {
		case e.attempt != nil:
			w.attempts.add(e.attempt)
		case e.result != nil:
			w.results.add(e.result)
			if err := w.addRecords(e); err != nil {
				return err
			}
		}
	}
	w.batch, w.bytes = w.batch[:0], 0
	return w.out.err
}

// An entry is one thing to deliver. One of its first three fields is set.
type entry struct {
	attempt   *Attempt
	result    *Result
	volumeCap *journal.Change

	end *journal.End // that result was made from, unless the task is deferred
}
