package run

import (
	"context"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
)

// Each step lists the whole journal, so steps grow rarer as a run grows older: a day takes about 500. What
// they leave for the end is the pages of the last 2% of its time.
const (
	shortestPause = 100 * time.Millisecond
	pausesInARun  = 50
)

// A drafter keeps a draft of a job's delivery, and the digest for its report, up with the job.
//
// That only saves time. A draft that meets any error is dropped, and the next starts from the beginning of
// the journal. So the only errors that a run reports are those of a delivery written at its end, in one step.
type drafter struct {
	fleet    Fleet
	dir, job string
	options  func() delivery.Options // for each new draft

	draft  *delivery.Draft // nil if there is none
	digest *history.Digest
	// rest returns once follow's goroutine has ended its step, and will take no other.
	rest func()
	// abort cuts that step short.
	abort func()
}

func (r *runner) newDrafter(since time.Time) *drafter {
	return &drafter{
		fleet: r.fleet, dir: r.Out, job: r.Spec.Name, rest: func() {}, abort: func() {},
		options: func() delivery.Options {
			return delivery.Options{Bodies: r.Bodies, Tables: r.Tables, Since: since, Earlier: r.baseline()}
		},
	}
}

// follow takes steps in the background until finish or close.
func (d *drafter) follow(ctx context.Context) {
	stepping, abort := context.WithCancel(context.WithoutCancel(ctx))
	d.abort = abort
	d.rest = background.Start(stepping, func(following context.Context) {
		began := time.Now()
		for pause := shortestPause; clock.Sleep(following, pause); {
			stepBegan := time.Now()
			err := d.step(stepping)
			if err == nil {
				pause = max(shortestPause, time.Since(began)/pausesInARun)
			} else { // an error that lasts, such as a full disk, must not keep the machine busy
				pause = 2 * max(pause, time.Since(stepBegan))
			}
		}
	})
}

func (d *drafter) step(ctx context.Context) error {
	snapshot, err := journal.TakeSnapshot(ctx, d.fleet, d.job)
	if err != nil { // which costs the draft nothing
		return err
	}
	if d.draft == nil {
		if err := d.begin(ctx); err != nil {
			return err
		}
	}
	err = d.draft.Advance(ctx, snapshot)
	if err != nil {
		d.drop()
	}
	return err
}

func (d *drafter) begin(ctx context.Context) error {
	base, err := d.fleet.StoreURL(ctx)
	if err != nil {
		return err
	}
	d.digest = &history.Digest{}
	o := d.options()
	o.URL, o.Observer = func(key string) string { return base + key }, d.digest
	d.draft, err = delivery.Begin(ctx, d.dir, d.fleet, d.job, o)
	return err
}

// finish puts the delivery in place. After an error it may be called again.
func (d *drafter) finish(ctx context.Context, why delivery.Waits) (delivery.Summary, error) {
	d.rest()
	defer d.drop()
	if d.draft != nil {
		summary, err := d.draft.Finish(ctx, why)
		if err == nil {
			return summary, nil
		}
		d.drop()
	}
	if err := d.begin(ctx); err != nil {
		return delivery.Summary{}, err
	}
	return d.draft.Finish(ctx, why)
}

// report adds the report to a delivery that finish has put in place.
func (d *drafter) report(ctx context.Context, summary delivery.Summary) error {
	return report.WriteDigest(ctx, d.dir, d.fleet, d.digest, summary, view.Commands{Server: d.fleet.Server(), Dir: d.dir})
}

func (d *drafter) drop() {
	if d.draft != nil {
		d.draft.Discard()
		d.draft = nil
	}
}

// close leaves neither a goroutine nor a draft behind.
func (d *drafter) close() {
	d.abort()
	d.rest()
	d.drop()
}
