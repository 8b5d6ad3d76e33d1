package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/check"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/dashboard"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/report"
)

type runFlags struct {
	run.Options
	config    string
	listen    string
	overrides config.Overrides
	maxFailed run.Tolerance
	strict    bool
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE|URL|- ...",
		Short: "Fetch a list of URLs into a folder of results",
		Long: `Fetches a list, shows progress, and writes each URL's page, or why it has none, into --out.
A list is text, CSV, TSV, JSON, JSON Lines or .xlsx. The same command with the same --out resumes.

Exit codes: 0 finished; 3 finished, but more failed than --max-failed, nothing completed, or --strict
met a warning; 4 work is deferred, so run it again later; 2 bad usage, config or list; 1 anything else.`,
		Example: `  heed run urls.txt
  heed run https://example.com/a https://example.com/b --rate 30/m
  heed run products.csv --config heed.yaml --out shop --max-time 1h --max-failed 2%
  heed run urls.txt --config heed.yaml --series prices --keep 30
  heed run urls.txt --server http://localhost:8080 --job nightly`,
		Args: needsLists,
		RunE: f.run,
	}
	deliveryFlags(cmd, &f.Out, &f.Bodies, &f.Tables)
	cmd.Flags().StringVar(&f.config, "config", "", "the config, a YAML `file`; with --server, only the job's rules for content and links")
	limitFlags(cmd, &f.overrides)
	parsedFlag(cmd, &f.MaxTime, "max-time", "stop after this `duration`", config.ParseDuration)
	parsedFlag(cmd, &f.Patience, "patience", "with no --max-time, stop when nothing can be tried for this `duration` (default 15m)", config.ParseDuration)
	exitFlags(cmd, &f.maxFailed, &f.strict)
	cmd.Flags().BoolVar(&f.Fresh, "fresh", false, "start over: delete the job and its delivery first")
	cmd.Flags().BoolVar(&f.RetryFailed, "retry-failed", false, "try the failed tasks again")
	cmd.Flags().StringVar(&f.listen, "listen", "", "serve the dashboard at this `address` while the run lasts, such as 127.0.0.1:8080")
	sinceFlag(cmd, &f.Since, refreshUsage)
	seriesFlags(cmd, &f.Series)
	acceptFlag(cmd, &f.AcceptChanges)
	listFlags(cmd, &f.Lists)
	serverFlag(cmd)
	jobFlags(cmd, &f.Spec)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if err := checkSeriesFlags(cmd); err != nil {
		return err
	}
	display := progress.New(cmd.ErrOrStderr())
	f.Watcher, f.Lists.Options.Notice = display, display.Notice
	f.Lists.Args, f.Lists.Stdin = args, cmd.InOrStdin()
	fleet, err := connect(cmd)
	if err != nil {
		return err
	}
	var result run.Result
	if fleet != nil {
		defer fleet.Close()
		result, err = f.remote(cmd, fleet)
	} else {
		result, err = f.local(cmd, display)
	}
	display.Clear()
	if err != nil {
		return err
	}
	f.Out = result.Dir
	text := progress.Reconciliation(result.Summary, f.Out) + "Report: " + filepath.Join(f.Out, report.File) + "\n" +
		ending(result, fleet != nil, time.Now()) + f.recheckHint(result)
	if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
		return err
	}
	return result.Code(f.maxFailed, f.strict)
}

func (f *runFlags) local(cmd *cobra.Command, display *progress.Display) (run.Result, error) {
	if f.Spec.Name != "" {
		return run.Result{}, exit.Usagef("--job needs --server: a local run is known by its --out")
	}
	o, err := localOptions(f.config, f.overrides)
	if err != nil {
		return run.Result{}, err
	}
	if err := requireVariables(o.Config, f.config); err != nil {
		return run.Result{}, err
	}
	o.Log = display.Logger()
	if f.listen != "" {
		if err := listenForDashboard(cmd.Context(), &o, f.listen); err != nil {
			return run.Result{}, err
		}
		defer func() { _ = o.Dashboard.Close() }()
		display.Notice(fmt.Sprintf("The dashboard is at http://%s/", o.Dashboard.Addr()))
	}
	result, err := run.Local(cmd.Context(), o, f.Options)
	if err == nil && usesNoSource(result, o.Config) {
		display.Notice(noSourceNotice(f.config))
	}
	return result, err
}

// usesNoSource reports whether a config declares sources, and a run's URLs fell outside all of them.
func usesNoSource(r run.Result, c *config.Config) bool {
	declared := c.Names()
	used := func(name string) bool { return r.Summary.BySource[name].Discovered > 0 }
	return len(declared) > 0 && r.Summary.Discovered > 0 && !slices.ContainsFunc(declared, used)
}

func noSourceNotice(config string) string {
	return fmt.Sprintf("No URL belongs to a source of %s, so only its defaults applied. Hosts must match exactly, with any www. and port.", config)
}

// requireVariables refuses a config that reads a variable which is not set.
func requireVariables(c *config.Config, file string) error {
	unset, err := check.Variables(c, os.LookupEnv)
	if len(unset) > 0 {
		return exit.Usagef("%s reads ${%s}, which is not set", file, unset[0])
	}
	return err
}

// listenForDashboard comes before the run, so that an address that cannot be used changes nothing.
func listenForDashboard(ctx context.Context, o *local.Options, address string) error {
	o.Tokens = &api.Tokens{}
	_, fullErr := service.WatchSecret(ctx, o.Log, "token", o.Tokens.Set)
	_, readErr := service.WatchSecret(ctx, o.Log, "read-token", o.Tokens.SetRead)
	err := cmp.Or(fullErr, readErr)
	if err != nil {
		return err
	}
	o.Dashboard, err = dashboard.Listen(address, o.Tokens)
	if err != nil {
		return exit.Usagef("--listen: %w", err)
	}
	return nil
}

func (f *runFlags) remote(cmd *cobra.Command, fleet *client.Client) (_ run.Result, err error) {
	if f.overrides != (config.Overrides{}) {
		return run.Result{}, exit.Usagef("--rate, --max-rate, --concurrency and --max-body do not go with --server: a fleet's limits are in its scheduler's --config")
	}
	if f.listen != "" {
		return run.Result{}, exit.Usagef("--listen does not go with --server: a fleet's dashboard is at its scheduler's address")
	}
	f.Spec.Rules, err = loadRules(f.config)
	if err != nil {
		return run.Result{}, err
	}
	return run.Remote(cmd.Context(), fleet, f.Options)
}
