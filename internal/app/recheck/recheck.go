// Package recheck judges a delivery's stored pages by new rules, without fetching.
//
// A page whose outcome or records change gets a new round in the journal: a Reopen, what it leads
// to, and an End, all in one append. So a recheck that is cut short has changed whole pages or
// none, and can be run again; and a later run replays the same outcomes.
package recheck

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
)

// Options describe a recheck.
type Options struct {
	Out    string
	Bodies delivery.Bodies
	Tables tabular.Formats
	Config *config.Config
	// Fleet holds the record of a delivery that came from one. It is only read, and may be nil.
	Fleet  run.Fleet
	DryRun bool
}

// A Report is what a recheck changed, or in a dry run would change.
type Report struct {
	Job     string `json:"job"`
	OnFleet bool   `json:"on_fleet,omitzero"` // whose record is left as it was

	Judged       int `json:"judged"`
	Rescued      int `json:"rescued"`
	Failed       int `json:"failed"` // and had been completed
	StillFailing int `json:"still_failing"`
	Extracted    int `json:"extracted"` // stay completed, with other records
	Found        int `json:"found"`     // new tasks, which rescued pages lead to
	// NotWhole counts the pages that could not be judged: the copy is missing, cut, scrubbed or edited.
	NotWhole int `json:"not_whole"`
	// Example is the first page that fails now.
	Example *Example `json:"example,omitzero"`

	Summary *delivery.Summary `json:"summary,omitzero"` // nil after a dry run
}

// An Example is one page that fails.
type Example struct {
	URL    string `json:"url"`
	Reason string `json:"reason"`
}

// Run judges the delivery in o.Out under its lock, and writes it again.
func Run(ctx context.Context, o Options) (changed Report, err error) {
	err = run.Amend(o.Out, func(job string, local bool) error {
		r := &rechecker{Options: o, report: Report{Job: job, OnFleet: !local}, job: job, loose: bodies.NewLoose(o.Out)}
		defer func() { changed = r.report }()
		if local {
			return r.locally(ctx)
		}
		return r.overFleet(ctx)
	})
	return changed, err
}

// A rechecker is one recheck.
type rechecker struct {
	Options
	job    string
	record store.Store
	loose  *bodies.Loose
	report Report
	// staleBodies are the bodies of the pages that fail now.
	staleBodies []string
}

func (r *rechecker) locally(ctx context.Context) (err error) {
	r.record, err = store.OpenFolder(filepath.Join(r.Out, delivery.StoreFolder))
	if err != nil {
		return err
	}
	if err := r.recheck(ctx, delivery.Options{}); err != nil || r.DryRun {
		return err
	}
	record, err := journal.Open(ctx, r.record, r.job) // whose extent takes in the new events
	if err != nil {
		return err
	}
	job := record.Job
	job.Counts = r.report.Summary.Counts
	if job.Counts.Deferred > 0 {
		job.Finished = time.Time{}
	}
	return journal.SaveJob(ctx, r.record, job)
}

// overFleet keeps the new events only until the delivery is written.
func (r *rechecker) overFleet(ctx context.Context) error {
	if r.Fleet == nil {
		return exit.Usagef("%s delivers job %s of a fleet, which keeps its record: give --server or set HEED_SERVER", r.Out, r.job)
	}
	if err := r.Fleet.Flush(ctx, r.job); err != nil {
		return err
	}
	base, err := r.Fleet.StoreURL(ctx)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "heed-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	top, err := store.OpenFolder(scratch)
	if err != nil {
		return err
	}
	r.record = overlay{top, r.Fleet}
	return r.recheck(ctx, delivery.Options{URL: func(key string) string { return base + key }})
}

func (r *rechecker) recheck(ctx context.Context, o delivery.Options) error {
	if err := r.judgeAll(ctx); err != nil || r.DryRun {
		return err
	}
	o.Bodies, o.Tables, o.Since = r.Bodies, r.Tables, time.Now()
	summary, err := delivery.Write(ctx, r.Out, r.record, r.job, o)
	if err != nil {
		return err
	}
	r.report.Summary = &summary
	for _, path := range r.staleBodies { // no line names them any more
		if err := os.Remove(filepath.Join(r.Out, filepath.FromSlash(path))); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	commands := view.Commands{Dir: r.Out}
	if r.report.OnFleet {
		commands.Server = r.Fleet.Server()
	}
	return report.Write(ctx, r.Out, r.record, summary, commands)
}
