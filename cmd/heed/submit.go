package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/client"
	"github.com/heed/heed/internal/intake"
	"github.com/heed/heed/internal/progress"
	"github.com/heed/heed/internal/run"
	"github.com/heed/heed/internal/scheduler"
)

func submitCommand() *cobra.Command {
	var (
		lists intake.Lists
		spec  scheduler.Spec
	)
	cmd := &cobra.Command{
		Use:   "submit FILE|URL|- ...",
		Short: "Hand a list to a fleet, and do not wait",
		Long: `Hands a list to a fleet, and returns once it is stored. With no --job the job is named after
its content, so submitting the same list twice makes one job.`,
		Example: `  heed submit urls.txt --server http://localhost:8080
  heed submit products.csv --job nightly --config rules.yaml --deadline 6h`,
		Args: needsLists,
	}
	rules := cmd.Flags().String("config", "", "the job's own rules, a YAML `file`")
	jobFlags(cmd, &spec)
	listFlags(cmd, &lists)
	return fleetVerb(cmd, func(c *client.Client, args []string) (err error) {
		if spec.Rules, err = loadRules(*rules); err != nil {
			return err
		}
		display := progress.New(cmd.ErrOrStderr())
		lists.Args, lists.Stdin, lists.Options.Notice = args, cmd.InOrStdin(), display.Notice
		job, err := run.Submit(cmd.Context(), c, lists, spec, display)
		if err != nil {
			return err
		}
		return showJob(cmd, job)
	})
}
