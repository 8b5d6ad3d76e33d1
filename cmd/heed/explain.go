package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/client"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/delivery"
	"github.com/heed/heed/internal/exit"
	"github.com/heed/heed/internal/explain"
	"github.com/heed/heed/internal/history"
	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/run"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/status"
	"github.com/heed/heed/internal/store"
	"github.com/heed/heed/pkg/tasks"
)

type explainFlags struct{ source, out, job, config string }

func explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain URL|ID|--source S",
		Short: "Tell what happened to one URL, or diagnose a source",
		Long: `Tells one task's story, attempt by attempt, with its evidence and its trace. With --source, it
tells a source's story, names the pattern in its failures and suggests a setting.
It reads the local run in --out, or a fleet's job, while that runs or afterwards. It sends nothing to any site.`,
		Example: `  heed explain https://shop.example.com/item/7
  heed explain --source shop.example.com --out shop
  heed explain --source shop --server http://localhost:8080 --job nightly --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (len(args) == 1) == (f.source != "") {
				return errors.New("want one URL, one task id, or --source")
			}
			return nil
		},
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.source, "source", "", "the `source` to diagnose")
	cmd.Flags().StringVar(&f.out, "out", "heed-out", "the `folder` of the delivery")
	cmd.Flags().StringVar(&f.config, "config", "", "a YAML `file` whose trace_url makes trace ids into links (default: a fleet's own)")
	serverFlag(cmd)
	parsedFlag(cmd, &f.job, "job", "the `name` of the fleet's job (default: the one that --out delivers, or the fleet's only one)", func(name string) (string, error) {
		return name, journal.ValidName(name)
	})
	jsonFlag(cmd)
	_ = cmd.MarkFlagDirname("out")
	return cmd
}

// An explained is the job that explain reads.
type explained struct {
	store    store.Reader
	job      string
	dir      string // its delivery, if one is at hand
	traceURL string
	// wait says what a source is waiting for, or returns nil.
	wait func(source string) (*status.Wait, error)
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	policy, err := config.Load(f.config, config.Overrides{})
	if err != nil {
		return exit.Usage(err)
	}
	fleet, err := connect(cmd)
	if err != nil {
		return err
	}
	if fleet != nil {
		defer fleet.Close()
	}
	var e explained
	switch held, local := run.JobIn(f.out); {
	case local && f.job == "" && !cmd.Flag("server").Changed:
		e, err = explainLocal(f.out, held)
	case fleet == nil && cmp.Or(f.job, held) == "":
		err = exit.Usagef("%s holds no run: name its folder with --out, or a fleet's job with --server and --job", f.out)
	case fleet == nil:
		err = exit.Usagef("job %s is on a fleet: give --server or set HEED_SERVER", cmp.Or(f.job, held))
	case f.job == "" && (local || held == ""):
		e, err = explainOnlyJob(cmd.Context(), fleet)
	default:
		if e, err = explainFleet(cmd.Context(), fleet, cmp.Or(f.job, held)); !local && e.job == held {
			e.dir = f.out
		}
	}
	if err != nil {
		return err
	}
	if e.traceURL = cmp.Or(policy.TraceURL, e.traceURL); f.source != "" {
		return e.source(cmd, f.source)
	}
	return e.tasks(cmd, args[0])
}

func explainLocal(dir, job string) (explained, error) {
	if err := delivery.CheckFormat(dir); err != nil {
		return explained{}, err
	}
	record, err := store.OpenFolder(filepath.Join(dir, delivery.StoreFolder))
	return explained{store: record, job: job, dir: dir, wait: func(source string) (*status.Wait, error) { return deliveredWait(dir, source) }}, err
}

// deliveredWait is the wait of a source that was shut when a local run last delivered, if that still holds.
func deliveredWait(dir, source string) (*status.Wait, error) {
	summary, err := delivery.ReadSummary(dir)
	if errors.Is(err, fs.ErrNotExist) { // the first run is still going
		return nil, nil
	}
	deferred := summary.BySource[source].Deferred
	if err != nil || deferred == 0 {
		return nil, err
	}
	for r, err := range delivery.ReadResults(dir) {
		if err != nil {
			return nil, err
		}
		if r.Source == source && r.Outcome == tasks.Deferred && r.Code != "pending" && r.Reason != run.Stop(r.Code).Reason() {
			if r.Attempts > 0 && deferred > 1 || !r.NextAt.IsZero() && r.NextAt.Before(time.Now()) {
				continue // the reason may be the task's own, or is over
			}
			return &status.Wait{Source: source, Code: r.Code, Reason: r.Reason, Until: r.NextAt, Tasks: deferred}, nil
		}
	}
	return nil, nil
}

func explainOnlyJob(ctx context.Context, c *client.Client) (explained, error) {
	switch jobs, err := c.Jobs(ctx, "", 2); {
	case err != nil:
		return explained{}, err
	case len(jobs) == 0:
		return explained{}, exit.Usagef("the fleet has no jobs")
	case len(jobs) > 1:
		return explained{}, exit.Usagef("name the fleet's job with --job; `heed jobs` lists them")
	default:
		return explainFleet(ctx, c, jobs[0].Name)
	}
}

func explainFleet(ctx context.Context, c *client.Client, job string) (explained, error) {
	waits, err := c.Waits(ctx, job)
	if err != nil {
		return explained{}, err
	}
	// A store that is full still has the story so far.
	if err := c.Flush(ctx, job); err != nil && !errors.Is(err, scheduler.ErrFull) {
		return explained{}, err
	}
	fleet, err := c.Fleet(ctx)
	return explained{store: c, job: job, traceURL: fleet.TraceURL, wait: func(source string) (*status.Wait, error) {
		for _, w := range waits {
			if w.Source == source {
				return &w, nil
			}
		}
		return nil, nil
	}}, err
}

func (e explained) tasks(cmd *cobra.Command, query string) error {
	stories, err := history.Find(cmd.Context(), e.store, e.job, query)
	if err != nil {
		return err
	}
	if len(stories) == 0 {
		return exit.Usagef("no task has that URL or id: give it as %s has it", delivery.ResultsFile)
	}
	wait, err := e.wait(stories[0].Result.Source)
	if err != nil {
		return err
	}
	for _, s := range stories {
		if s.Link(e.traceURL); wait != nil {
			s.Await(wait.Code, wait.Reason, wait.Until)
		}
	}
	return show(cmd, stories, explain.Tasks(stories, e.dir, time.Now()))
}

func (e explained) source(cmd *cobra.Command, name string) error {
	digest, err := history.Read(cmd.Context(), e.store, e.job, name)
	if err != nil {
		return err
	}
	wait, err := e.wait(name)
	if err != nil {
		return err
	}
	source := digest.Source(name)
	if source == nil && wait == nil {
		return e.noSource(cmd.Context(), name)
	}
	story := explain.NewSource(cmp.Or(source, &history.Source{Name: name}), wait)
	return show(cmd, story, story.Text(time.Now()))
}

func (e explained) noSource(ctx context.Context, name string) error {
	const suggested = 5
	digest, err := history.Read(ctx, e.store, e.job, "")
	if err != nil {
		return err
	}
	var names []string
	for i, s := range digest.Sources() {
		if i < suggested {
			names = append(names, s.Name)
		}
	}
	if len(names) == 0 {
		return exit.Usagef("nothing has been sent to %q, or to any source", name)
	}
	return exit.Usagef("nothing has been sent to %q; the job's sources include %s", name, strings.Join(names, ", "))
}
