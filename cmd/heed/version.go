package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/base/version"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print heed's version",
		Example: "  heed version --json",
		Args:    needsNothing,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return show(cmd, v, fmt.Sprintf("heed %s (%s, %s)\n", v.Version, v.Go, v.Platform))
		},
	}
	jsonFlag(cmd)
	return cmd
}
