package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

// ending says how a run ended, and what can be done next.
func ending(r run.Result, onFleet bool, now time.Time) string {
	switch {
	case !r.AlreadyFinished.IsZero():
		return fmt.Sprintf("Nothing was left to do: this job ended at %s. --fresh starts over, and --retry-failed tries the failed tasks again.\n"+
			"To fetch it anew each time and see what has changed, use --series FOLDER in place of --out.\n",
			progress.Clock(r.AlreadyFinished, now))
	case r.Job.State == status.Cancelled:
		return fmt.Sprintf("Job %s was cancelled.\n", r.Job.Name)
	case r.Stopped == "" && onFleet:
		return fmt.Sprintf("Job %s finished in %s.\n", r.Job.Name, progress.Span(r.Took))
	case r.Stopped == "":
		return fmt.Sprintf("Finished in %s.\n", progress.Span(r.Took))
	}
	lines := []string{fmt.Sprintf("Stopped after %s: %s.", progress.Span(r.Took), r.Stopped.Reason())}
	lines = append(lines, waitLines(r.Job, now)...)
	if r.Unread {
		lines = append(lines, "The list was not read to its end, so the delivery lacks the rest of it.")
	}
	if onFleet {
		lines = append(lines, fmt.Sprintf("Job %s goes on without this run.", r.Job.Name))
	}
	switch next := r.Job.NextTry; {
	case r.Stopped == run.StoreFull:
		lines = append(lines, "Make room, and run the same command again.")
	case r.Stopped == run.LoginFailed:
		lines = append(lines, "Fix the credential under auth in the config, or the variables that it names, and run the same command again.")
	case r.Stopped == run.OutOfTime && r.Unread:
		lines = append(lines, "Each run reads the list from its start, so run the command again with a longer --max-time.")
	case next.Sub(now) > time.Second:
		lines = append(lines, fmt.Sprintf("Work can go on at %s, in %s: run the same command again.", progress.Clock(next, now), progress.Span(next.Sub(now))))
	default:
		lines = append(lines, "Run the same command again to go on.")
	}
	return strings.Join(lines, "\n") + "\n"
}

// recheckHint names recheck where running again cannot help: a run applies its rules only to the
// pages that it fetches.
func (f *runFlags) recheckHint(r run.Result) string {
	command := view.Command("recheck", "--config", f.config, "--out", f.Out)
	broken := func(w status.Wait) bool { return w.Code == journal.ChangeContract }
	switch {
	case f.config == "":
		return ""
	case r.Stopped != "" && slices.ContainsFunc(r.Job.Waits, broken):
		return "If the rule is wrong, fix it first. This then checks the failed pages again, without fetching: " + command + "\n"
	case !r.AlreadyFinished.IsZero():
		return "If expect or extract has changed, this applies it to the stored pages: " + command + "\n"
	}
	return ""
}
