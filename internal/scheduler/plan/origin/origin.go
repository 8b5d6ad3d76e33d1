// Package origin keeps what is known of one origin's robots.txt, and decides when to fetch it and
// what each answer means. It follows RFC 9309: a file is obeyed, a 4xx allows everything, and a
// server that cannot say, or that answers with a challenge, is waited for.
package origin

import (
	"fmt"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/plan/health"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// RobotsPath is where every origin keeps the file.
const RobotsPath = "/robots.txt"

const (
	fileLife      = 24 * time.Hour
	staleFileLife = time.Hour       // of an old copy, while a new one cannot be had
	troubleAfter  = 2 * time.Second // longer than the quick retries, by which a crawl's dead links are given up
	ourFaultWait  = 100 * time.Millisecond
)

// Robots is the state of one origin's robots.txt. It starts with only its Origin.
type Robots struct {
	Origin string

	rules    *robots.Rules
	expires  time.Time
	fetching bool
	dead     *classify.Verdict // until expires, the verdict on every task for this origin

	answered     bool
	failures     int
	failingSince time.Time
	sample       status.Sample // of the latest failure; zero once the file is settled
	retryAt      time.Time
}

// An Action is what the planner should do with a request.
type Action int

// The actions.
const (
	Allow   Action = iota
	Wait           // park it: the file is being fetched
	Fetch          // park it, and fetch the file
	Exclude        // the file forbids it
	Fail           // the origin cannot be reached
)

// Patience is what decides how long an origin that does not answer is waited for.
type Patience struct {
	Policy *config.Policy
	Tasks  int  // that depend on it
	Known  bool // it served pages in an earlier term
}

// A Decision is what follows an answer.
type Decision struct {
	RetryAt time.Time // when to fetch again; zero if the parked requests can be checked now
	Failed  bool      // the origin was at fault
	// Dead is set when an origin that has never answered has had all its tries. Unless the fleet's own
	// network is at fault, the caller should GiveUp.
	Dead bool
}

// RobotsURL is the address of the file that governs u.
func RobotsURL(u *url.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: RobotsPath}
}

// Check says what to do with a request for u. The verdict gives the grounds for Exclude and Fail.
func (o *Robots) Check(now time.Time, u *url.URL) (Action, classify.Verdict) {
	switch expired := !now.Before(o.expires); {
	case expired && o.fetching:
		return Wait, classify.Verdict{}
	case expired:
		o.fetching, o.dead = true, nil
		return Fetch, classify.Verdict{}
	case o.dead != nil:
		return Fail, *o.dead
	}
	if ok, rule := o.rules.Allows(u); !ok {
		return Exclude, classify.Verdict{Reason: fmt.Sprintf("%s%s says %q", o.Origin, RobotsPath, rule)}
	}
	return Allow, classify.Verdict{}
}

// Read takes in the answer to a request for the file.
func (o *Robots) Read(now time.Time, r *ticket.Report, p Patience) Decision {
	v, status := r.Verdict, r.Answer.Status
	o.answered = o.answered || r.Reached()
	transient := status >= 500 && status < 600 || ticket.Transient(v) || v.Code == classify.CodeChallenge
	switch {
	case ticket.OurFault(v):
		return Decision{RetryAt: now.Add(ourFaultWait)}
	case o.rules != nil && (transient || status == 0) && r.Robots == nil:
		o.keep(now, staleFileLife)
	case r.Robots != nil, !transient && o.answered:
		o.rules = r.Robots
		o.keep(now, fileLife)
	case !transient: // such as an address that the guard forbids
		o.dead = new(v)
		o.keep(now, health.GivenUpFor)
	default:
		return o.backOff(now, r, p)
	}
	return Decision{}
}

// backOff waits longer after each failure. A host that has never answered gets a task's usual
// attempts and, if many tasks depend on it, as many more as the circuit would give it.
func (o *Robots) backOff(now time.Time, r *ticket.Report, p Patience) Decision {
	if o.failures == 0 {
		o.failingSince = r.Sent
	}
	o.failures++
	o.sample = status.Sample{At: now, URL: o.Origin + RobotsPath, Status: r.Answer.Status, Class: r.Verdict.Class, Reason: r.Verdict.Reason}

	quick, circuit := p.Policy.Retry.Transport, p.Policy.Breaker
	wait := clock.Backoff(quick.Base, o.failures-1, quick.Cap)
	if o.failures >= quick.Attempts {
		wait = clock.Backoff(circuit.Cooldown, o.failures-quick.Attempts, circuit.MaxCooldown)
	}
	o.retryAt = now.Add(wait)

	tries := quick.Attempts
	if p.Tasks >= circuit.Failures {
		tries += health.ProbesToGiveUp
	}
	return Decision{RetryAt: o.retryAt, Failed: true, Dead: !o.answered && !p.Known && o.failures >= tries}
}

func (o *Robots) keep(now time.Time, life time.Duration) {
	o.fetching, o.failures, o.sample, o.expires = false, 0, status.Sample{}, now.Add(life)
}

// GiveUp fails the origin's requests for a while, and returns the reason.
func (o *Robots) GiveUp(now time.Time, last classify.Verdict) (reason string) {
	o.dead = new(health.NeverAnswered(last))
	o.keep(now, health.GivenUpFor)
	return o.Origin + ": " + o.dead.Reason
}

// Revive has an origin that was given up tried again.
func (o *Robots) Revive() {
	if o.dead != nil {
		o.dead = nil
		o.Expire()
	}
}

// Expire has the file fetched again before the next request.
func (o *Robots) Expire() { o.expires = time.Time{} }

// CancelFetch drops a fetch that nothing waits for any more.
func (o *Robots) CancelFetch() { o.fetching, o.failures = false, 0 }

// Rules is the file as it was last read, or nil if there is none.
func (o *Robots) Rules() *robots.Rules { return o.rules }

// Answered reports whether the origin has ever answered a request for the file.
func (o *Robots) Answered() bool { return o.answered }

// FailingSince is when the present run of failures began.
func (o *Robots) FailingSince() time.Time { return o.failingSince }

// Wait says why the file cannot be read, or returns nil.
func (o *Robots) Wait() *status.Wait {
	if o.sample.Reason == "" {
		return nil
	}
	return &status.Wait{Code: status.RobotsUnavailable, Reason: o.Origin + RobotsPath + " cannot be read: " + o.sample.Reason, Until: o.retryAt, Sample: o.sample}
}

// Trouble is the incident of a file that has not been readable for a while.
func (o *Robots) Trouble(now time.Time) (t status.Trouble, failing bool) {
	w := o.Wait()
	if w == nil || now.Sub(o.failingSince) < troubleAfter {
		return t, false
	}
	return status.Trouble{Kind: w.Code, Reason: w.Reason, Since: o.failingSince, NextProbe: w.Until, Sample: w.Sample}, true
}
