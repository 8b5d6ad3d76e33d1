package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/explain"
	"github.com/heed/heed/internal/ui/history"
)

type explainFlags struct{ source, out, job, config string }

func explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain URL|ID|--source S",
		Short: "Show what happened to one URL, or diagnose a source",
		Long: `Shows each attempt at one task, with the failed responses and its trace. With --source, it
shows a source's history, names the pattern in its failures and suggests a setting.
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
	parsedFlag(cmd, &f.job, "job", "the `name` of the fleet's job (default: the one that --out delivers, or the fleet's only one)", parseJobName)
	jsonFlag(cmd)
	_ = cmd.MarkFlagDirname("out")
	return cmd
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
	err = whenLed(cmd.Context(), func() (err error) {
		e, err = f.find(cmd, fleet)
		return err
	})
	if err != nil {
		return err
	}
	e.traceURL = cmp.Or(policy.TraceURL, e.traceURL)
	if f.source != "" {
		return e.source(cmd, f.source)
	}
	return e.tasks(cmd, args[0])
}

func (e explained) tasks(cmd *cobra.Command, query string) error {
	stories, err := history.Find(cmd.Context(), e.store, e.job, query)
	if err != nil {
		return err
	}
	if len(stories) == 0 {
		return e.noTask(cmd.Context())
	}
	wait, err := e.wait(stories[0].Result.Source)
	if err != nil {
		return err
	}
	for _, s := range stories {
		s.Link(e.traceURL)
		if wait != nil {
			s.Await(wait.Code, wait.Reason, wait.Until)
		}
	}
	return show(cmd, stories, explain.Tasks(stories, e.dir, time.Now()))
}

func (e explained) noTask(ctx context.Context) error {
	job, err := journal.LoadListed(ctx, e.store, e.job)
	if err != nil {
		return err
	}
	if job.Receiving {
		return exit.Usagef("no task has that URL or id so far: the job's list has not been read to its end")
	}
	return exit.Usagef("no task has that URL or id: give it as %s has it", delivery.ResultsFile)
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
	for _, s := range digest.Sources() {
		names = append(names, s.Name)
	}
	job := "job " + e.job
	if e.dir != "" {
		job = "the run in " + e.dir
	}
	if len(names) == 0 {
		return exit.Usagef("%s has sent nothing to %q, or to any source", job, name)
	}
	return exit.Usagef("%s has sent nothing to %q; its sources include %s", job, name, strings.Join(names[:min(len(names), suggested)], ", "))
}
