package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A credential is renewed when this share of its life is left, but no earlier than renewAhead.
const (
	renewShare = 10
	renewAhead = time.Minute
	loginTries = 3
	// shortestLife is how long a grant is surely good for, unless it says otherwise.
	shortestLife = time.Minute
	// mostRetrials bounds how often one task's 401 is put down to a grant that has since been
	// replaced. Where no grant is used twice, a private page would otherwise never fail.
	mostRetrials = 2
)

// credential is a source's token or login. One errand gets it for the whole fleet, while the tasks
// that need it are parked.
type credential struct {
	grant      *ticket.Grant
	generation int
	renewAt    time.Time
	freshUntil time.Time // a 401 before then is not for its age
	waiting    waitlist
	asking     bool
	tries      int

	used   bool // a request has gone out with this grant
	served bool // and one has been let in
	// wary is set once a new grant has failed to open a page. From then on a 401 is taken for a
	// private page until a control shows otherwise, so that such pages cannot cause a login each.
	wary bool
	// balked is set by a 401, and cleared when the source accepts a grant. Meanwhile no grant is
	// replaced merely for its age, so that logins cannot repeat.
	balked bool

	failed *status.Wait
	since  time.Time
	sample status.Sample
}

func (it *item) needsCredential() bool {
	own := it.kind == ticket.Page || it.kind == ticket.Control && !it.anonymous
	return own && it.at == it.home && it.home.policy.Auth != nil
}

// authorised reports whether an item has the credential that it needs. If not, it has been parked.
func (p *Planner) authorised(it *item) bool {
	if !it.needsCredential() {
		return true
	}
	s := it.home
	c := &s.login
	if c.used && !c.renewAt.IsZero() && !p.now.Before(c.renewAt) {
		c.grant = nil
	}
	if c.grant != nil {
		if c.used = true; it.chain == nil {
			it.grant = c.generation
		}
		return true
	}
	c.waiting.park(it)
	if !c.asking && c.failed == nil {
		c.asking = true
		p.logIn(s)
	}
	return false
}

func (p *Planner) logIn(s *source) {
	if s.controls == nil {
		return
	}
	var address string
	switch auth := s.policy.Auth; {
	case auth == nil: // the config has changed
		s.login.asking = false
		p.unpark(&s.login.waiting)
		return
	case auth.OAuth2 != nil:
		address = auth.OAuth2.TokenURL
	default:
		address = auth.Login.URL
	}
	u, err := weburl.Parse(address)
	if err != nil {
		p.loginFailed(s, status.Sample{At: p.now, Class: classify.Auth}, "the login's URL is bad: "+err.Error(), time.Time{})
		return
	}
	it := p.errand(ticket.Login, s, tasks.Task{URL: address}, u, nil)
	it.done = func(r *ticket.Report) { p.loggedIn(s, address, r) }
	p.point(it, u, p.sourceOf(u))
	p.enqueue(it)
}

// loggedIn takes in a login's last step. Only one that was never judged is tried again by itself,
// so that no account gets locked.
func (p *Planner) loggedIn(s *source, address string, r *ticket.Report) {
	c, v := &s.login, r.Verdict
	sample := status.Sample{At: p.now, URL: weburl.Redact(address), Status: r.Answer.Status, Class: v.Class, Reason: v.Reason}
	switch {
	case r.Grant != nil:
		*c = credential{grant: r.Grant, generation: c.generation + 1, waiting: c.waiting, wary: c.wary, balked: c.balked}
		if life := r.Grant.ExpiresIn; life > 0 {
			c.renewAt = r.Sent.Add(life - min(life/renewShare, renewAhead))
		}
		c.freshUntil = clock.Sooner(r.Sent.Add(shortestLife), c.renewAt)
		p.change(s, journal.ChangeLogin, "it has a new credential", c.renewAt)
		p.unpark(&c.waiting)
	case v.Class == classify.Route || v.Scope == classify.ScopeWorker:
		p.after(p.now.Add(time.Second), func() { p.logIn(s) })
	case !failed(v) && v.Class != classify.Throttled && v.Class != classify.Corrupt:
		p.loginFailed(s, sample, "the login was refused: "+v.Reason, time.Time{})
	case c.tries+1 < loginTries:
		c.tries++
		p.after(p.now.Add(doubled(time.Second, c.tries-1, time.Minute)), func() { p.logIn(s) })
	default:
		reason := fmt.Sprintf("the login failed %d times: %s", loginTries, v.Reason)
		p.loginFailed(s, sample, reason, p.now.Add(s.policy.Refusal.Cooldown))
	}
}

// loginFailed pauses a credential until a time or, if that is zero, until a person has looked.
func (p *Planner) loginFailed(s *source, sample status.Sample, reason string, until time.Time) {
	c := &s.login
	if until.IsZero() {
		reason += "; mend it, then run again or `heed source resume`"
	}
	wait := &status.Wait{Code: journal.ChangeAuthFailed, Reason: reason, Until: until}
	c.grant, c.asking, c.tries, c.failed, c.sample, c.since = nil, false, 0, wait, sample, clock.Sooner(c.since, p.now)
	p.acquitAll(s)
	p.recallAll(s)
	p.change(s, journal.ChangeAuthFailed, reason, until)
	if !until.IsZero() {
		p.after(until, func() {
			if s.controls != nil && c.failed == wait {
				p.mendLogin(s)
			}
		})
	}
}

func (p *Planner) mendLogin(s *source) {
	s.login.failed = nil
	p.unpark(&s.login.waiting)
}

// staleCredential reports whether a new credential may cure a task's 401, and drops the present one
// if it is the first to say so. A late 401 for an old credential drops nothing.
func (p *Planner) staleCredential(it *item) bool {
	if it.kind != ticket.Page || it.home.policy.Auth == nil { // its login wall may well be on another host
		return false
	}
	s := it.home
	c := &s.login
	switch {
	case it.grant != c.generation || c.grant == nil:
		return true
	case it.renewed:
		c.wary = true
		return false
	case !c.served && c.lapsed(p.now): // it grew old while the source was waiting
	case c.wary || !c.served:
		return false
	}
	it.renewed, c.grant = true, nil
	p.recallAll(s)
	return true
}

// outlivedGrant reports whether a held task's 401 was for a grant that has since been replaced. What
// the source serves to the new one says nothing of that task.
func (it *item) outlivedGrant() bool {
	return it.last.class == classify.Auth && it.home.policy.Auth != nil && it.grant != it.home.login.generation
}

// lapsed takes in a 401 for the present grant, and reports whether its age may be the cause.
func (c *credential) lapsed(now time.Time) bool {
	first := !c.balked
	c.balked = true
	return first && now.After(c.freshUntil)
}

// staleProbe drops a credential that has lapsed during a block, or no probe could ever be served.
func (p *Planner) staleProbe(it *item) bool {
	s := it.home
	if s.policy.Auth == nil || !s.access.blocked() || !s.login.lapsed(p.now) {
		return false
	}
	s.login.grant = nil
	return true
}

// credentialRefused deals with a control that met a 401: the credential has lapsed, or never worked.
func (p *Planner) credentialRefused(s *source, v classify.Verdict) {
	if !s.login.served {
		p.loginFailed(s, s.access.sample, "the source refuses a new credential too: "+v.Reason, time.Time{})
		return
	}
	s.login.grant = nil
	p.acquitAll(s)
}
