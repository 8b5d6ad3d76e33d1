package main

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
)

const refreshUsage = "refresh the delivery in this `folder`: an unchanged page costs a 304"

// parsedFlag adds a flag that parse reads into a variable.
func parsedFlag[T any](cmd *cobra.Command, into *T, name, usage string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = parse(text)
		return err
	})
}

func limitFlags(cmd *cobra.Command, o *config.Overrides) {
	parsedFlag(cmd, &o.Rate, "rate", "the `pace` for each source, such as 5/s or 30/m; without --max-rate, also the most that it may reach", config.ParseRate)
	parsedFlag(cmd, &o.MaxRate, "max-rate", "the highest `pace` for each source", config.ParseRate)
	parsedFlag(cmd, &o.Concurrency, "concurrency", "the `number` of requests in flight for each source", parseCount)
	parsedFlag(cmd, &o.MaxBody, "max-body", "the `size` of the largest body, such as 4GiB (default 32MiB)", config.ParseLimit)
}

// exitFlags adds those that decide a delivery's exit code.
func exitFlags(cmd *cobra.Command, allowed *run.Tolerance, strict *bool) {
	parsedFlag(cmd, allowed, "max-failed", "the tasks that may fail with exit code 0, as `N|P%` (default 0)", run.ParseTolerance)
	cmd.Flags().BoolVar(strict, "strict", false, "exit with code 3 if there is any warning")
}

func listFlags(cmd *cobra.Command, l *input.Lists) {
	cmd.Flags().StringVar(&l.Options.URLColumn, "url-column", "", "the `name` of a table's column of URLs, when it has several")
	cmd.Flags().StringVar(&l.Options.Sheet, "sheet", "", "the `name` of the sheet to read in a workbook")
	cmd.Flags().StringVar(&l.Options.Encoding, "encoding", "", "the `name` of a list's character encoding, such as windows-1250, if it is guessed wrongly")
	parsedFlag(cmd, &l.Shard, "shard", "take only the sources that fall to shard `I/N`, counted from 1", input.ParseShard)
}

func jobFlags(cmd *cobra.Command, spec *scheduler.Spec) {
	parsedFlag(cmd, &spec.Name, "job", "the `name` of the fleet's job to create or attach to", parseJobName)
	parsedFlag(cmd, &spec.Deadline, "deadline", "`when` the job gives up: a duration from now, or an RFC 3339 time", parseDeadline)
	parsedFlag(cmd, &spec.Priority, "priority", "at a source that jobs share, the higher `number` goes first (default 0)", parsePriority)
}

func deliveryFlags(cmd *cobra.Command, out *string, bodies *delivery.Bodies, tables *tabular.Formats) {
	cmd.Flags().StringVar(out, "out", "heed-out", "the `folder` of the delivery")
	parsedFlag(cmd, bodies, "bodies", "`how` to deliver bodies: files, named, warc or none (default files)", delivery.ParseBodies)
	parsedFlag(cmd, tables, "records", "the `formats` of the tables beside records.jsonl: csv, parquet, or csv,parquet (default csv)", tabular.ParseFormats)
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.RegisterFlagCompletionFunc("bodies", cobra.FixedCompletions([]string{"files", "named", "warc", "none"}, cobra.ShellCompDirectiveNoFileComp))
}

// folderFlag adds a flag that names a folder, and says what it wants if it is given an empty name, as from
// a variable that is not set.
func folderFlag(cmd *cobra.Command, into *string, name, usage, want string) {
	parsedFlag(cmd, into, name, usage, func(dir string) (string, error) {
		if dir == "" {
			return "", errors.New("want " + want)
		}
		return dir, nil
	})
	_ = cmd.MarkFlagDirname(name)
}

func sinceFlag(cmd *cobra.Command, since *string, usage string) {
	folderFlag(cmd, since, "since", usage, "the folder of an earlier delivery")
}

func acceptFlag(cmd *cobra.Command, accept *bool) {
	cmd.Flags().BoolVar(accept, "accept-changes", false, "report records and fields that were lost all at once as true changes")
}

func parseJobName(name string) (string, error) { return name, journal.ValidName(name) }

func parseDeadline(text string) (time.Time, error) {
	if d, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(d), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	switch {
	case err != nil:
		return t, errors.New("want a duration such as 6h, or a time such as 2030-01-31T06:00:00Z")
	case t.Before(time.Now()):
		return t, errors.New("that time has passed")
	}
	return t, nil
}

func parsePriority(text string) (*int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil, errors.New("want a whole number, such as 1 or -1")
	}
	return &n, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("want a whole number, 1 or more")
	}
	return n, nil
}

// wantArgs refuses a command that has fewer arguments than least or more than most, and says what it wants.
func wantArgs(least, most int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("want " + what)
		}
		return nil
	}
}

var (
	needsNothing = wantArgs(0, 0, "no arguments")
	needsLists   = wantArgs(1, math.MaxInt, "a list: a file, a URL, or - for standard input")
)

func needsJob(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("want the name of one job")
	}
	return journal.ValidName(args[0])
}

// loadRules reads the config that a job brings to a fleet, if it brings one.
func loadRules(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	rules, err := config.LoadJob(path)
	if err != nil {
		return "", exit.Usage(err)
	}
	return rules.Text(), nil
}
