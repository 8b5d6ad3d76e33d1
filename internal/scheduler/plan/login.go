package plan

import (
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/credential"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// login gets a source's credential. One errand gets it for the whole fleet, while the requests that need
// it are parked.
type login struct {
	credential.Credential
	source  *source
	waiting waitlist
}

func (it *item) needsCredential() bool {
	own := it.kind == ticket.Page && !it.Trail.Foreign || it.kind == ticket.HealthCheck && !it.anonymous
	return own && it.at == it.home && it.home.policy.Auth != nil
}

// authorize gives an item the present grant, or parks it until there is one.
func (l *login) authorize(it *item) (ready bool) {
	action := l.Authorize(l.source.now)
	if action == credential.Send {
		if it.chain == nil {
			it.generation = l.Generation()
		}
		return true
	}
	l.waiting.park(it)
	if action == credential.LogIn {
		l.start()
	}
	return false
}

func (l *login) start() {
	s := l.source
	if !s.isActive() {
		return
	}
	var address string
	switch auth := s.policy.Auth; {
	case auth == nil: // the config has changed
		l.CancelLogin()
		l.waiting.unpark()
		return
	case auth.OAuth2 != nil:
		address = auth.OAuth2.TokenURL
	default:
		address = auth.Login.URL
	}
	u, err := weburl.Parse(address)
	if err != nil {
		l.fail(status.Sample{At: s.now, Class: classify.Auth}, "the login's URL is bad: "+err.Error(), time.Time{})
		return
	}
	it := newErrand(ticket.Login, s, tasks.Task{URL: address}, u)
	it.done = func(r *ticket.Report) { l.finish(address, r) }
	it.point(u, s.sources.of(u))
	it.enqueue()
}

func (l *login) finish(address string, r *ticket.Report) {
	s, v := l.source, r.Verdict
	switch d := l.LoggedIn(s.now, r, s.policy.Refusal.Cooldown); d.Action {
	case credential.Send:
		s.record(journal.ChangeLogin, "it has a new credential", d.At)
		l.waiting.unpark()
	case credential.Keep:
		l.waiting.unpark()
	case credential.LogIn:
		s.after(d.At, l.start)
	case credential.Fail:
		l.fail(status.Sample{At: s.now, URL: weburl.Redact(address), Status: r.Answer.Status, Class: v.Class, Reason: v.Reason}, d.Reason, d.At)
	}
}

// fail stops logins until a time or, if that is zero, until a person has looked.
func (l *login) fail(sample status.Sample, reason string, until time.Time) {
	s := l.source
	l.Fail(s.now, sample, reason, until)
	failure := l.Failure()
	s.prober.dropRefusals()
	s.revokeAll()
	s.record(journal.ChangeAuthFailed, failure.Reason, until)
	if !until.IsZero() {
		s.after(until, func() {
			if s.isActive() && l.Failure() == failure {
				l.resume()
			}
		})
	}
}

func (l *login) resume() {
	l.Resume()
	l.waiting.unpark()
}

// renewFor takes in a 401 to one of the source's items, which may well have met its login wall on another
// host. It drops the grant if that is the likely cause.
func (l *login) renewFor(it *item, probe bool) (curable bool) {
	s, action := l.source, credential.None
	switch {
	case s.policy.Auth == nil:
	case probe && s.refusals.Blocked(): // a grant can lapse during a block, and then no probe would ever be served
		action = l.RenewIfAged(s.now)
	case !probe && it.kind == ticket.Page:
		action = l.Rejected(s.now, it.generation, it.renewed)
		if action == credential.Renew {
			it.renewed = true
			s.revokeAll()
		}
	}
	return action != credential.None
}

// renewAfterForbidden takes in a 403. If it ends a run of them, or answers a check, the source gets one
// new login before that can count as a block.
func (l *login) renewAfterForbidden(it *item, result refusal.Result) (curable bool) {
	s := l.source
	if !it.needsCredential() || it.generation != l.Generation() || s.refusals.Blocked() {
		return false
	}
	if it.renewed {
		l.MetPrivatePage()
	}
	checked := result.Probe && s.refusals.Checking()
	if !checked && !s.refusals.EndsRow(result.Route) {
		return false
	}
	action := l.Doubt(checked)
	if action == credential.None {
		return false
	}
	it.renewed = true
	s.revokeAll()
	s.prober.dropRefusals()
	return true
}

// checkRefused deals with a check's probe that met a 401: the grant has lapsed, or never worked.
func (l *login) checkRefused(v classify.Verdict) {
	if !l.Accepted() {
		l.fail(l.source.refusals.Sample, "the source refuses a new credential too: "+v.Reason, time.Time{})
		return
	}
	l.Drop()
	l.source.prober.dropRefusals()
}
