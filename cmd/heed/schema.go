package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/config"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of the config, for editors",
		Example: "  heed schema > heed.schema.json",
		Args:    needsNothing,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(config.Schema())
			return err
		},
	}
}
