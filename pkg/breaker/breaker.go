// Package breaker is a circuit breaker for one source.
//
// A closed circuit lets requests through and watches their results. It opens
// when too many first attempts fail. After a cool-down it is half-open: the
// caller sends one probe at a time, and enough good probes in a row close it.
// The pace then ramps up, so that a source that has just come back is not
// knocked over again.
//
// [Shared] keeps circuits in Redis, where every process sees the same one, and
// where the gate of package ratelimit reads it for each request of a heed fleet.
// A [Breaker] is the rules alone: it has no clock, does no I/O, and is not safe
// for concurrent use. Shared applies it to what Redis holds, and so does a
// fleet's scheduler.
package breaker

import (
	"fmt"
	"time"
)

const (
	rampStart  = 0.1 // the share of the pace at which a circuit closes
	rampLength = 5 * time.Second
)

// Settings say when a circuit opens and closes. Under the zero Settings only
// [Breaker.Trip] opens it.
//
// Chance alone gives a flaky source runs of failures, so the run that opens its
// circuit is longer than Failures: 2.5 times as long where a quarter of the
// requests fail, and at most 3 times. A share half way from Ratio to 1 opens a
// circuit after only 20 first attempts. Neither share opens it if the source's
// usual share of failures is under Ratio, and would give as many by chance.
type Settings struct {
	Failures    int           // first attempts failing in a row that open it; 0 turns this rule off
	Ratio       float64       // failing share of the last 64 first attempts that opens it; 0 turns this rule off
	Successes   int           // good probes in a row that close it
	Cooldown    time.Duration // the wait before the first probe, doubled by each failed one in a row
	MaxCooldown time.Duration // the end of that doubling
}

// State is the position of a circuit.
type State string

// The states of a circuit.
const (
	Closed   State = "closed"    // requests pass
	Open     State = "open"      // nothing passes
	HalfOpen State = "half_open" // one probe at a time passes
)

// Result is how one request ended.
type Result struct {
	Generation uint64 // the breaker's generation when the request was let through
	Failed     bool   // through the source's fault, as with a 502 or a timeout, and not with a 404
	Retry      bool   // its task had failed before, so a failure may be the page's own
	Probe      bool   // it was sent to try a half-open circuit
}

// Change is a circuit opening, opening again or closing.
type Change struct {
	To     State
	Reason string
}

// Snapshot is the part of a Breaker that outlives a process. It is zero for a
// circuit that has never opened.
type Snapshot struct {
	Generation   uint64    `json:"generation,omitzero"`
	Open         bool      `json:"open,omitzero"` // open or half-open
	Reason       string    `json:"reason,omitzero"`
	NextProbe    time.Time `json:"next_probe,omitzero"`
	FailedProbes int       `json:"failed_probes,omitzero"`
	GoodProbes   int       `json:"good_probes,omitzero"`
	ClosedAt     time.Time `json:"closed_at,omitzero"`
}

// Breaker is the circuit of one source.
type Breaker struct {
	_        [0]func() // not comparable, so that it may gain any field
	settings Settings
	circuit  Snapshot
	recent   history
}

// New returns a closed circuit.
func New(s Settings) *Breaker { return &Breaker{settings: s} }

// Configure replaces the settings. A running cool-down keeps its end.
func (b *Breaker) Configure(s Settings) { b.settings = s }

// State returns the position of the circuit at now.
func (b *Breaker) State(now time.Time) State {
	switch {
	case !b.circuit.Open:
		return Closed
	case now.Before(b.circuit.NextProbe):
		return Open
	default:
		return HalfOpen
	}
}

// Generation changes whenever the circuit opens or closes. A Result from
// another generation moves nothing.
func (b *Breaker) Generation() uint64 { return b.circuit.Generation }

// NextProbe returns when a probe may be sent, or zero if the circuit is closed.
func (b *Breaker) NextProbe() time.Time { return b.circuit.NextProbe }

// FailedProbes counts the probes that have failed since the circuit was last closed, or last had a good one.
func (b *Breaker) FailedProbes() int { return b.circuit.FailedProbes }

// TellingRun is how many first attempts must now fail in a row to open the circuit: more than
// Failures, on a source that often fails. It is 0 if that rule is off.
func (b *Breaker) TellingRun() int { return b.recent.tellingRun(b.settings.Failures) }

// Reason says why the circuit opened, or is empty if it is closed.
func (b *Breaker) Reason() string { return b.circuit.Reason }

// Share returns the part of its pace that the source may use. It rises evenly
// from 0.1 to 1 in the five seconds after the circuit closes, and is 1 at all
// other times: probes are spaced by the cool-down, not by the ramp.
func (b *Breaker) Share(now time.Time) float64 {
	since := now.Sub(b.circuit.ClosedAt)
	if b.circuit.ClosedAt.IsZero() || since >= rampLength {
		return 1
	}
	return rampStart + (1-rampStart)*max(0, since.Seconds())/rampLength.Seconds()
}

// Record takes in a result and reports whether it moved the circuit. Only
// probes count while the circuit is not closed, and failed retries never open it.
func (b *Breaker) Record(r Result, now time.Time) (Change, bool) {
	switch {
	case r.Generation != b.circuit.Generation:
		return Change{}, false
	case !b.circuit.Open:
		return b.recordRequest(r, now)
	case r.Probe:
		return b.recordProbe(r, now)
	default:
		return Change{}, false
	}
}

func (b *Breaker) recordRequest(r Result, now time.Time) (Change, bool) {
	b.recent.add(r)
	if !r.Failed || r.Retry {
		return Change{}, false
	}
	reason, bad := b.recent.exceeds(b.settings)
	if !bad {
		return Change{}, false
	}
	b.Trip(now, reason)
	return Change{To: Open, Reason: reason}, true
}

func (b *Breaker) recordProbe(r Result, now time.Time) (Change, bool) {
	c := &b.circuit
	if r.Failed {
		c.Generation++
		c.FailedProbes++
		what := fmt.Sprintf("probe %d failed", c.FailedProbes)
		if c.GoodProbes > 0 { // the source is flaky and not down, so the cool-down starts again from the first
			c.FailedProbes, what = 0, "a probe failed after a good one"
		}
		c.GoodProbes = 0
		c.NextProbe = now.Add(b.cooldown())
		return Change{To: Open, Reason: fmt.Sprintf("%s; the next is in %s", what, b.cooldown())}, true
	}
	c.GoodProbes++
	if c.GoodProbes < b.settings.Successes {
		return Change{}, false
	}
	reason := "a probe succeeded"
	if c.GoodProbes > 1 {
		reason = fmt.Sprintf("%d probes in a row succeeded", c.GoodProbes)
	}
	b.Reset()
	c.ClosedAt = now
	return Change{To: Closed, Reason: reason}, true
}

// cooldown is the first cool-down, doubled for each failed probe.
func (b *Breaker) cooldown() time.Duration {
	wait, most := b.settings.Cooldown, max(b.settings.Cooldown, b.settings.MaxCooldown)
	for range b.circuit.FailedProbes {
		if wait > most/2 {
			return most
		}
		wait *= 2
	}
	return wait
}

// Trip opens a closed circuit. It leaves any other as it is.
func (b *Breaker) Trip(now time.Time, reason string) {
	if b.circuit.Open {
		return
	}
	b.Reset()
	b.circuit.Open, b.circuit.Reason, b.circuit.NextProbe = true, reason, now.Add(b.cooldown())
}

// Reset closes the circuit without a ramp and forgets all results.
func (b *Breaker) Reset() { b.Restore(Snapshot{Generation: b.circuit.Generation + 1}) }

// Snapshot returns the circuit's position, without the recent results.
func (b *Breaker) Snapshot() Snapshot { return b.circuit }

// Restore puts the circuit where a Snapshot found it.
func (b *Breaker) Restore(s Snapshot) { b.circuit, b.recent = s, history{} }
