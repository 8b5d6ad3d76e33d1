package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/app/simulate"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
)

type drillFlags struct {
	config, compare, source string
	maxTime                 time.Duration
	maxFailed               run.Tolerance
}

func drillCommand() *cobra.Command {
	f := drillFlags{maxTime: simulate.DrillTime}
	cmd := &cobra.Command{
		Use:   "drill",
		Short: "Test a config against simulated outages, limits and blocks",
		Long: `Tests a config's limits, retries and circuit breaker against a hidden limit, an outage, a block, flaky pages
and a long Retry-After, all simulated on loopback, and reports the requests sent, the pages lost and
the time to recover. Nothing leaves this machine.

Exit codes: 0 passed; 3 --config lost more pages than --max-failed; 2 bad usage or config.`,
		Example: `  heed drill --config heed.yaml
  heed drill --config heed.yaml --source shop
  heed drill --config new.yaml --compare old.yaml --json`,
		Args: needsNothing,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", "", "the YAML `file` to test (default: heed's own settings)")
	cmd.Flags().StringVar(&f.compare, "compare", "", "another YAML `file` to test beside it, which does not decide the exit code")
	cmd.Flags().StringVar(&f.source, "source", "", "test the settings of the source with this `name`, and not those under defaults")
	parsedFlag(cmd, &f.maxTime, "max-time", "stop after this `duration` (default 30s)", config.ParseDuration)
	parsedFlag(cmd, &f.maxFailed, "max-failed", "the pages that may be lost with exit code 0, as `N|P%` (default 0)", run.ParseTolerance)
	jsonFlag(cmd)
	return cmd
}

func (f drillFlags) run(cmd *cobra.Command) error {
	subjects, err := f.subjects()
	if err != nil {
		return exit.Usage(err)
	}
	notice(cmd, "Testing against simulated sites on this machine, for at most "+progress.Span(f.maxTime)+".")
	reports, err := simulate.Drill(cmd.Context(), subjects, f.maxTime)
	if errors.Is(err, context.Canceled) {
		return errors.New("the drill was interrupted")
	}
	if err != nil {
		return err
	}
	pages, lost := reports[0].Totals()
	passed := f.maxFailed.Allows(lost, pages)
	verdict := "Passed"
	if !passed {
		verdict = "Failed"
	}
	err = show(cmd, struct {
		Passed  bool                   `json:"passed"`
		Configs []simulate.DrillReport `json:"configs"`
	}{passed, reports}, drillText(reports)+fmt.Sprintf("%s: %s lost %d of %d pages.\n", verdict, reports[0].Config, lost, pages))
	return cmp.Or(err, exitIf(!passed, exit.Failures))
}

// subjects wants one of the configs to name the source. In the other, it has the defaults.
func (f drillFlags) subjects() (subjects []simulate.Subject, err error) {
	files, names := []string{f.config}, []string{}
	if f.compare != "" {
		files = append(files, f.compare)
	}
	for _, file := range files {
		c, err := config.Load(file, config.Overrides{})
		if err != nil {
			return nil, err
		}
		names = append(names, c.Names()...)
		subjects = append(subjects, simulate.Subject{Name: cmp.Or(file, "the default config"), Policy: c.Policy(f.source)})
	}
	slices.Sort(names)
	if f.source != "" && !slices.Contains(names, f.source) {
		return nil, fmt.Errorf("the config names no source %q; it names %.300s", f.source, cmp.Or(strings.Join(slices.Compact(names), ", "), "none"))
	}
	return subjects, nil
}

func drillText(reports []simulate.DrillReport) string {
	rows := [][]string{{"SCENARIO", "CONFIG", "REQUESTS", "TURNED AWAY", "COMPLETED", "LOST", "WAITING", "RECOVERY"}}
	var legend [][]string
	for i, scenario := range reports[0].Scenarios {
		legend = append(legend, []string{scenario.Scenario + ":", scenario.About})
		for _, r := range reports {
			s := r.Scenarios[i]
			rows = append(rows, []string{
				s.Scenario, r.Config, progress.Count(s.Requests), progress.Count(s.TurnedAway),
				progress.Count(s.Completed), progress.Count(s.Lost), progress.Count(s.Waiting), recoveryText(s),
			})
		}
	}
	if len(reports) == 1 {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	text := "\n" + table(legend) + "\n" + table(rows) + "\n"
	for _, r := range reports {
		if len(r.LeftOut) > 0 {
			text += fmt.Sprintf("These settings of %s were not tested: %s.\n", r.Config, strings.Join(r.LeftOut, ", "))
		}
	}
	return text
}

func recoveryText(s simulate.Score) string {
	switch {
	case s.Recovery == simulate.Untroubled:
		return "not needed"
	case s.Recovery == simulate.GaveUp:
		return "never"
	case s.Recovery == simulate.Recovered:
		return fmt.Sprintf("%.1fs", float64(s.RecoverMS)/1000)
	case s.RecoverMS >= 1000:
		return milliseconds(s.RecoverMS) + " or more"
	}
	return "not yet"
}
