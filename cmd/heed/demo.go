package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/app/simulate"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch heed fetch a few troublesome sites, simulated on this machine",
		Long: `Starts sites on loopback that throttle, fail, go down, refuse and so on, fetches them, and leaves
a folder of results to look at. It takes about 15 seconds, and nothing leaves this machine.`,
		Example: "  heed demo\n  heed demo --out /tmp/demo",
		Args:    needsNothing,
	}
	out := cmd.Flags().String("out", "heed-demo", "the `folder` for the results, which replace an earlier demo's")
	jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		display := progress.New(cmd.ErrOrStderr())
		display.Notice("Fetching from simulated sites on this machine, for about 15 seconds.")
		played, err := simulate.Demo(cmd.Context(), *out, display)
		display.Clear()
		if err != nil {
			return err
		}
		return cmp.Or(show(cmd, played, demoText(played)), exitIf(played.Stopped == run.Interrupted, exit.Deferred))
	}
	return cmd
}

func demoText(r simulate.DemoReport) string {
	rows := [][]string{{"SITE", "ITS TROUBLE", "WHAT HEED DOES", "REQUESTS TURNED AWAY", "COMPLETED"}}
	for _, s := range r.Sites {
		rows = append(rows, []string{s.Source, s.Trouble, s.Response, progress.Count(s.TurnedAway), fmt.Sprintf("%d of %d", s.Completed, s.Discovered)})
	}
	end := "Finished in " + milliseconds(r.TookMS)
	if r.Stopped != "" {
		end = "Stopped after " + milliseconds(r.TookMS)
	}
	config := filepath.Join(r.Out, simulate.DemoConfig)
	return "\n" + table(rows) + "\n" + progress.Reconciliation(r.Summary, r.Out) + end + ".\n\nNext:\n" + table([][]string{
		{"  See the data:", "head " + filepath.Join(r.Out, delivery.TableFile)},
		{"  Read the report:", "open " + filepath.Join(r.Out, report.File) + " in a browser"},
		{"  Ask what happened:", view.Command("explain", "--source", "outage", "--out", r.Out)},
		{"  Extract more:", "uncomment stock in " + config + ", and run"},
		{"", view.Command("recheck", "--out", r.Out, "--config", config)},
		{"  Fetch your own:", "heed run urls.txt"},
	})
}

// milliseconds writes a duration of a report.
func milliseconds(ms int64) string { return progress.Span(time.Duration(ms) * time.Millisecond) }
