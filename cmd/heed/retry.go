package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/progress"
)

func retryCommand() *cobra.Command {
	var f scheduler.Filter
	cmd := &cobra.Command{
		Use:   "retry JOB",
		Short: "Try a job's failed tasks again",
		Long: `Gives a job's failed tasks a new round of attempts. An unsafe request whose answer was lost
(outcome_unknown) is never sent again.`,
		Example: "  heed retry nightly\n  heed retry nightly --source shop --class server",
		Args:    needsJob,
	}
	cmd.Flags().StringVar(&f.Source, "source", "", "only the tasks of this `source`")
	cmd.Flags().StringVar((*string)(&f.Class), "class", "", "only the tasks that failed with this `class`")
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		n, err := c.Retry(cmd.Context(), args[0], f)
		if err != nil {
			return err
		}
		return show(cmd, api.Retried{Retried: n}, "Retrying "+progress.Plural(n, "task")+".\n")
	})
}
