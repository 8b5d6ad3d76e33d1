// Command heed fetches lists of URLs within each site's limits, alone or on a fleet.
package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/scheduler"
)

func main() { service.Main(root()) }

func root() *cobra.Command {
	cobra.EnableCommandSorting = false
	cmd := &cobra.Command{
		Use: "heed",
		Long: "heed fetches a list of URLs within each site's limits, and gives every page or the reason why not.\n" +
			"A source is a host, or several, with one set of limits. A delivery is the folder of results.",
		Version: version.String(),
		Example: `  heed demo
  heed run urls.txt
  heed run products.xlsx --config heed.yaml --out shop
  heed run urls.txt --server http://localhost:8080`,
	}
	group(cmd, "Fetching", demoCommand(), checkCommand(), tryCommand(), runCommand(), recheckCommand(), proxyCommand())
	group(cmd, "A fleet's jobs", submitCommand(), jobsCommand(), statusCommand(), exportCommand(), retryCommand(), cancelCommand(), deleteCommand(), scheduleCommand())
	group(cmd, "Sources and diagnosis", sourcesCommand(), sourceCommand(), explainCommand(), drillCommand())
	cmd.AddCommand(keygenCommand(), schemaCommand(), versionCommand())
	return cmd
}

// group adds verbs under one heading of the help.
func group(root *cobra.Command, title string, verbs ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, verb := range verbs {
		verb.GroupID = title
		addVerb(root, verb)
	}
}

func addVerb(parent, verb *cobra.Command) {
	verb.Flags().SortFlags = false
	run := verb.RunE
	verb.RunE = func(cmd *cobra.Command, args []string) error { return asUsage(run(cmd, args)) }
	parent.AddCommand(verb)
}

// asUsage marks as bad usage what the scheduler refused because of what the user typed.
func asUsage(err error) error {
	for _, mistake := range []error{scheduler.ErrInvalid, scheduler.ErrNoJob, scheduler.ErrNoSource, scheduler.ErrNoSchedule, scheduler.ErrConflict} {
		if errors.Is(err, mistake) {
			return exit.Usage(err)
		}
	}
	return err
}
