package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status JOB",
		Short:   "Show a job's progress, and what it is waiting for",
		Example: "  heed status nightly\n  heed status nightly --json | jq .deferred",
		Args:    needsJob,
	}
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		name, err := jobNamed(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		return showStatus(cmd, c, name)
	})
}

func showStatus(cmd *cobra.Command, c *client.Client, name string) error {
	job, err := c.Job(cmd.Context(), name)
	if err != nil {
		return err
	}
	return showJob(cmd, job)
}

func showJob(cmd *cobra.Command, j status.Job) error {
	now := time.Now()
	head := fmt.Sprintf("Job %s is %s", j.Name, j.State)
	if j.State == status.Damaged {
		return show(cmd, j, fmt.Sprintf("%s: %s.\n%s\n", head, j.Reason, status.Advice(status.JobDamaged)))
	}
	if j.Priority != 0 {
		head += fmt.Sprintf(" (priority %d)", j.Priority)
	}
	if j.State != status.Running {
		head += ", since " + progress.Clock(j.Finished, now)
	} else if left := progress.TimeLeft(j); left != "" {
		head += ", with " + left
	}
	lines := []string{head + ".", progress.Sum(j.Counts), fmt.Sprintf("%s, %s in flight", progress.Plural(j.Attempts, "attempt"), progress.Count(j.InFlight))}
	if j.Schedule != "" {
		lines = append(lines, "The schedule "+j.Schedule+" started it.")
	}
	if c := j.RecordChanges; c != nil {
		lines = append(lines, "Records: "+progress.RecordChanges(*c))
	}
	if j.State == status.Running && j.Receiving {
		lines = append(lines, receivingLine(j))
	}
	if j.State == status.Running && !j.Deadline.IsZero() {
		lines = append(lines, "Its deadline is "+progress.Clock(j.Deadline, now)+".")
	}
	lines = slices.Concat(lines, waitLines(j, now), progress.Warnings(j.Warnings))
	return show(cmd, j, strings.Join(lines, "\n")+"\n")
}

func receivingLine(j status.Job) string {
	if j.Deferred > 0 {
		return "It is still receiving its list."
	}
	return "It is running only because it is still receiving: the end of its list has not arrived. If the submission was cut short, repeat it or cancel the job."
}

func waitLines(j status.Job, now time.Time) (lines []string) {
	if j.Stalled != nil {
		lines = append(lines, "  "+progress.Wait(*j.Stalled, now))
	}
	for _, w := range j.Waits {
		lines = append(lines, "  "+progress.Wait(w, now))
		if w.Sample.URL != "" {
			lines = append(lines, progress.Line(fmt.Sprintf("    such as %.200s", w.Sample.URL)))
		}
		if advice := status.Advice(w.Code); advice != "" {
			lines = append(lines, "    "+advice)
		}
	}
	return lines
}
