// Package status is the one model of what a fleet is doing. The scheduler fills
// it in; the API, the command line and the dashboard only present it.
package status

import (
	"cmp"
	"time"

	"github.com/heed/heed/internal/record/journal"
)

// State says whether a job still has work.
type State string

// The states of a job.
const (
	Running   State = "running"
	Finished  State = "finished"
	Cancelled State = "cancelled"
	Damaged   State = "damaged" // the store has lost part of its record
)

// The codes of a Wait that stalls the whole fleet.
const (
	StoreFull = "store_full"
	StoreDown = "store_down"
	NoWorkers = "no_workers"
	// NoScheduler is set by a client that cannot reach one.
	NoScheduler = "no_scheduler"
)

// A Wait is a reason why tasks are not being tried.
type Wait struct {
	Source string    `json:"source,omitzero"`
	Code   string    `json:"code"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"` // zero when unknown
	Tasks  int       `json:"tasks,omitzero"`
	// Target is set if the tasks were redirected, and it is that source which holds them up.
	Target string `json:"target,omitzero"`
	// Group is set if the wait is that of one of the source's groups, or of the target's.
	Group  string `json:"group,omitzero"`
	Sample Sample `json:"sample,omitzero"` // a failed request that led to the wait
}

// Cause is the source or the group that holds the tasks up, and so the one to act on.
func (w Wait) Cause() string { return cmp.Or(w.Group, w.Target, w.Source) }

// A Job is the progress of one list. Its Deferred count is every task that has
// not ended, in flight or not.
type Job struct {
	Name     string    `json:"name"`
	State    State     `json:"state"`
	Reason   string    `json:"reason,omitzero"`   // why it is Damaged; it names the object
	Schedule string    `json:"schedule,omitzero"` // that started it, if one did
	Priority int       `json:"priority,omitzero"`
	Created  time.Time `json:"created,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Receiving is set while more input may come. The job cannot finish until it is sealed.
	Receiving bool `json:"receiving,omitzero"`
	journal.Counts
	InFlight int `json:"in_flight"`
	// Probes are those of InFlight that were released to a held source.
	Probes   int `json:"probes,omitzero"`
	Attempts int `json:"attempts"`
	// Downloading adds up the bodies over a MiB that are arriving.
	Downloading Downloading `json:"downloading,omitzero"`

	// LastProgress is the last attempt, redirect or ending, or when work was added or resumed.
	LastProgress time.Time `json:"last_progress,omitzero"`
	// NextTry is zero when something can be tried now, or nobody knows when.
	NextTry time.Time `json:"next_try,omitzero"`
	// Forecast is the time left at the present pace, or zero when unknown.
	Forecast time.Duration `json:"-"`
	// AtLeast takes the place of Forecast while some tasks have a wait whose end is not known.
	AtLeast time.Duration `json:"-"`
	// Waits are the few that hold the most tasks.
	Waits []Wait `json:"waits,omitempty"`
	// Warnings say what the job may have missed so far, as its summary does.
	Warnings []journal.Warning `json:"warnings,omitempty"`
	// RecordChanges is set once a job of a series has ended and been compared with the run before it.
	RecordChanges *journal.RecordChanges `json:"record_changes,omitzero"`
	// Stalled is set when the whole fleet can fetch nothing.
	Stalled *Wait `json:"stalled,omitzero"`
}

// Downloading is how far some bodies have come, in bytes.
type Downloading struct {
	Bodies   int   `json:"bodies"`
	Received int64 `json:"received"`
	Total    int64 `json:"total,omitzero"` // 0 unless each body's length is known
}

// Add counts one more body, whose total is negative if it is not known.
func (d *Downloading) Add(received, total int64) {
	if total < 0 || d.Bodies > 0 && d.Total == 0 {
		d.Total = 0
	} else {
		d.Total += total
	}
	d.Bodies++
	d.Received += received
}

// Ended is the number of tasks that have their final outcome.
func (j Job) Ended() int { return j.Completed + j.Failed + j.Excluded }

// A Source is the state of one source's controls. Rates are per second.
type Source struct {
	Name          string           `json:"name"`
	Pace          float64          `json:"pace"`
	Ceiling       float64          `json:"ceiling"`
	LearnedLimit  float64          `json:"learned_limit,omitzero"`
	Concurrency   int              `json:"concurrency"`
	InFlight      int              `json:"in_flight"`
	Backlog       int              `json:"backlog"`
	Retrying      int              `json:"retrying"`
	Circuit       string           `json:"circuit"`
	RetryBudget   float64          `json:"retry_budget"`
	VolumeUsed    int              `json:"volume_used"`
	VolumeLimit   int              `json:"volume_limit,omitzero"`
	VolumeWindow  time.Duration    `json:"-"`
	VolumeLearned bool             `json:"volume_learned,omitzero"`
	Groups        []string         `json:"groups,omitempty"` // that it is in
	Jobs          []string         `json:"jobs,omitempty"`   // that have work for it
	Wait          *Wait            `json:"wait,omitzero"`
	Changes       []journal.Change `json:"changes,omitempty"`
}

// Waiting counts the tasks that wait for their turn or for a retry.
func (s Source) Waiting() int { return s.Backlog + s.Retrying }

// Paused reports whether an operator has paused this very source, and not its group or one that it redirects to.
func (s Source) Paused() bool {
	return s.Wait != nil && s.Wait.Code == PausedByOperator && s.Wait.Cause() == s.Name
}

// A Group is sources that pass one set of limits together.
type Group struct {
	Name    string   `json:"name"`
	Learned bool     `json:"learned"` // from throttles, and not declared in the config
	Members []string `json:"members,omitempty"`
	Limits  Source   `json:"limits"`
}

// Kind is "learned" or "declared".
func (g Group) Kind() string {
	if g.Learned {
		return "learned"
	}
	return "declared"
}

// A Worker is one worker process, as its last heartbeat described it.
type Worker struct {
	Name     string `json:"name"`
	Slots    int    `json:"slots"`
	Tabs     int    `json:"tabs,omitzero"`
	Busy     int    `json:"busy"`
	Draining bool   `json:"draining,omitzero"`
	Wait     *Wait  `json:"wait,omitzero"`
}

// A Fleet is the workers, and how many of their slots could be used now.
type Fleet struct {
	Workers     []Worker `json:"workers,omitempty"`
	SlotsWanted int      `json:"slots_wanted"`
	TabsWanted  int      `json:"tabs_wanted,omitzero"`
	// ConfigError is why the latest config was refused; the one before it is in force.
	ConfigError string `json:"config_error,omitzero"`
	// TraceURL is the config's trace_url.
	TraceURL string `json:"trace_url,omitzero"`
}
