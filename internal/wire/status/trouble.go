package status

import (
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/pkg/classify"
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

// A Sample is one failed request that stands for many.
type Sample struct {
	At       time.Time      `json:"at,omitzero"`
	Job      string         `json:"job,omitzero"`
	URL      string         `json:"url,omitzero"`
	Status   int            `json:"status,omitzero"`
	Class    classify.Class `json:"class,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Evidence bodies.Ref     `json:"-"`
	TraceID  string         `json:"trace_id,omitzero"`
}
