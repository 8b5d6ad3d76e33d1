package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/status"
)

func sourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sources [SOURCE]",
		Short: "Show each source's pace, limits and waits",
		Long: `Shows each source's pace, learned limit, circuit, retry budget, volume and backlog, and what it
is waiting for, and then the groups of sources that share limits. Given one source or group,
it also shows the latest changes and their reasons.
With no --server, it shows what local runs have learned, under the limits that they last had.`,
		Example: "  heed sources\n  heed sources shop.example.com --server http://localhost:8080",
		Args:    cobra.MaximumNArgs(1),
	}
	onlyGroups := cmd.Flags().Bool("groups", false, "show only the groups of sources")
	return sourceVerb(cmd, func(c controls, args []string) error {
		if len(args) == 1 {
			source, err := c.Source(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			warnOfGuesses(cmd, c, source)
			return show(cmd, source, sourceTable([]status.Source{source}, time.Now())+changeTable(source, time.Now()))
		}
		groups, err := c.Groups(cmd.Context())
		if err != nil {
			return err
		}
		if *onlyGroups {
			return show(cmd, groupList{append([]status.Group{}, groups...)}, cmp.Or(groupTable(groups, time.Now()), "No sources share limits.\n"))
		}
		sources, err := all(cmd.Context(), c.Sources, func(s status.Source) string { return s.Name })
		if err != nil {
			return err
		}
		warnOfGuesses(cmd, c, sources...)
		text := sourceTable(sources, time.Now())
		if len(groups) > 0 {
			text += "\n" + groupTable(groups, time.Now())
		}
		return show(cmd, sources, text)
	})
}

type groupList struct {
	Groups []status.Group `json:"groups"`
}

func groupTable(groups []status.Group, now time.Time) string {
	if len(groups) == 0 {
		return ""
	}
	rows := [][]string{{"GROUP", "KIND", "SOURCES", "PACE", "MAX RATE", "LEARNED LIMIT", "IN FLIGHT", "BACKLOG"}}
	var waits strings.Builder
	for _, g := range groups {
		l := g.Limits
		rows = append(rows, []string{
			g.Name, g.Kind(), progress.Count(len(g.Members)), progress.Limit(l.Pace), progress.Limit(l.Ceiling), progress.Limit(l.LearnedLimit),
			progress.Count(l.InFlight), progress.Count(l.Backlog),
		})
		if l.Wait != nil {
			waits.WriteString(progress.Wait(*l.Wait, now) + "\n")
		}
	}
	return table(rows) + waits.String()
}

// warnOfGuesses keeps the default limits from passing for a run's.
func warnOfGuesses(cmd *cobra.Command, c controls, sources ...status.Source) {
	state, ok := c.(*local.State)
	if !ok {
		return
	}
	var guessed []string
	for _, s := range sources {
		if state.Guessed(s.Name) && !config.IsGroup(s.Name) {
			guessed = append(guessed, s.Name)
		}
	}
	if len(guessed) == 0 {
		return
	}
	names := guessed[0]
	if len(guessed) > 1 {
		names += " and " + progress.Plural(len(guessed)-1, "other source")
	}
	notice(cmd, "No run has recorded the limits of "+names+", so the defaults are shown. Give --config to see a config's.")
}

func sourceTable(sources []status.Source, now time.Time) string {
	if len(sources) == 0 {
		return "No source is in use, and nothing has been learned of any.\n"
	}
	rows := [][]string{{"SOURCE", "PACE", "MAX RATE", "LEARNED LIMIT", "CIRCUIT", "RETRY BUDGET", "VOLUME", "IN FLIGHT", "BACKLOG"}}
	var waits strings.Builder
	for _, s := range sources {
		volume := progress.Count(s.VolumeUsed)
		if s.VolumeLimit > 0 {
			volume += " of " + progress.Count(s.VolumeLimit) + "/" + progress.Span(s.VolumeWindow)
		}
		if s.VolumeLearned {
			volume += " (learned)"
		}
		rows = append(rows, []string{
			s.Name, progress.Pace(s.Pace), progress.Pace(s.Ceiling), progress.Limit(s.LearnedLimit), s.Circuit, progress.Pace(s.RetryBudget),
			volume, fmt.Sprintf("%d of %d", s.InFlight, s.Concurrency), progress.Count(s.Waiting()),
		})
		if s.Wait != nil {
			w := *s.Wait
			w.Source = s.Name
			waits.WriteString(progress.Wait(w, now) + "\n")
		}
	}
	return table(rows) + waits.String()
}

func changeTable(s status.Source, now time.Time) string {
	if len(s.Changes) == 0 {
		return ""
	}
	rows := [][]string{{"AT", "CHANGE", "REASON"}}
	for _, c := range s.Changes {
		rows = append(rows, []string{progress.Clock(c.At, now), c.Kind, c.Reason})
	}
	return "\n" + table(rows)
}
