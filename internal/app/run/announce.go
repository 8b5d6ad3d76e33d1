package run

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/wire/status"
)

// announce tells a local run's webhook how it ended. It comes last, so that whoever hears of a delivery can read it.
func announce(ctx context.Context, lo local.Options, o Options, r Result) {
	s := r.Summary
	dir, _ := filepath.Abs(r.Dir) // it fails only without a working folder
	ending := alert.Ending{
		Job: s.Job, Delivery: cmp.Or(dir, r.Dir), State: status.Finished, Counts: s.Counts,
		Records: s.Records, Warnings: s.Warnings, RecordChanges: s.RecordChanges,
	}
	if r.Stopped != "" {
		ending.State = status.Running
	}
	alerts := ending.Alerts(lo.Config, r.Job.Created, time.Now())
	if !r.AlreadyFinished.IsZero() {
		alerts = nil
	}
	if err := local.Announce(context.WithoutCancel(ctx), lo, alerts); err != nil && o.Watcher != nil {
		o.Watcher.Notice("An alert waits for the next run: " + err.Error())
	}
}
