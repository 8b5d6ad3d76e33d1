package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/client"
	"github.com/heed/heed/internal/delivery"
	"github.com/heed/heed/internal/progress"
	"github.com/heed/heed/internal/run"
)

func exportCommand() *cobra.Command {
	var (
		out    string
		bodies delivery.Bodies
	)
	cmd := &cobra.Command{
		Use:   "export JOB",
		Short: "Download a job's delivery",
		Long: `Downloads a job's delivery as it stands. The job may still be running: what has not ended is
deferred, and a later export into the same folder downloads only the bodies that are new.`,
		Example: "  heed export nightly --out nightly\n  heed export nightly --out archive --bodies warc",
		Args:    needsJob,
	}
	deliveryFlags(cmd, &out, &bodies)
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		summary, err := run.Export(cmd.Context(), c, args[0], out, bodies)
		if err != nil {
			return err
		}
		return show(cmd, summary, progress.Reconciliation(summary, out))
	})
}
