package config

import (
	"cmp"
	"time"

	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/tasks"
)

// Policy is all that is set for one source, with the defaults filled in.
// It is shared, and must not be changed.
type Policy struct {
	// Rate is the pace to start at, and MaxRate the highest that it may reach.
	Rate, MaxRate Rate
	// Concurrency is how many requests may be in flight, fleet-wide.
	Concurrency int
	Volume      Volume
	ObeyRobots  bool
	Timeout     Timeout
	// MaxBody is in bytes, after decoding.
	MaxBody     int64
	Retry       tasks.Policy
	RetryBudget RetryBudget
	Breaker     breaker.Settings
	Refusal     Refusal
	// Hours is nil for a source that is always open.
	Hours *Hours
	// Bandwidth is in bytes a second; 0 is no limit.
	Bandwidth int64
	// QuotaShare, above 0 and at most 1, is how much of an advertised quota may be used.
	QuotaShare float64
	// PaceJitter, from 0 to 1, spreads the gaps between requests.
	PaceJitter float64
	// Headers has canonical names.
	Headers  map[string]Template
	Classify []Signal
	// Auth is nil for a source with no credential.
	Auth *Auth
	// Pool is a key of Config.Pools, or "" for direct connections.
	Pool    string
	Session Session
	Rules
	// Kind names the kind of page whose rules these are, if [Policy.ForPage] found one.
	Kind string
}

// Volume is a rolling budget of requests.
type Volume struct {
	// Limit is 0 with Auto, where it is learned from a block.
	Limit  int           `json:"limit,omitzero"`
	Window time.Duration `json:"window"`
	Auto   bool          `json:"auto,omitzero"`
}

// Timeout bounds one request: its connection, each silence, and the whole.
type Timeout struct {
	Connect, Read, Total time.Duration
}

// RetryBudget bounds a source's retries: by Rate if Rate.N is above zero, or
// else by Share of the pace, which is above 0 and at most 1.
type RetryBudget struct {
	Share float64 `json:"share,omitzero"`
	Rate  Rate    `json:"rate,omitzero"`
}

// Action is the answer to a block.
type Action string

// The actions.
const (
	Hold    Action = "hold"    // wait, then probe
	Slow    Action = "slow"    // the same, and resume at a much lower pace
	Reroute Action = "reroute" // quarantine the route and use the pool's others
)

// Refusal says what to do when a source blocks, and for how long.
type Refusal struct {
	Action   Action
	Cooldown time.Duration
}

// With returns the policy under a job's own rules, each of which replaces the
// source's rule of that name whole. It returns p itself if r is nil.
func (p *Policy) With(r *Rules) *Policy {
	if r == nil {
		return p
	}
	with := *p
	with.Charset = cmp.Or(r.Charset, p.Charset)
	with.Expect = cmp.Or(r.Expect, p.Expect)
	with.Follow = cmp.Or(r.Follow, p.Follow)
	with.Paginate = cmp.Or(r.Paginate, p.Paginate)
	with.Browser = cmp.Or(r.Browser, p.Browser)
	with.Watermark = cmp.Or(r.Watermark, p.Watermark)
	if r.Extract != nil {
		with.Extract = r.Extract
	}
	if r.RecordKey != nil {
		with.RecordKey = r.RecordKey
	}
	if r.Pages != nil {
		with.Pages = r.Pages
	}
	return &with
}
