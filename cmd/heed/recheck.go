package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/recheck"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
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
		Short: "Judge a delivery's pages by new rules, without fetching",
		Long: `Judges a delivery's stored bodies and evidence by a new expect or extract, and writes the delivery
again. A fixed rule rescues the pages that a wrong one failed, and a stricter one fails those that no
longer pass. A later run agrees. For a fleet's job it needs --server, and changes only the folder.

Exit codes are those of run; a dry run exits 0.`,
		Example: "  heed recheck --config heed.yaml\n  heed recheck --config stricter.yaml --out shop --dry-run",
		Args:    needsNothing,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", "", "the YAML `file` with the new rules, which replace the old ones whole")
	deliveryFlags(cmd, &f.Out, &f.Bodies)
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "say what would change, and change nothing")
	maxFailedFlag(cmd, &f.maxFailed)
	strictFlag(cmd, &f.strict)
	serverFlag(cmd)
	jsonFlag(cmd)
	return cmd
}

func (f recheckFlags) run(cmd *cobra.Command) (err error) {
	if f.config == "" {
		return exit.Usagef("recheck needs --config, with the rules to judge by")
	}
	if f.Config, err = config.Load(f.config, config.Overrides{}); err != nil {
		return exit.Usage(err)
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
	fmt.Fprintf(&b, "Judged %s: %s rescued, %s newly failed, %s still failing, %s with other records.\n", progress.Plural(r.Judged, "page"),
		progress.Count(r.Rescued), progress.Count(r.Failed), progress.Count(r.StillFailing), progress.Count(r.Extracted))
	if r.NotWhole > 0 {
		fmt.Fprintf(&b, "Left %s unjudged, for lack of a whole copy as served. `heed run --retry-failed` fetches those that failed.\n",
			progress.Plural(r.NotWhole, "page"))
	}
	if r.Found > 0 {
		fmt.Fprintf(&b, "The rescued pages lead to %s.\n", progress.Plural(r.Found, "new task"))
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
