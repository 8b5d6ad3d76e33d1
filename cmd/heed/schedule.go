package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/schedules"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

func scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule add|list|run|remove",
		Short: "Run a list on a fleet by the clock, and report what changes",
		Long: `A schedule starts a job at each tick of its cron line, and compares its records with those of the jobs
before. heed export NAME downloads its latest job, with the changes.`,
		Example: `  heed schedule add prices urls.txt --cron "0 3 * * *" --tz Europe/Berlin --config rules.yaml --keep 30
  heed schedule list
  heed schedule run prices --accept-changes
  heed export prices --out prices`,
		RunE: func(*cobra.Command, []string) error { return exit.Usagef("schedule wants add, list, run or remove") },
	}
	for _, verb := range []*cobra.Command{addScheduleCommand(), listSchedulesCommand(), runScheduleCommand(), removeScheduleCommand()} {
		addVerb(cmd, verb)
	}
	return cmd
}

func addScheduleCommand() *cobra.Command {
	var (
		asked api.NewSchedule
		lists input.Lists
	)
	cmd := &cobra.Command{
		Use:     "add NAME FILE|URL|- ...",
		Short:   "Add a schedule, or replace the list and settings of one",
		Example: `  heed schedule add prices urls.txt --cron "0 3 * * *" --tz Europe/Berlin --config rules.yaml --keep 30`,
		Args:    wantArgs(2, math.MaxInt, "a name for the schedule, and then a list: a file, a URL, or - for standard input"),
	}
	cmd.Flags().StringVar(&asked.Cron, "cron", "", "when to run, as a cron `line` such as \"0 3 * * *\"")
	cmd.Flags().StringVar(&asked.TZ, "tz", "", "the time `zone` of the cron line, such as Europe/Berlin (default UTC)")
	rules := cmd.Flags().String("config", "", "a YAML `file` with the jobs' rules for content and links")
	parsedFlag(cmd, &asked.Keep, "keep", "the `number` of its jobs to keep (default all)", parseCount)
	listFlags(cmd, &lists)
	return withFleet(cmd, func(c *client.Client, args []string) (err error) {
		if asked.Cron == "" {
			return exit.Usagef(`a schedule needs --cron, such as --cron "0 3 * * *" for 03:00 every night`)
		}
		asked.Name, asked.Shard = args[0], lists.Shard.String()
		asked.Rules, err = loadRules(*rules)
		if err := cmp.Or(err, exit.Usage(schedules.Check(asked.ScheduleSpec))); err != nil {
			return err
		}
		lists.Args, lists.Stdin, lists.Options.Notice = args[1:], cmd.InOrStdin(), progress.New(cmd.ErrOrStderr()).Notice
		if err := readRows(cmd.Context(), lists, &asked); err != nil {
			return err
		}
		return whenLed(cmd.Context(), func() error {
			s, err := c.AddSchedule(cmd.Context(), asked)
			if err != nil {
				return err
			}
			return show(cmd, s, fmt.Sprintf("The schedule %s has %s, and next runs at %s.\n", s.Name, progress.Plural(s.Rows, "row"), s.Next.Local().Format(tickLayout)))
		})
	})
}

const tickLayout = "2006-01-02 15:04:05 MST"

func readRows(ctx context.Context, lists input.Lists, into *api.NewSchedule) error {
	feed, err := input.OpenFeed(ctx, lists)
	if err != nil {
		return err
	}
	defer feed.Close()
	for batch, err := range feed.Batches(ctx) {
		if err != nil {
			return err
		}
		for _, part := range batch.Parts {
			for _, row := range part {
				into.Rows = append(into.Rows, row.Encode())
			}
		}
	}
	return nil
}

func listSchedulesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a fleet's schedules", Example: "  heed schedule list", Args: needsNothing}
	return fleetVerb(cmd, func(c *client.Client, _ []string) error {
		listed, err := all(cmd.Context(), c.Schedules, func(s status.Schedule) string { return s.Name })
		if err != nil {
			return err
		}
		rows, notes := [][]string{{"SCHEDULE", "CRON", "ZONE", "NEXT", "LATEST JOB", "RECORDS"}}, ""
		for _, s := range listed {
			rows = append(rows, []string{
				s.Name, s.Cron, cmp.Or(s.TZ, "UTC"), progress.Clock(s.Next, time.Now()), cmp.Or(s.Latest().Name, "none yet"), progress.Outcome(s.Latest()),
			})
			if s.Skipped != nil {
				notes += fmt.Sprintf("%s has skipped %s, the last at %s: %s.\n",
					s.Name, progress.Plural(s.Skipped.Ticks, "tick"), s.Skipped.Last.Local().Format(tickLayout), s.Skipped.Reason)
			}
			if s.Error != "" {
				notes += fmt.Sprintf("%s is held up: %s\n", s.Name, s.Error)
			}
		}
		return show(cmd, listed, table(rows)+notes)
	})
}

func runScheduleCommand() *cobra.Command {
	var accept bool
	cmd := &cobra.Command{Use: "run NAME", Short: "Start a schedule's next job now", Example: "  heed schedule run prices", Args: needsSchedule}
	acceptFlag(cmd, &accept)
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		job, err := c.RunSchedule(cmd.Context(), args[0], accept)
		if err != nil {
			return err
		}
		return showJob(cmd, job)
	})
}

func removeScheduleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Remove a schedule, and keep its jobs", Example: "  heed schedule remove prices", Args: needsSchedule}
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		if err := c.RemoveSchedule(cmd.Context(), args[0]); err != nil {
			return err
		}
		return show(cmd, struct {
			Removed string `json:"removed"`
		}{args[0]}, fmt.Sprintf("The schedule %s is removed. Its jobs stay until they are deleted.\n", args[0]))
	})
}

func needsSchedule(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("want the name of one schedule")
	}
	return nil
}
