package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/ui/progress"
)

func submitCommand() *cobra.Command {
	var o run.Options
	cmd := &cobra.Command{
		Use:   "submit FILE|URL|- ...",
		Short: "Hand a list to a fleet, and do not wait",
		Long: `Hands a list to a fleet, and returns once it is stored. With no --job the job is named after
its content, so submitting the same list twice makes one job.`,
		Example: `  heed submit urls.txt --server http://localhost:8080
  heed submit products.csv --job nightly --config rules.yaml --deadline 6h`,
		Args: needsLists,
	}
	rules := cmd.Flags().String("config", "", "a YAML `file` with the job's rules for content and links")
	jobFlags(cmd, &o.Spec)
	listFlags(cmd, &o.Lists)
	sinceFlag(cmd, &o.Since, refreshUsage)
	return withFleet(cmd, func(c *client.Client, args []string) (err error) {
		o.Spec.Rules, err = loadRules(*rules)
		if err != nil {
			return err
		}
		display := progress.New(cmd.ErrOrStderr())
		o.Watcher, o.Lists.Options.Notice = display, display.Notice
		o.Lists.Args, o.Lists.Stdin = args, cmd.InOrStdin()
		job, err := run.Submit(cmd.Context(), c, o)
		if err != nil {
			return err
		}
		return showJob(cmd, job)
	})
}
