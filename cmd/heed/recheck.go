package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/recheck"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/ui/progress"
)

type recheckFlags struct {
	recheck.Options
	config    string
	maxFailed run.Tolerance
	strict    bool
}

func recheckCommand() *cobra.Command {
	var f recheckFlags
	cmd := &cobra.Command{
		Use:   "recheck --config FILE",
		Short: "Apply new expect or extract rules to pages already fetched",
		Long: `Applies new expect or extract rules to the pages stored in --out, and writes the results again,
without fetching. Pages that a wrong rule failed can now pass, and a stricter rule can fail others.
A later run keeps the new outcomes. For a fleet's job it needs --server, and changes only the folder.

Exit codes are those of run; a dry run exits 0.`,
		Example: "  heed recheck --config heed.yaml\n  heed recheck --config stricter.yaml --out shop --dry-run",
		Args:    needsNothing,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", "", "the YAML `file` with the new rules, which replace the old ones whole")
	deliveryFlags(cmd, &f.Out, &f.Bodies, &f.Tables)
	cmd.Flags().Lookup("records").Usage = "the `formats` of the tables beside records.jsonl: csv, parquet, or csv,parquet (default: those that --out has)"
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "say what would change, and change nothing")
	exitFlags(cmd, &f.maxFailed, &f.strict)
	serverFlag(cmd)
	jsonFlag(cmd)
	return cmd
}

func (f recheckFlags) run(cmd *cobra.Command) (err error) {
	if f.config == "" {
		return exit.Usagef("recheck needs --config, with the rules to judge by")
	}
	f.Config, err = config.Load(f.config, config.Overrides{})
	if err != nil {
		return exit.Usage(err)
	}
	if !cmd.Flags().Changed("records") { // or fixing a selector would delete the Parquet files
		f.Tables = tabular.FormatsOf(delivery.TablesIn(f.Out))
	}
	fleet, err := connect(cmd)
	if err != nil {
		return err
	}
	if fleet != nil {
		defer fleet.Close()
		f.Fleet = fleet
	}
	report, err := recheck.Run(cmd.Context(), f.Options)
	if err == nil {
		err = show(cmd, report, f.text(report))
	}
	if err != nil || f.DryRun {
		return err
	}
	return run.Result{Summary: *report.Summary}.Code(f.maxFailed, f.strict)
}

func (f recheckFlags) text(r recheck.Report) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Checked %s: %s now pass, %s now fail, %s still fail, and the extracted records changed on %s.\n", progress.Plural(r.Judged, "page"),
		progress.Count(r.Rescued), progress.Count(r.Failed), progress.Count(r.StillFailing), progress.Count(r.Extracted))
	if r.NotWhole > 0 {
		fmt.Fprintf(&b, "Skipped %s whose stored copy is missing or is not exactly what was served. `heed run --retry-failed` fetches those that failed.\n",
			progress.Plural(r.NotWhole, "page"))
	}
	if r.Found > 0 {
		fmt.Fprintf(&b, "The pages that now pass lead to %s.\n", progress.Plural(r.Found, "new task"))
	}
	if f.DryRun {
		if r.Example != nil {
			fmt.Fprintf(&b, "One that fails is %.200s: %.300s\n", r.Example.URL, progress.Line(r.Example.Reason))
		}
		return b.String() + "This was a dry run: nothing has changed.\n"
	}
	b.WriteString(progress.Reconciliation(*r.Summary, f.Out))
	switch {
	case r.OnFleet:
		fmt.Fprintf(&b, "Only this folder has changed: the fleet keeps job %s as it was, and the next run or export brings that back.\n"+
			"To have the fleet fetch the failed pages by the new rules, run the job with --config and --retry-failed.\n", r.Job)
	case r.Summary.Deferred > 0:
		fmt.Fprintf(&b, "Run the list again with --config %s to fetch what is deferred.\n", f.config)
	}
	return b.String()
}
