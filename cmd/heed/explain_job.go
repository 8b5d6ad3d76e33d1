package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

// An explained is the job that explain reads.
type explained struct {
	store    store.Reader
	job      string
	dir      string // its delivery, if one is at hand
	traceURL string
	// wait says what a source is waiting for, or returns nil.
	wait func(source string) (*status.Wait, error)
}

// find chooses between the run in --out and the jobs of a fleet, which may be nil.
func (f *explainFlags) find(cmd *cobra.Command, fleet *client.Client) (e explained, err error) {
	switch held, local := run.JobIn(f.out); {
	case local && f.job == "" && !cmd.Flag("server").Changed:
		e, err = explainLocal(f.out, held)
	case fleet == nil && cmp.Or(f.job, held) == "":
		err = exit.Usagef("%s holds no run: name its folder with --out, or a fleet's job with --server and --job", f.out)
	case fleet == nil:
		err = exit.Usagef("job %s is on a fleet: give --server or set HEED_SERVER", cmp.Or(f.job, held))
	case f.job == "" && (local || held == ""):
		e, err = explainOnlyJob(cmd.Context(), fleet)
	default:
		e, err = explainFleet(cmd.Context(), fleet, cmp.Or(f.job, held))
		if !local && e.job == held {
			e.dir = f.out
		}
	}
	return e, err
}

func explainLocal(dir, job string) (explained, error) {
	if err := delivery.CheckFormat(dir); err != nil {
		return explained{}, err
	}
	record, err := store.OpenFolder(filepath.Join(dir, delivery.StoreFolder))
	return explained{store: record, job: job, dir: dir, wait: func(source string) (*status.Wait, error) { return deliveredWait(dir, source) }}, err
}

// deliveredWait is the wait of a source that was shut when a local run last delivered, if that still holds.
func deliveredWait(dir, source string) (*status.Wait, error) {
	summary, err := delivery.ReadSummary(dir)
	if errors.Is(err, fs.ErrNotExist) { // the first run is still going
		return nil, nil
	}
	deferred := summary.BySource[source].Deferred
	if err != nil || deferred == 0 {
		return nil, err
	}
	for r, err := range delivery.ReadResults(dir) {
		if err != nil {
			return nil, err
		}
		if r.Source == source && r.Outcome == tasks.Deferred && r.Code != delivery.CodePending && r.Reason != run.Stop(r.Code).Reason() {
			if r.Attempts > 0 && deferred > 1 || !r.NextAt.IsZero() && r.NextAt.Before(time.Now()) {
				continue // the reason may be the task's own, or is over
			}
			return &status.Wait{Source: source, Code: r.Code, Reason: r.Reason, Until: r.NextAt, Tasks: deferred}, nil
		}
	}
	return nil, nil
}

func explainOnlyJob(ctx context.Context, c *client.Client) (explained, error) {
	switch jobs, err := c.Jobs(ctx, "", 2); {
	case err != nil:
		return explained{}, err
	case len(jobs) == 0:
		return explained{}, exit.Usagef("the fleet has no jobs")
	case len(jobs) > 1:
		return explained{}, exit.Usagef("name the fleet's job with --job; `heed jobs` lists them")
	default:
		return explainFleet(ctx, c, jobs[0].Name)
	}
}

func explainFleet(ctx context.Context, c *client.Client, job string) (explained, error) {
	waits, err := c.Waits(ctx, job)
	if err != nil {
		return explained{}, err
	}
	// A store that is full still has the story so far.
	if err := c.Flush(ctx, job); err != nil && !errors.Is(err, scheduler.ErrFull) {
		return explained{}, err
	}
	fleet, err := c.Fleet(ctx)
	return explained{store: c, job: job, traceURL: fleet.TraceURL, wait: func(source string) (*status.Wait, error) {
		for _, w := range waits {
			if w.Source == source || w.Target == source {
				return &w, nil
			}
		}
		return nil, nil
	}}, err
}
