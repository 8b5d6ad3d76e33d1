package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/scheduler"
)

var sourceCommands = map[string]struct {
	command scheduler.Command
	done    string
}{
	"pause":  {scheduler.Pause, "%s is paused until it is resumed.\n"},
	"resume": {scheduler.Resume, "%s is resumed. A wait that its server asked for still holds.\n"},
	"forget": {scheduler.Forget, "What was learned of %s is forgotten.\n"},
}

func sourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "source pause|resume|forget SOURCE",
		Short: "Pause or resume a source, or forget what was learned of it",
		Long: `pause stops all requests to a source, until resume. forget drops the limits that were learned.
With no --server, the change is made in the state folder, for the local runs that start after it.`,
		Example:   "  heed source pause shop.example.com --server http://localhost:8080\n  heed source forget shop.example.com",
		ValidArgs: slices.Sorted(maps.Keys(sourceCommands)),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 || !slices.Contains(cmd.ValidArgs, args[0]) || args[1] == "" {
				return errors.New("want pause, resume or forget, and then the name of a source")
			}
			return nil
		},
	}
	return sourceVerb(cmd, func(c controls, args []string) error {
		chosen, source := sourceCommands[args[0]], args[1]
		if chosen.command == scheduler.Pause {
			// Asked first, since a pause makes the source known. Command reports any other error.
			if _, err := c.Source(cmd.Context(), source); errors.Is(err, scheduler.ErrNoSource) {
				notice(cmd, fmt.Sprintf("Warning: %s is not in the config, and nothing is known of it. Check the name against `heed sources`.", source))
			}
		}
		if err := c.Command(cmd.Context(), source, chosen.command); err != nil {
			return err
		}
		if now, err := c.Source(cmd.Context(), source); err == nil && chosen.command == scheduler.Resume && now.Wait != nil && now.Wait.Group != "" {
			notice(cmd, fmt.Sprintf("Warning: nothing is sent to %s yet, since %s.", source, now.Wait.Reason))
		}
		if _, offline := c.(*local.State); offline {
			notice(cmd, "No fleet is named, so this applies only to the local runs that start from now on. For a fleet, give --server.")
		}
		return show(cmd, struct {
			Source  string `json:"source"`
			Command string `json:"command"`
		}{source, args[0]}, fmt.Sprintf(chosen.done, source))
	})
}
