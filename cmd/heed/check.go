package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/check"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/ui/progress"
)

type checkFlags struct {
	config    string
	overrides config.Overrides
	lists     input.Lists
}

func checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [FILE|URL|- ...]",
		Short: "Check a config and a list, and forecast the time that they take",
		Long: `Checks a config and a list, and forecasts how long each source takes under its limits and what
earlier runs learned of it. It sends nothing.

Exit codes: 0 all is well; 2 a bad config, list or line, or a variable that is not set.`,
		Example: "  heed check urls.txt\n  heed check products.csv --config heed.yaml --max-rate 5/s\n  heed check --config heed.yaml",
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.config, "config", "", "the YAML `file` to check, and to forecast under")
	limitFlags(cmd, &f.overrides)
	listFlags(cmd, &f.lists)
	jsonFlag(cmd)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && f.config == "" {
		return exit.Usagef("there is nothing to check: give a list, --config, or both")
	}
	o, err := localOptions(f.config, f.overrides)
	if err != nil {
		return err
	}
	notes, err := local.Notes(cmd.Context(), o.StateDir)
	if err != nil {
		return err
	}
	f.lists.Args, f.lists.Stdin, f.lists.Options.Notice = args, cmd.InOrStdin(), progress.New(cmd.ErrOrStderr()).Notice
	report, err := check.Run(cmd.Context(), check.Options{Config: o.Config, Lists: f.lists, Notes: notes, LookupEnv: os.LookupEnv, Now: time.Now()})
	if err != nil {
		return err
	}
	return cmp.Or(show(cmd, report, kindsText(report.Kinds)+forecastText(report)+problemText(report)), exitIf(!report.OK, exit.BadUsage))
}

func kindsText(kinds []check.Kind) string {
	if len(kinds) == 0 {
		return ""
	}
	rows := [][]string{{"KIND", "URL"}}
	for _, k := range kinds {
		name := cmp.Or(k.Name, "(none)")
		for _, url := range k.URLs {
			rows = append(rows, []string{name, url})
		}
		if more := k.Tasks - len(k.URLs); more > 0 {
			rows = append(rows, []string{name, "and " + progress.Count(more) + " more"})
		}
	}
	return table(rows) + "\n"
}

func forecastText(r check.Report) string {
	if r.Tasks == 0 {
		return ""
	}
	rows := [][]string{{"SOURCE", "TASKS", "PACE", "TIME", "OTHER LIMITS"}}
	for _, f := range r.Slowest {
		rows = append(rows, []string{
			f.Source, progress.Count(f.Tasks), between(progress.Pace(f.Pace), progress.Pace(f.Ceiling)), timeText(f.Time), strings.Join(f.Limits, "; "),
		})
	}
	text := table(rows)
	if more := r.Sources - len(r.Slowest); more > 0 {
		text += fmt.Sprintf("and %s more, none of them slower\n", progress.Count(more))
	}
	text += fmt.Sprintf("\n%s at %s: %s, if every answer is prompt and good.\n", progress.Plural(r.Tasks, "task"), progress.Plural(r.Sources, "source"), timeText(r.Time))
	if r.Growing {
		text += "The pages that follow or paginate find will add to that.\n"
	}
	if r.Duplicates > 0 {
		text += progress.Plural(r.Duplicates, "row") + " repeated an earlier one.\n"
	}
	if len(r.Unused) > 0 {
		text += "No URL belongs to these sources of the config: " + strings.Join(r.Unused, ", ") + ".\n"
	}
	return text
}

func timeText(t check.Time) string {
	text := between(milliseconds(t.FastestMS), milliseconds(t.SlowestMS))
	if t.Suspended {
		text += " once resumed"
	}
	return text
}

func between(least, most string) string {
	if least == most {
		return least
	}
	return least + " to " + most
}

func problemText(r check.Report) string {
	if r.OK && len(r.Warnings) == 0 {
		return "No problem was found.\n"
	}
	var b strings.Builder
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "Warning: %s.\n", progress.Line(warning))
	}
	if len(r.UnsetVariables) > 0 {
		fmt.Fprintf(&b, "The config reads variables that are not set: %s.\n", strings.Join(r.UnsetVariables, ", "))
	}
	if r.BadLines > 0 {
		fmt.Fprintf(&b, "%s would fail:\n", progress.Plural(r.BadLines, "line"))
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&b, "  %.300s\n", progress.Line(problem))
	}
	if more := r.BadLines - len(r.Problems); more > 0 {
		fmt.Fprintf(&b, "  and %s more\n", progress.Count(more))
	}
	return b.String()
}
