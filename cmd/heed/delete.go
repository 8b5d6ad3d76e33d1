package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete JOB",
		Short:   "Remove a job and its bodies from the fleet's store",
		Long:    "Removes a job that has finished or been cancelled, with its results and its bodies. That cannot be undone.",
		Example: "  heed delete nightly",
		Args:    needsJob,
	}
	return fleetVerb(cmd, func(c *client.Client, args []string) error {
		if err := c.Delete(cmd.Context(), args[0]); err != nil {
			return err
		}
		return show(cmd, struct {
			Deleted string `json:"deleted"`
		}{args[0]}, "Job "+args[0]+" is deleted.\n")
	})
}
