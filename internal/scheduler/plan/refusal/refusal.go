// Package refusal tells a private page from a block. Both answer 403, so a refusal alone proves nothing:
//
//	open      refusals are counted for each route, and a page that is served clears the count
//	checking  after InRow of them the source is shut for one probe; if it is served, the pages were private
//	blocked   the probe was refused too; one more goes after each cooldown, until one is served
//
// A route is named by its proxy, and the direct route by "".
package refusal

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

const (
	// InRow is how many refusals in a row bring on a check.
	InRow = 5
	// inRun refusals with no page between are a block whatever the checks say, since a cache may be
	// serving the probe.
	inRun      = 200
	checkTries = 3
)

// A Watch follows one source's refusals.
type Watch struct {
	// Sample is the refusal to show in an incident.
	Sample status.Sample

	counts   map[string]count // by route
	check    *check
	block    Block
	liftedAt time.Time
	served   int // pages since the last block
}

type count struct {
	row, run int // since the last check, and since the last page
	volume   int // the source's, when the row began
}

type check struct {
	route string
	at    time.Time
	tries int
}

// A Block is a source's refusal to serve anything. It is zero if there is none.
type Block struct {
	Since     time.Time `json:"since"`
	NextProbe time.Time `json:"next_probe,omitzero"`
	Reason    string    `json:"reason"`
	Route     string    `json:"route,omitzero"`
	Probes    int       `json:"probes,omitzero"`
	Cached    bool      `json:"cached,omitzero"` // the known-good URL is still served
}

// A Result is how one request ended.
type Result struct {
	Verdict classify.Verdict
	Route   string
	Probe   bool // it was the one request let through a shut source
	Page    bool // it was wanted for itself, and not only as a probe
	Volume  int  // the requests in the source's volume window
}

// An Action is what the planner should do next.
type Action int

// The actions.
const (
	None           Action = iota
	ConfirmEarlier        // the route works, so the refusals before this request were the pages' own
	StartCheck
	PassCheck
	Lift
	Blocked
	StillBlocked
	Reroute         // only the route is blocked, and the config allows another
	RenewCredential // the probe met a 401
	DropKnownGood   // the known-good URL no longer is one
)

// A Decision is an Action with its grounds.
type Decision struct {
	Action Action
	Reason string
	// Of a new block, the volume and the pages served that led up to it.
	Volume, Served int
}

// Restore starts from what earlier terms learned.
func Restore(block Block, liftedAt time.Time) Watch { return Watch{block: block, liftedAt: liftedAt} }

// Served takes in a request that the source let in.
func (w *Watch) Served(r Result) Action {
	if r.Page {
		w.served++
	}
	switch {
	case w.Blocked() && r.Probe:
		return Lift
	case w.Checking() && r.Probe:
		if r.Page {
			delete(w.counts, w.check.route)
		}
		return PassCheck
	case w.Blocked() || w.Checking():
		return None // it was sent before the source was shut
	}
	delete(w.counts, r.Route)
	return ConfirmEarlier
}

// Refused takes in a request that the source turned away.
func (w *Watch) Refused(now time.Time, policy *config.Policy, r Result) Decision {
	if w.counts == nil {
		w.counts = map[string]count{}
	}
	c := w.counts[r.Route]
	if c.row == 0 {
		c.volume = r.Volume
	}
	c.row++
	c.run++
	w.counts[r.Route] = c

	checked, reason := r.Probe && w.Checking(), r.Verdict.Reason
	switch {
	case w.Blocked() && r.Probe:
		w.block.Probes++
		w.block.NextProbe = now.Add(policy.Refusal.Cooldown)
		return Decision{Action: StillBlocked, Reason: "a probe was refused: " + reason}
	case w.Blocked():
	case checked && r.Verdict.Class == classify.Auth && policy.Auth != nil:
		return Decision{Action: RenewCredential}
	case checked:
		reason = fmt.Sprintf("%d requests in a row were refused, and so was one more, sent to check for a block: %s", c.row-1, reason)
		return w.impose(now, policy, Block{Reason: reason, Route: r.Route})
	case c.run >= inRun:
		reason = fmt.Sprintf("%d pages in a row were refused: %s", c.run, reason)
		return w.impose(now, policy, Block{Reason: reason, Route: r.Route, Cached: true})
	case c.row >= InRow && !w.Checking():
		return Decision{Action: StartCheck}
	}
	return Decision{}
}

func (w *Watch) impose(now time.Time, policy *config.Policy, b Block) Decision {
	d := Decision{Action: Blocked, Reason: b.Reason, Volume: w.counts[b.Route].volume, Served: w.served}
	w.check = nil
	delete(w.counts, b.Route)
	if b.Route != "" && policy.Refusal.Action == config.Reroute {
		return Decision{Action: Reroute, Reason: b.Reason}
	}
	b.Since, b.NextProbe = now, now.Add(policy.Refusal.Cooldown)
	w.block, w.served = b, 0
	return d
}

// Inconclusive takes in a probe that was neither served nor refused.
func (w *Watch) Inconclusive(now time.Time, policy *config.Policy, v classify.Verdict) Action {
	switch {
	case w.Checking():
		w.check.tries++
		if w.check.tries >= checkTries && v.Class != classify.Throttled {
			w.check.tries = 0
			return DropKnownGood
		}
		w.check.at = now.Add(time.Second)
	case w.Blocked():
		w.block.NextProbe = now.Add(min(policy.Refusal.Cooldown, policy.Breaker.MaxCooldown))
	}
	return None
}

// StartCheck shuts the source for one probe by a route.
func (w *Watch) StartCheck(route string) { w.check = &check{route: route} }

// CancelCheck ends a check with nothing shown.
func (w *Watch) CancelCheck() { w.check = nil }

// PassCheck ends a check that showed no block, and returns its route.
func (w *Watch) PassCheck() (route string) {
	route, w.check = w.check.route, nil
	if c, counted := w.counts[route]; counted {
		w.counts[route] = count{run: c.run}
	}
	return route
}

// Reset drops the counts and the check, since the refusals behind them no longer say anything.
func (w *Watch) Reset() { w.counts, w.check = nil, nil }

// Lift ends the block.
func (w *Watch) Lift(now time.Time) { w.block, w.liftedAt = Block{}, now }

// ProbeNow cuts short the block's cooldown.
func (w *Watch) ProbeNow() { w.block.NextProbe = time.Time{} }

// EndsRow reports whether one more refusal on a route would bring on a check.
func (w *Watch) EndsRow(route string) bool { return w.counts[route].row+1 >= InRow && !w.Checking() }

// Blocked reports whether the source is blocking.
func (w *Watch) Blocked() bool { return !w.block.Since.IsZero() }

// Checking reports whether the source is shut for a check.
func (w *Watch) Checking() bool { return w.check != nil }

// CheckAt is when the check's probe may go.
func (w *Watch) CheckAt() time.Time { return w.check.at }

// ProbeRoute is the route that a probe must take, or empty for any.
func (w *Watch) ProbeRoute() string {
	if w.Checking() {
		return w.check.route
	}
	return w.block.Route
}

// Block is the present block, or zero.
func (w *Watch) Block() Block { return w.block }

// LiftedAt is when the latest block ended.
func (w *Watch) LiftedAt() time.Time { return w.liftedAt }

// Troubles has the block, if there is one.
func (w *Watch) Troubles() []status.Trouble {
	if !w.Blocked() {
		return nil
	}
	return []status.Trouble{{Kind: journal.ChangeBlocked, Reason: w.block.Reason, Since: w.block.Since, NextProbe: w.block.NextProbe, Sample: w.Sample}}
}
