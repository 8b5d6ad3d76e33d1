// Package run takes a list to its delivery: it feeds a job, watches it until it ends or must be
// left, and writes what became of every task.
//
// There is one way through, over a Fleet. Local gives it one in this process, and Remote one behind the API.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

// A Fleet runs jobs, and lets their record be read. A call that fails with
// scheduler.ErrNotLeading may work later, and is safe to repeat.
type Fleet interface {
	Open(ctx context.Context, spec scheduler.Spec) (job status.Job, created bool, err error)
	Feed(ctx context.Context, job string, b input.Batch) error
	Seal(ctx context.Context, job string) error
	PutEarlier(ctx context.Context, job, index, object string, data []byte) error
	Job(ctx context.Context, job string) (status.Job, error)
	Retry(ctx context.Context, job string, f scheduler.Filter) (int, error)
	Cancel(ctx context.Context, job string) error
	Delete(ctx context.Context, job string) error

	Waits(ctx context.Context, job string) ([]status.Wait, error)
	Flush(ctx context.Context, job string) error
	Verify(ctx context.Context, job string) error
	StoreURL(ctx context.Context) (string, error)
	Server() string // its URL, or "" for one in this process
	store.Reader
}

// A Watcher is told how a run is going. It must be safe for concurrent use.
type Watcher interface {
	Progress(status.Job)
	Notice(text string)
}

type unwatched struct{}

func (unwatched) Progress(status.Job) {}
func (unwatched) Notice(string)       {}

// DefaultPatience is Options.Patience when that is zero.
const DefaultPatience = 15 * time.Minute

// localJob names the one job of a local run.
const localJob = "local"

// Options describe a run.
type Options struct {
	Lists input.Lists
	// Spec's Name is for a Remote run, and may be empty: the job is then the one that Out
	// remembers, or else a new one.
	Spec   scheduler.Spec
	Out    string
	Bodies delivery.Bodies
	Tables tabular.Formats
	Since  string // the folder of a delivery to refresh, if any
	// Series, if it has a Dir, chooses Out and Since.
	Series Series
	// AcceptChanges takes a fall in coverage as true.
	AcceptChanges bool
	memory        string // in a series, the folder of the memory files to start from

	Fresh       bool // forget the job and its delivery first
	RetryFailed bool
	// MaxTime, unless zero, is when to stop. Without it, a run stops once nothing can be tried for Patience.
	MaxTime, Patience time.Duration

	Watcher Watcher // nil for none
}

// A runner is one run.
type runner struct {
	Options
	fleet   Fleet
	local   bool
	feed    *input.Feed
	earlier *previous.Delivery // nil without Since
	marks   changes.Marks
	began   time.Time
	fed     bool // the feed has been read from, and cannot give those rows again
	sealed  bool // the job has had all of the feed
	// uncounted gives notice that the delivery in Since cannot be read.
	uncounted sync.Once
	// halt ends the fetching, where that is ours to end.
	halt func() error
}

// Local runs a list on a fleet in this process. When ctx ends it stops, and still delivers.
func Local(ctx context.Context, lo local.Options, o Options) (Result, error) {
	result, err := inSeries(ctx, o, nil, func(r *runner, out *folder) (Result, error) { return r.locally(ctx, lo, out) })
	if err == nil {
		announce(ctx, lo, o, result)
	}
	return result, err
}

// locally runs the job, and once more after a repair if it meets damage.
func (r *runner) locally(ctx context.Context, lo local.Options, out *folder) (Result, error) {
	if err := out.useLocally(r.Fresh); err != nil {
		return Result{}, err
	}
	lo.Packed, lo.Earlier = r.Bodies != "" && r.Bodies != delivery.Files, r.Since
	result, err := r.runLocally(ctx, lo)
	damage := ownDamage(err)
	if damage == nil {
		return result, err
	}
	if err := r.repair(ctx, out, damage); err != nil {
		return Result{}, err
	}
	lo.Dashboard = nil // the first fleet has closed it
	return r.runLocally(ctx, lo)
}

func (r *runner) runLocally(ctx context.Context, lo local.Options) (Result, error) {
	fleet, err := local.Start(ctx, r.Out, lo)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = fleet.Stop() }()
	r.fleet, r.local, r.halt, r.Spec.Name = fleet, true, fleet.Stop, localJob
	return r.run(ctx)
}

// Remote runs a list on a fleet that goes on without it. When ctx ends it stops watching, and
// still delivers.
func Remote(ctx context.Context, fleet Fleet, o Options) (Result, error) {
	discard := func(job string) error { return discardJob(ctx, fleet, job) }
	return inSeries(ctx, o, discard, func(r *runner, out *folder) (Result, error) {
		r.fleet = fleet
		r.Spec.Name = cmp.Or(r.Spec.Name, out.job, randomName(r.Lists))
		var err error
		switch {
		case r.Fresh:
			err = r.persist(ctx, r.patience(), func() error { return discard(r.Spec.Name) })
		case out.job == "" && !out.local: // a mistyped server or token must not tie the folder to a fleet
			_, err = r.find(ctx)
		}
		if err != nil {
			return Result{}, err
		}
		if err := out.useFor(r.Spec.Name, r.Fresh); err != nil {
			return Result{}, err
		}
		return r.run(ctx)
	})
}

// within opens the lists and locks the folder for as long as run takes.
func within(ctx context.Context, o Options, run func(*runner, *folder) (Result, error)) (Result, error) {
	r := newRunner(o)
	err := r.openEarlier()
	if err != nil {
		return Result{}, err
	}
	r.feed, err = input.OpenFeed(ctx, o.Lists)
	if err != nil {
		return Result{}, err
	}
	defer r.feed.Close()
	out, err := lockFolder(o.Out)
	if err != nil {
		return Result{}, err
	}
	defer out.unlock()
	result, err := run(r, out)
	if store.Full(err) {
		err = fmt.Errorf("%w\nNothing is lost: make room, and run the same command again", err)
	}
	return result, err
}

func newRunner(o Options) *runner {
	o.Patience = cmp.Or(o.Patience, DefaultPatience)
	o.Watcher = cmp.Or(o.Watcher, Watcher(unwatched{}))
	return &runner{Options: o, began: time.Now(), halt: func() error { return nil }}
}

func (r *runner) run(ctx context.Context) (Result, error) {
	if err := r.setBaseline(); err != nil {
		return Result{}, err
	}
	before, err := r.open(ctx)
	if err != nil {
		return Result{}, err
	}
	since := r.began
	if before.Name == "" {
		since = time.Time{} // all is this run's, whatever the fleet's clock says
	}
	drafter := r.newDrafter(since)
	drafter.follow(ctx)
	defer drafter.close()
	result, err := r.watch(ctx)
	if err != nil {
		return Result{}, err
	}
	result.Summary, err = r.deliver(context.WithoutCancel(ctx), drafter, result.Stopped.wait())
	if err != nil {
		return Result{}, err
	}
	if result.Summary.Deferred == 0 && !result.Unread {
		result.Stopped = "" // the last requests ended meanwhile
		if result.Summary.Counts == before.Counts && result.Summary.Attempts == before.Attempts && result.Summary.FetchedThisRun == 0 {
			result.AlreadyFinished = before.Finished
		}
	}
	if before.Discovered > 0 && before.Deferred == 0 && result.Summary.Discovered > before.Discovered {
		r.Watcher.Notice(fmt.Sprintf("The job in %s already had %s of these tasks. For a new job, give another --out, or --fresh.", r.Out, progress.Count(before.Discovered)))
	}
	result.Dir, result.Took = r.Out, time.Since(r.began)
	return result, nil
}

// open readies the job for input, and returns how it stood before, if it was there.
func (r *runner) open(ctx context.Context) (status.Job, error) {
	before, err := r.find(ctx)
	if err != nil {
		return status.Job{}, err
	}
	if err := r.prepare(ctx); err != nil {
		return status.Job{}, err
	}
	if before.Deferred > 0 {
		r.Watcher.Notice(fmt.Sprintf("Resuming: %s of %s tasks are left.", progress.Count(before.Deferred), progress.Count(before.Discovered)))
	}
	if !r.RetryFailed || before.Failed == 0 {
		return before, nil
	}
	return before, r.persist(ctx, r.patience(), func() error {
		n, err := r.fleet.Retry(ctx, r.Spec.Name, scheduler.Filter{})
		if err == nil {
			r.Watcher.Notice(fmt.Sprintf("Retrying %s of the %s tasks that failed.", progress.Count(n), progress.Count(before.Failed)))
		}
		return err
	})
}

// prepare opens the job, and gives it what it needs of the runs before it.
func (r *runner) prepare(ctx context.Context) error {
	if err := r.attach(ctx, r.Spec); err != nil {
		return err
	}
	if err := r.publishEarlier(ctx); err != nil {
		return err
	}
	r.sendBaseline(ctx)
	return nil
}

// find returns the job, which has no name if the fleet does not have it.
func (r *runner) find(ctx context.Context) (status.Job, error) {
	job, err := r.status(ctx, r.patience())
	if errors.Is(err, scheduler.ErrNoJob) {
		return status.Job{}, nil
	}
	return job, err
}

// attach creates the job, or opens it for more input.
func (r *runner) attach(ctx context.Context, spec scheduler.Spec) error {
	return r.persist(ctx, r.patience(), func() error {
		_, _, err := r.fleet.Open(ctx, spec)
		return err
	})
}

// send gives the job all of its input.
func (r *runner) send(ctx context.Context) error {
	for batch, err := range r.feed.Batches(ctx) {
		for _, part := range batch.Parts {
			r.marks.Attach(part)
		}
		if err == nil {
			r.fed = true
			err = r.persist(ctx, r.patience(), func() error { return r.fleet.Feed(ctx, r.Spec.Name, batch) })
		}
		if err != nil {
			return err
		}
	}
	r.sealed = true
	return r.persist(ctx, r.patience(), func() error { return r.fleet.Seal(ctx, r.Spec.Name) })
}
