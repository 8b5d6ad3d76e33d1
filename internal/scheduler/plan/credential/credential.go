// Package credential decides when a source needs a new token or login. One login serves the whole
// fleet, and the rules here keep logins from repeating, which could lock the account.
package credential

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	// A grant is renewed when this share of its life is left, but no earlier than renewAhead.
	renewShare = 10
	renewAhead = time.Minute
	// shortestLife is how long a grant is surely good for, unless it says otherwise.
	shortestLife = time.Minute
	loginTries   = 3
)

// A Credential is one source's token or login. The zero value has none yet.
type Credential struct {
	grant      *ticket.Grant
	generation int // counts the grants
	renewAt    time.Time
	freshUntil time.Time // a 401 before then is not for the grant's age
	loggingIn  bool
	tries      int

	used     bool // a request has gone out with this grant
	accepted bool // and one has been let in
	// privatePages is set once a new grant has failed to open a page. From then on a 401 is taken for a
	// private page until a probe shows otherwise, so that such pages cannot cause a login each.
	privatePages bool
	// rejected is set by a 401, and cleared when the source accepts a grant. Meanwhile no grant is
	// replaced merely for its age.
	rejected bool
	// doubted is the grant that 403s have put in doubt, until the login that they caused has ended.
	doubted *ticket.Grant

	failure      *status.Wait
	failingSince time.Time
	sample       status.Sample
}

// An Action is what the planner should do next.
type Action int

// The actions.
const (
	None  Action = iota
	Send         // send the request with the present grant
	Wait         // park it: a login is under way, or has failed
	LogIn        // park it, and log in
	Renew        // the grant was dropped: revoke the tickets that carry it, and send the request again
	Fail         // call Fail
	Keep         // go on with the grant from before the login
)

// A Decision is what follows a login: Send, Keep, LogIn again, or Fail.
type Decision struct {
	Action Action
	At     time.Time // when to renew the grant or to log in again; zero for never
	Reason string
}

// Authorize says what to do with a request that needs the credential. Each grant is used at least
// once, however short its life.
func (c *Credential) Authorize(now time.Time) Action {
	if c.used && !c.renewAt.IsZero() && !now.Before(c.renewAt) {
		c.grant = nil
	}
	switch {
	case c.grant != nil:
		c.used = true
		return Send
	case c.loggingIn || c.failure != nil:
		return Wait
	}
	c.loggingIn = true
	return LogIn
}

// LoggedIn takes in a login's last step. Only a login that the site never judged is tried again
// without a person.
func (c *Credential) LoggedIn(now time.Time, r *ticket.Report, cooldown time.Duration) Decision {
	switch v := r.Verdict; {
	case r.Grant != nil:
		*c = Credential{grant: r.Grant, generation: c.generation + 1, privatePages: c.privatePages, rejected: c.rejected}
		if life := r.Grant.ExpiresIn; life > 0 {
			c.renewAt = r.Sent.Add(life - min(life/renewShare, renewAhead))
		}
		c.freshUntil = clock.Sooner(r.Sent.Add(shortestLife), c.renewAt)
		return Decision{Action: Send, At: c.renewAt}
	case ticket.OurFault(v):
		return Decision{Action: LogIn, At: now.Add(time.Second)}
	case c.doubted != nil: // so the 403s may be a block, which ends by itself and must not lock logins
		*c = Credential{grant: c.doubted, generation: c.generation, privatePages: c.privatePages, renewAt: c.renewAt, freshUntil: c.freshUntil}
		return Decision{Action: Keep}
	case !ticket.Transient(v):
		return Decision{Action: Fail, Reason: "the login was refused: " + v.Reason}
	case c.tries+1 < loginTries:
		c.tries++
		return Decision{Action: LogIn, At: now.Add(clock.Backoff(time.Second, c.tries-1, time.Minute))}
	default:
		return Decision{Action: Fail, At: now.Add(cooldown), Reason: fmt.Sprintf("the login failed %d times: %s", loginTries, v.Reason)}
	}
}

// CancelLogin drops a login that is no longer needed.
func (c *Credential) CancelLogin() { c.loggingIn = false }

// Fail stops logins until a time or, if that is zero, until a person has looked.
func (c *Credential) Fail(now time.Time, sample status.Sample, reason string, until time.Time) {
	if until.IsZero() {
		reason += "; fix it, then run again or `heed source resume`"
	}
	c.grant, c.loggingIn, c.tries = nil, false, 0
	c.failure = &status.Wait{Code: journal.ChangeAuthFailed, Reason: reason, Until: until}
	c.sample, c.failingSince = sample, clock.Sooner(c.failingSince, now)
}

// Resume allows logins again after Fail.
func (c *Credential) Resume() { c.failure = nil }

// Served takes in a request that was let in with a generation's grant.
func (c *Credential) Served(generation int) {
	if generation == c.generation {
		c.accepted, c.rejected = true, false
	}
}

// PassedLogin takes in a probe that got past the login, and was refused for something else.
func (c *Credential) PassedLogin() { c.rejected = false }

// Rejected takes in a page's 401, and says whether a new grant may cure it: Send, Renew or None.
// renewed says that this page has caused a login already.
func (c *Credential) Rejected(now time.Time, generation int, renewed bool) Action {
	switch {
	case generation != c.generation || c.grant == nil:
		return Send // a late 401, for a grant that is gone
	case renewed:
		c.privatePages = true
		return None
	case !c.accepted:
		return c.RenewIfAged(now) // it may have grown old while the source was waiting
	case c.privatePages:
		return None
	}
	c.Drop()
	return Renew
}

// Doubt takes in a run of 403s, with which some sites answer a login that has lapsed. It drops a grant
// that has worked, and returns Renew or None. checked says that a known-good URL got a 403 too, which
// is the only evidence once private pages have caused a login in vain.
func (c *Credential) Doubt(checked bool) Action {
	switch {
	case !c.accepted || c.privatePages && !checked:
		return None
	case c.grant != nil:
		c.doubted, c.grant = c.grant, nil
	}
	return Renew
}

// MetPrivatePage takes in a 403 for a page that has caused a login already.
func (c *Credential) MetPrivatePage() { c.privatePages = true }

// RenewIfAged takes in a 401 for the present grant, and drops the grant if its age may be the cause.
// It returns Renew or None.
func (c *Credential) RenewIfAged(now time.Time) Action {
	aged := !c.rejected && now.After(c.freshUntil)
	c.rejected = true
	if !aged {
		return None
	}
	c.Drop()
	return Renew
}

// Drop discards the grant, so that the next request logs in.
func (c *Credential) Drop() { c.grant = nil }

// Grant is what a request sends once Authorize has said Send.
func (c *Credential) Grant() *ticket.Grant { return c.grant }

// Generation tells each grant from those before it.
func (c *Credential) Generation() int { return c.generation }

// Accepted reports whether the source has let in a request with the present grant.
func (c *Credential) Accepted() bool { return c.accepted }

// Failure says why logins are stopped, or is nil. Each call of Fail makes a new one.
func (c *Credential) Failure() *status.Wait { return c.failure }

// Troubles has one incident from a failed login until the next grant.
func (c *Credential) Troubles() []status.Trouble {
	if c.failingSince.IsZero() {
		return nil
	}
	t := status.Trouble{Kind: journal.ChangeAuthFailed, Reason: c.sample.Reason, Since: c.failingSince, Sample: c.sample}
	if c.failure != nil {
		t.Reason, t.NextProbe = c.failure.Reason, c.failure.Until
	}
	return []status.Trouble{t}
}
