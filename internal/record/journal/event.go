package journal

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// An Event is one thing that happened to a job. One field is set. Readers skip an event with
// none, which is how a kind added by a later release looks.
type Event struct {
	Attempt *Attempt `json:"attempt,omitzero"`
	End     *End     `json:"end,omitzero"`
	Found   *Task    `json:"found,omitzero"` // a link or a next page
	Reopen  *Reopen  `json:"reopen,omitzero"`
	Change  *Change  `json:"change,omitzero"`
}

// An Attempt is one try at a task, with its redirects. It is appended before the End it causes.
type Attempt struct {
	ID        tasks.ID         `json:"id"`
	URL       string           `json:"url"`
	Source    string           `json:"source,omitzero"`
	Round     int              `json:"round,omitzero"`
	Number    int              `json:"number"` // from 1, counted across rounds
	At        time.Time        `json:"at"`
	Duration  time.Duration    `json:"duration,omitzero"`
	Worker    string           `json:"worker,omitzero"`
	Route     string           `json:"route,omitzero"`
	Session   string           `json:"session,omitzero"`
	Status    int              `json:"status,omitzero"`
	Redirects []string         `json:"redirects,omitempty"`
	Bytes     int64            `json:"bytes,omitzero"`
	Verdict   classify.Verdict `json:"verdict,omitzero"`
	Decision  string           `json:"decision,omitzero"` // one of the Decision constants
	NextAt    time.Time        `json:"next_at,omitzero"`
	Evidence  bodies.Ref       `json:"evidence,omitzero"`
	Progress  tasks.Progress   `json:"progress,omitzero"` // after this attempt
	Partial   *Partial         `json:"partial,omitzero"`  // of the body, likewise

	Target   string        `json:"target,omitzero"`  // the source at which its redirects ended, unless that is its own
	Latency  time.Duration `json:"latency,omitzero"` // to the first byte
	Location string        `json:"location,omitzero"`
	Sticky   bool          `json:"sticky,omitzero"`
	Cost     float64       `json:"cost,omitzero"`     // at its pool's price
	TraceID  string        `json:"trace_id,omitzero"` // only if the task goes on: otherwise its End has it

	// Attempts so far that cost the task nothing, and of which it may have only a few.
	Losses  int `json:"losses,omitzero"`  // its worker vanished
	Excuses int `json:"excuses,omitzero"` // its source or route was to blame
}

// An End is a task's outcome in one round. Rounds count from 0.
type End struct {
	Task     Task           `json:"task"`
	Round    int            `json:"round,omitzero"`
	At       time.Time      `json:"at"`
	Outcome  tasks.Outcome  `json:"outcome"`
	Class    classify.Class `json:"class,omitzero"`
	Code     string         `json:"code,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Attempts int            `json:"attempts,omitzero"`
	TraceID  string         `json:"trace_id,omitzero"`
	Answer   Answer         `json:"answer,omitzero"`

	ListingEnd string `json:"listing_end,omitzero"` // why its listing stops here; see package content
	LinksCut   int    `json:"links_cut,omitzero"`   // new links that depth or max_pages left out
	Crawled
}

// Crawled is what a completed page changed in its job's frontier, besides the tasks that it added.
type Crawled struct {
	Cut []tasks.ID `json:"cut,omitempty"` // the links of LinksCut
	// Uncut counts links that were cut earlier, and that this page has reached after all.
	Uncut int `json:"uncut,omitempty"`
	// Joins is set if the page's next page was a task already. It is the first page of the listing that
	// this one goes on as part of.
	Joins *tasks.ID `json:"joins,omitempty"`
	// Fingerprints tell the page when it is reached again, under another URL.
	Fingerprints []tasks.ID `json:"fingerprints,omitempty"`
	// Duplicate says that another task has given this page's records, so this one has none.
	Duplicate bool `json:"duplicate,omitempty"`
}

// An Answer is the last response that a task got.
type Answer struct {
	Status    int               `json:"status,omitzero"`
	FetchedAt time.Time         `json:"fetched_at,omitzero"`
	FinalURL  string            `json:"final_url,omitzero"`
	Header    http.Header       `json:"header,omitempty"` // less cookies
	Body      bodies.Ref        `json:"body,omitzero"`    // the evidence, if the task failed
	Size      int64             `json:"size,omitzero"`
	SHA256    string            `json:"sha256,omitzero"`
	Records   []json.RawMessage `json:"records,omitempty"`

	Unchanged  bool       `json:"unchanged,omitzero"`  // a 304; Body, if any, is a copy of the earlier delivery's
	Carried    bool       `json:"carried,omitzero"`    // it is Unchanged by its sitemap's word, and nothing was sent
	Screenshot bodies.Ref `json:"screenshot,omitzero"` // of a page that failed in a browser

	Coverage
}

// A Reopen gives a task that has ended a new round.
type Reopen struct {
	ID    tasks.ID `json:"id"`
	Round int      `json:"round"` // the new one
}

// The kinds of Change.
const (
	ChangePace          = "pace"
	ChangePause         = "pause"
	ChangeCircuitOpen   = "circuit_open"
	ChangeCircuitClosed = "circuit_closed"
	ChangeUnreachable   = "unreachable"
	ChangeBlocked       = "blocked"
	ChangeUnblocked     = "unblocked"
	ChangeVolume        = "volume"
	ChangeContract      = "contract_broken"
	ChangeContractKept  = "contract_kept"
	ChangeLogin         = "login"
	ChangeAuthFailed    = "auth_failed"
	ChangeQuarantine    = "route_quarantined"
	ChangeRouteRestored = "route_restored"
	ChangeGroup         = "group"              // it has joined a learned one
	ChangeMember        = "member"             // the job's requests to it pass the limits of Group
	ChangeTogether      = "throttled_together" // with sources that have nothing else in common
	ChangeOperator      = "operator"
)

// A Change is a turn in how a source is treated: a pause, a new pace, an open circuit.
type Change struct {
	At     time.Time `json:"at"`
	Source string    `json:"source"`
	Kind   string    `json:"kind"`
	Reason string    `json:"reason,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	Rate   float64   `json:"rate,omitzero"`  // per second
	Group  string    `json:"group,omitzero"` // for ChangeMember
}
