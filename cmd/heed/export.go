package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/progress"
)

func exportCommand() *cobra.Command {
	var o run.Options
	cmd := &cobra.Command{
		Use:   "export JOB|SCHEDULE",
		Short: "Download a job's results and pages",
		Long: `Downloads a job's results and pages as they stand. The job may still be running: unfinished tasks are
marked deferred, and a later export into the same folder downloads only the bodies that are new.
A schedule's name stands for its latest job, which replaces an earlier one of that schedule in --out.`,
		Example: "  heed export nightly --out nightly\n  heed export nightly --out archive --bodies warc",
		Args:    needsJob,
	}
	deliveryFlags(cmd, &o.Out, &o.Bodies, &o.Tables)
	sinceFlag(cmd, &o.Since, "report changes since the delivery in this `folder`")
	acceptFlag(cmd, &o.AcceptChanges)
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		job, err := jobNamed(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		held, _ := run.JobIn(o.Out)
		o.Spec.Name, o.Fresh = job, job != args[0] && held != job && strings.HasPrefix(held, args[0]+".")
		summary, err := run.Export(cmd.Context(), c, o)
		if err != nil {
			return err
		}
		return show(cmd, summary, progress.Reconciliation(summary, o.Out))
	})
}

// jobNamed returns the latest job of the schedule with a name, or else the name itself.
func jobNamed(ctx context.Context, c *client.Client, name string) (string, error) {
	_, noJob := c.Job(ctx, name)
	if !errors.Is(noJob, scheduler.ErrNoJob) {
		return name, noJob
	}
	switch schedule, err := c.Schedule(ctx, name); {
	case errors.Is(err, scheduler.ErrNotLeading):
		return "", err
	case err != nil:
		return "", noJob
	case len(schedule.Jobs) == 0:
		return "", exit.Usagef("the schedule %s has not run yet: `heed schedule run %s` starts it now", name, name)
	default:
		return schedule.Latest().Name, nil
	}
}
