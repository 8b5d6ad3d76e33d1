package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A Trouble is an incident that is going on. Kind, Source and Route together name it.
type Trouble struct {
	Kind      string    `json:"kind"` // one of an alert's kinds
	Source    string    `json:"source"`
	Route     string    `json:"route,omitzero"`
	Reason    string    `json:"reason"`
	Jobs      []string  `json:"jobs,omitempty"`
	Queued    int       `json:"queued"`
	Since     time.Time `json:"since,omitzero"` // zero if it began in an earlier term
	NextProbe time.Time `json:"next_probe,omitzero"`
	Sample    Sample    `json:"sample,omitzero"` // the latest; zero if there has been none in this term
}

// OfJob reports whether a kind of incident is a job's. The others are a source's or a route's.
func OfJob(kind string) bool { return kind == DeadlineAtRisk || kind == JobDamaged }

// A Sample is one failed request that stands for many.
type Sample struct {
	At       time.Time      `json:"at,omitzero"`
	Job      string         `json:"job,omitzero"`
	ID       tasks.ID       `json:"id,omitzero"` // the task's
	URL      string         `json:"url,omitzero"`
	Status   int            `json:"status,omitzero"`
	Class    classify.Class `json:"class,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Evidence bodies.Ref     `json:"-"`
	TraceID  string         `json:"trace_id,omitzero"`
}

// TraceLink fills in a config's trace_url. It is empty if there is no trace.
func TraceLink(traceURL, traceID string) string {
	if traceID == "" {
		return ""
	}
	return strings.ReplaceAll(traceURL, "{id}", traceID)
}

// Incidents is all that is wrong in a fleet: the sources' troubles, and the jobs that are damaged or at risk.
// Those that hold up most tasks come first.
func Incidents(troubles []Trouble, jobs []Job, now time.Time) []Trouble {
	all := append([]Trouble{}, troubles...)
	for _, j := range jobs {
		switch {
		case j.State == Damaged:
			all = append(all, j.DamageTrouble())
		case j.AtRisk(now):
			all = append(all, j.DeadlineTrouble(now))
		}
	}
	slices.SortStableFunc(all, func(a, b Trouble) int {
		return cmp.Or(cmp.Compare(b.Queued, a.Queued), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Route, b.Route))
	})
	return all
}

// DamageTrouble describes a job that is Damaged.
func (j Job) DamageTrouble() Trouble {
	return Trouble{Kind: JobDamaged, Reason: j.Reason, Jobs: []string{j.Name}, Queued: j.Deferred}
}
