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
			count := progress.Count
			if j.State == status.Damaged && j.Discovered == 0 {
				count = func(int) string { return "-" } // they could not be read
			}
			rows = append(rows, []string{
				j.Name, string(j.State), count(j.Discovered), count(j.Completed), count(j.Failed), count(j.Excluded), count(j.Deferred), created,
			})
		}
		return show(cmd, jobs, table(rows))
	})
}
