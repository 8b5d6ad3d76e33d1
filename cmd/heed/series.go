package main

import (
	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
)

func seriesFlags(cmd *cobra.Command, s *run.Series) {
	folderFlag(cmd, &s.Dir, "series", "make each run a new delivery in this `folder`, and report what has changed since the one before", "a folder for the series")
	parsedFlag(cmd, &s.Keep, "keep", "with --series, the `number` of deliveries to keep (default all)", parseCount)
	parsedFlag(cmd, &s.ResumeWithin, "resume-within", "with --series, resume an unfinished run that began within this `duration` (default 12h)", config.ParseDuration)
}

// checkSeriesFlags refuses a flag that would be ignored.
func checkSeriesFlags(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"out", "since", "job"} {
		if given("series") && given(name) {
			return exit.Usagef("--%s does not go with --series, which chooses it for each run", name)
		}
	}
	for _, name := range []string{"keep", "resume-within"} {
		if given(name) && !given("series") {
			return exit.Usagef("--%s needs --series", name)
		}
	}
	return nil
}
