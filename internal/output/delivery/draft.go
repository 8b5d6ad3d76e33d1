package delivery

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

// A batch of entries has its bodies fetched together. These bound what it holds in memory.
const (
	batchEntries = 2048
	batchBytes   = 16 << 20
)

// A Draft is a delivery in the making. It follows a running job's journal, so that little is left to do
// when the job ends. However many steps it takes, it delivers the same bytes.
//
// Bodies go straight to their places. Every other file is written in full under a hidden name, and only
// then does each replace its predecessor, the summary last. So a kill or a full disk spoils nothing.
//
// After an error a draft is good only for Discard. A new one may well succeed: it is an error, for one,
// when a task whose result is written gets another round. It is not safe for concurrent use.
type Draft struct {
	from store.Reader
	job  string
	walk *walk

	out                                    *folder
	results, attempts, records, duplicates *file
	tables                                 *tabular.Set
	tracker                                *tracker
	summary                                *summarizer
	placer                                 *placer

	// One batch gathers while another goroutine writes the one before.
	gathering, given batch
	writing          errgroup.Group
}

// A batch is entries that are written together.
type batch struct {
	entries  []entry
	deferred []Result // that its entries point to
	bytes    int64    // of its bodies
}

func (b *batch) add(e entry) {
	if e.isDeferred() { // the walk reuses its result
		b.deferred = append(b.deferred, *e.result)
		e.result = &b.deferred[len(b.deferred)-1]
	}
	if e.result != nil {
		b.bytes += min(e.result.Size, bodies.Large)
	}
	b.entries = append(b.entries, e)
}

func (b *batch) full() bool { return len(b.entries) >= batchEntries || b.bytes >= batchBytes }

// reset keeps the batch's room.
func (b *batch) reset() {
	clear(b.entries)
	*b = batch{entries: b.entries[:0], deferred: b.deferred[:0]}
}

// Begin starts the delivery of a job into dir, which nobody else may be delivering to. It leaves o.Waits
// to Finish. A delivery in a newer format is refused with a *store.FormatError and left untouched.
// Defer Discard.
func Begin(ctx context.Context, dir string, from store.Reader, job string, o Options) (*Draft, error) {
	d := &Draft{from: from, job: job, walk: newWalk(o.Observer), out: &folder{dir: dir}, tables: tabular.NewSet(o.Tables)}
	if err := d.begin(ctx, o); err != nil {
		d.Discard()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *Draft) begin(ctx context.Context, o Options) (err error) {
	if err := CheckFormat(d.out.dir); err != nil {
		return err
	}
	if _, err := journal.LoadListed(ctx, d.from, d.job); err != nil {
		return err
	}
	d.summary, err = newSummarizer(d.job, o)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.out.dir, 0o777); err != nil {
		return err
	}
	store.SweepDrafts(d.out.dir)
	store.SweepDrafts(d.out.path(bodies.Folder))
	d.tracker, err = newTracker(ctx, d.out, d.from, d.job, o)
	if err != nil {
		return err
	}
	d.results, d.attempts = d.out.create(ResultsFile), d.out.create(AttemptsFile)
	d.records, d.duplicates = d.out.create(RecordsFile), d.out.create(DuplicatesFile)
	d.placer = newPlacer(d.out, bodies.Reader{Store: d.from, Dir: cmp.Or(o.BodiesIn, d.out.dir)}, d.job, o)
	return d.out.err
}

// Advance takes in what a snapshot of the job's journal has that the draft lacks.
func (d *Draft) Advance(ctx context.Context, snapshot *journal.Snapshot) error {
	err := d.walk.events(ctx, snapshot, func(e entry) error { return d.add(ctx, e) })
	return d.explain(d.drain(ctx, err))
}

// Finish takes in the rest of the job as it stands now, and puts the delivery in place.
func (d *Draft) Finish(ctx context.Context, why Waits) (Summary, error) {
	record, err := journal.Open(ctx, d.from, d.job)
	if err == nil {
		err = d.addRest(ctx, record, why)
	}
	if err != nil {
		return Summary{}, d.explain(err)
	}
	summary, err := d.summarize(record.Job)
	if err == nil {
		err = d.commit(summary)
	}
	if err != nil {
		return Summary{}, d.explain(err)
	}
	return summary, nil
}

// Discard removes what Finish has not put in place, but for bodies, which a later draft will find.
func (d *Draft) Discard() { d.out.discard() }

func (d *Draft) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write the delivery in %s: %w", d.out.dir, err)
}

// addRest brings every file up to date that does not depend on the summary.
func (d *Draft) addRest(ctx context.Context, record *journal.Record, why Waits) error {
	err := d.walk.finish(ctx, record, why, func(e entry) error { return d.add(ctx, e) })
	if err := d.drain(ctx, err); err != nil {
		return err
	}
	mayRepeat := d.walk.repeats.mayRepeat()
	d.walk = nil // its ids make room for those of the lists
	if mayRepeat {
		if err := d.addDuplicates(ctx, record.Lists); err != nil {
			return err
		}
	}
	if err := d.placer.manifest.check(ctx); err != nil {
		return err
	}
	return d.writeTables()
}

func (d *Draft) summarize(job journal.Job) (Summary, error) {
	d.summary.Receiving = job.Receiving
	summary := d.summary.finish()
	if err := job.CheckCounts(summary.Counts); err != nil {
		return summary, err
	}
	if err := d.tracker.finish(&summary); err != nil {
		return summary, err
	}
	return summary, findURLs(summary.Listings.Items, d.results)
}

func (d *Draft) commit(summary Summary) error {
	if err := summary.write(d.out.create(SummaryFile)); err != nil {
		return err
	}
	before := TablesIn(d.out.dir)
	if err := d.out.commit(); err != nil {
		return err
	}
	for _, name := range before {
		if !slices.Contains(summary.Tables, name) {
			_ = os.Remove(d.out.path(name)) // it would show the records as they were, and no longer belongs to the delivery
		}
	}
	return nil
}

func (d *Draft) add(ctx context.Context, e entry) error {
	d.gathering.add(e)
	if !d.gathering.full() {
		return nil
	}
	return d.flush(ctx)
}

// flush starts to write the batch, once the one before is written.
func (d *Draft) flush(ctx context.Context) error {
	if err := d.writing.Wait(); err != nil {
		return err
	}
	d.given.reset()
	d.gathering, d.given = d.given, d.gathering
	d.writing.Go(func() error { return d.write(ctx, d.given.entries) })
	return nil
}

// drain ends a step of the walk, which may have failed. It returns once nothing is being written.
func (d *Draft) drain(ctx context.Context, walkErr error) error {
	err := walkErr
	if err == nil {
		err = d.flush(ctx)
	}
	return cmp.Or(d.writing.Wait(), err)
}

// write places a batch's bodies, and deals its entries out to the files.
func (d *Draft) write(ctx context.Context, batch []entry) error {
	if err := d.placer.place(ctx, batch); err != nil {
		return err
	}
	for _, e := range batch {
		d.summary.add(e)
		switch {
		case e.attempt != nil:
			d.attempts.add(e.attempt)
		case e.result != nil:
			d.results.addResult(e.result)
			if err := d.addRecords(e); err != nil {
				return err
			}
		}
	}
	return d.out.err
}
