package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/ui/progress"
)

func exportCommand() *cobra.Command {
	var o run.Options
	cmd := &cobra.Command{
		Use:   "export JOB",
		Short: "Download a job's results and pages",
		Long: `Downloads a job's results and pages as they stand. The job may still be running: unfinished tasks are
marked deferred, and a later export into the same folder downloads only the bodies that are new.`,
		Example: "  heed export nightly --out nightly\n  heed export nightly --out archive --bodies warc",
		Args:    needsJob,
	}
	deliveryFlags(cmd, &o.Out, &o.Bodies, &o.Tables)
	sinceFlag(cmd, &o.Since, "report changes since the delivery in this `folder`")
	acceptFlag(cmd, &o.AcceptChanges)
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		o.Spec.Name = args[0]
		summary, err := run.Export(cmd.Context(), c, o)
		if err != nil {
			return err
		}
		return show(cmd, summary, progress.Reconciliation(summary, o.Out))
	})
}
