package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jobs",
		Short:   "List a fleet's jobs",
		Example: "  heed jobs --server http://localhost:8080",
		Args:    needsNothing,
	}
	return fleetVerb(cmd, func(c *client.Client, _ []string) error {
		jobs, err := all(cmd.Context(), c.Jobs, func(j status.Job) string { return j.Name })
		if err != nil {
			return err
		}
		rows := [][]string{{"JOB", "STATE", "DISCOVERED", "COMPLETED", "FAILED", "EXCLUDED", "DEFERRED", "CREATED"}}
		for _, j := range jobs {
			created := "-" // as for a job whose record is lost
			if !j.Created.IsZero() {
				created = progress.Clock(j.Created, time.Now())
			}
			rows = append(rows, []string{
				j.Name, string(j.State), progress.Count(j.Discovered), progress.Count(j.Completed), progress.Count(j.Failed),
				progress.Count(j.Excluded), progress.Count(j.Deferred), created,
			})
		}
		return show(cmd, jobs, table(rows))
	})
}
