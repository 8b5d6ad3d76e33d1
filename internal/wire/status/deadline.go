package status

import (
	"cmp"
	"fmt"
	"time"
)

// AtRisk reports whether a job is forecast to have work left at its deadline.
func (j Job) AtRisk(now time.Time) bool {
	return j.State == Running && j.Deferred > 0 && !j.Deadline.IsZero() && cmp.Or(j.Forecast, j.AtLeast) > j.Deadline.Sub(now)
}

// DeadlineTrouble describes a job that is at risk, and names what holds up the most of its tasks.
func (j Job) DeadlineTrouble(now time.Time) Trouble {
	t := Trouble{Kind: DeadlineAtRisk, Jobs: []string{j.Name}, Queued: j.Deferred, NextProbe: j.NextTry}
	needs := "about " + j.Forecast.Round(time.Second).String()
	if j.Forecast == 0 {
		needs = "at least " + j.AtLeast.Round(time.Second).String()
	}
	t.Reason = fmt.Sprintf("it needs %s more, and its deadline is at %s, in %s",
		needs, j.Deadline.UTC().Format(time.RFC3339), max(j.Deadline.Sub(now), 0).Round(time.Second))
	switch {
	case j.Stalled != nil:
		t.Reason += "; " + j.Stalled.Reason
	case len(j.Waits) > 0:
		t.Source = j.Waits[0].Source
		t.Reason += fmt.Sprintf("; %s is waiting: %s", t.Source, j.Waits[0].Reason)
	}
	return t
}
