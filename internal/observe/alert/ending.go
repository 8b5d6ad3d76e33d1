package alert

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

// The kinds of alert that tell of a job's end. They are no incidents, so nothing recovers from them.
const (
	JobFinished  = "job_finished"
	CoverageFell = changes.CodeCoverageFell
)

// An Ending is how a job ended, or how it stood when its run stopped.
type Ending struct {
	Job      string       `json:"job"`
	Schedule string       `json:"schedule,omitzero"`
	Delivery string       `json:"delivery,omitzero"` // the folder of a local run
	State    status.State `json:"state"`
	journal.Counts
	Records       int               `json:"records"`
	Warnings      []journal.Warning `json:"warnings"`
	RecordChanges *changes.Counts   `json:"record_changes,omitzero"`
}

// Alerts returns those that a config's webhook is to get for a job that began and ended at these times.
// They have the same ids each time that they are made.
func (e Ending) Alerts(c *config.Config, began, ended time.Time) (alerts []Alert) {
	warnings := make([]journal.Warning, len(e.Warnings))
	var fell []string
	for i, w := range e.Warnings {
		w.URL = weburl.Scrub(w.URL)
		warnings[i] = w
		if w.Code == CoverageFell {
			fell = append(fell, fmt.Sprintf("%s (%d records, such as %s)", w.Reason, w.Count, w.URL))
		}
	}
	e.Warnings = warnings
	add := func(kind, headline, reason string) {
		id := sha256.Sum256(fmt.Append(nil, kind, e.Job, e.Delivery, began.UnixMicro(), ended.UnixMicro()))
		alerts = append(alerts, Alert{
			Kind: kind, Incident: fmt.Sprintf("%x", id[:8]), Reason: reason, Jobs: []string{e.Job}, Queued: e.Deferred,
			FirstSeen: began.UTC(), LastSeen: ended.UTC(), Ending: &e,
			Text: plain(fmt.Sprintf("heed: %s %s: %s.", e.subject(), headline, reason)),
		})
	}
	if c.Webhook != "" && len(fell) > 0 {
		add(CoverageFell, "has lost coverage", strings.Join(fell, "; "))
	}
	switch {
	case !c.OnFinish:
	case e.State == status.Finished:
		add(JobFinished, "has finished", e.words())
	case e.State == status.Cancelled:
		add(JobFinished, "was cancelled", e.words())
	}
	return alerts
}

func (e Ending) subject() string {
	if e.Delivery != "" {
		return "the run in " + e.Delivery
	}
	return "job " + e.Job
}

func (e Ending) words() string {
	text := fmt.Sprintf("%d of %d tasks completed, %d failed, %d excluded", e.Completed, e.Discovered, e.Failed, e.Excluded)
	if c := e.RecordChanges; c != nil {
		text += fmt.Sprintf(". Records: %d new, %d changed, %d gone, %d unchanged, %d unverified", c.New, c.Changed, c.Gone, c.Unchanged, c.Unverified)
	}
	for _, w := range e.Warnings {
		text += fmt.Sprintf(". Warning %s: %s", w.Code, w.Reason)
	}
	return text
}
