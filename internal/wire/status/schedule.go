package status

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
)

// A ScheduleSpec says when and how a fleet runs a list as a series.
type ScheduleSpec struct {
	Name  string `json:"name"`
	Cron  string `json:"cron"`
	TZ    string `json:"tz,omitzero"`    // UTC, if empty
	Rules string `json:"rules,omitzero"` // of each job, as YAML
	Shard string `json:"shard,omitzero"`
	Keep  int    `json:"keep,omitzero"` // jobs; 0 is all
}

// A Schedule is how one stands.
type Schedule struct {
	ScheduleSpec
	Rows int       `json:"rows"` // in its list
	Next time.Time `json:"next,omitzero"`
	// Jobs are its latest few, oldest first.
	Jobs    []ScheduledJob `json:"jobs,omitempty"`
	Skipped *Skipped       `json:"skipped,omitzero"`
	// Error is why its latest tick, or the comparison of its latest job, is held up.
	Error string `json:"error,omitzero"`
}

// Latest returns the schedule's newest job, which has no name if there is none.
func (s Schedule) Latest() ScheduledJob {
	if len(s.Jobs) == 0 {
		return ScheduledJob{}
	}
	return s.Jobs[len(s.Jobs)-1]
}

// A ScheduledJob is one that a schedule has started.
type ScheduledJob struct {
	Name string    `json:"name"`
	Tick time.Time `json:"tick"` // at which it was due, or asked for
	// These are set once it has ended and been compared.
	Finished      time.Time              `json:"finished,omitzero"`
	RecordChanges *journal.RecordChanges `json:"record_changes,omitzero"`
	Warnings      []journal.Warning      `json:"warnings,omitempty"` // those of its summary
}

// Skipped tells of the ticks that started no job, since the one before was still running.
type Skipped struct {
	Ticks  int       `json:"ticks"` // in all
	Last   time.Time `json:"last"`
	Reason string    `json:"reason"`
}
