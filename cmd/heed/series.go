package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
)

func seriesFlags(cmd *cobra.Command, s *run.Series) {
	parsedFlag(cmd, &s.Dir, "series", "make each run a new delivery in this `folder`, and report what has changed since the one before", func(dir string) (string, error) {
		if dir == "" { // as from a variable that is not set
			return "", errors.New("want a folder for the series")
		}
		return dir, nil
	})
	parsedFlag(cmd, &s.Keep, "keep", "with --series, the `number` of deliveries to keep (default all)", parseCount)
	parsedFlag(cmd, &s.ResumeWithin, "resume-within", "with --series, resume an unfinished run that began within this `duration` (default 12h)", config.ParseDuration)
	_ = cmd.MarkFlagDirname("series")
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
