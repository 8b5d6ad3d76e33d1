package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
)

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel JOB",
		Short:   "Stop a job, and keep what it has fetched",
		Long:    "Stops a job for good. Its unfinished tasks are marked excluded, and what it has fetched can still be exported.",
		Example: "  heed cancel nightly",
		Args:    needsJob,
	}
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		if err := c.Cancel(cmd.Context(), args[0]); err != nil {
			return err
		}
		notice(cmd, "The job is cancelled. A large one shows as running until all its unfinished tasks are marked.")
		return showStatus(cmd, c, args[0])
	})
}
