// Package ticket defines what the scheduler and the workers say to each other: a Ticket asks for
// one HTTP request, and a Report tells what came of it. All times are on the ledger's clock.
package ticket

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/pkg/tasks"
)

// Kind says what a request is for.
type Kind string

// The kinds of ticket. All but Page are errands: requests that heed makes for itself.
const (
	Page        Kind = ""
	Robots      Kind = "robots"
	HealthCheck Kind = "control" // asks for a known-good URL or robots.txt, to see if a source works; the body is not kept
	Login       Kind = "login"   // a step toward the source's credential; see Grant
	Permit      Kind = "permit"  // a turn for a user's own program, which sends the request itself
)

// A Ticket is the scheduler's leave to send one request, between SendAt and Expires, if the
// source's gate agrees.
type Ticket struct {
	Token   Token     `json:"token"`
	Kind    Kind      `json:"kind,omitzero"`
	SendAt  time.Time `json:"at"`
	Expires time.Time `json:"expires"`

	Source  string `json:"source"`           // whose gate this request passes
	Home    string `json:"home,omitzero"`    // the task's own source, when a redirect has left it
	Slots   int    `json:"slots"`            // the source's concurrency
	Retry   bool   `json:"retry,omitzero"`   // draws on the retry budget
	Probe   bool   `json:"probe,omitzero"`   // may pass a hold, alone
	Carry   bool   `json:"carry,omitzero"`   // allows no request, but only to take the page from the earlier delivery
	Trusted bool   `json:"trusted,omitzero"` // the user's own list names this host

	Config string `json:"config"`         // the ledger's key for the fleet's config
	Rules  string `json:"rules,omitzero"` // and for the job's own rules
	Since  string `json:"since,omitzero"` // the job's, if it refreshes an earlier delivery

	Identity Identity `json:"identity,omitzero"`
	Browser  bool     `json:"browser,omitzero"` // load it in a tab
	Inline   bool     `json:"inline,omitzero"`  // a small body may come back in the report; see bodies.Inline
	Trace    string   `json:"trace,omitzero"`   // the task's trace id, for logs

	// If the task is traced: the W3C context of its attempt, and when the ticket left the scheduler.
	Traceparent string    `json:"traceparent,omitzero"`
	Released    time.Time `json:"released,omitzero"`

	Task  tasks.Task    `json:"task"`
	Trail journal.Trail `json:"trail,omitzero"`
	Chain *Chain        `json:"chain,omitzero"`

	Partial *journal.Partial `json:"partial,omitzero"` // what earlier attempts have kept of the body
}

// Deadline is how long the ticket may wait at the gate, whatever the cause.
func (t *Ticket) Deadline(Cause) time.Time { return t.Expires }

// An Identity is who a request goes as. Its secrets are for the task's own source alone.
type Identity struct {
	Route   string      `json:"route,omitzero"`   // a proxy's name in the config; empty is direct
	Session string      `json:"session,omitzero"` // set if the cookies are wanted back
	Cookies cookies.Jar `json:"cookies,omitzero"` // the login's, and over them the session's
	Bearer  string      `json:"bearer,omitzero"`
}

// A Chain is an attempt part way through its redirects. It holds cookies, so it is never stored.
type Chain struct {
	Hops     []string    `json:"hops"` // where each redirect led; the last is requested next
	Method   string      `json:"method"`
	KeepBody bool        `json:"keep_body,omitzero"`
	Cookies  cookies.Jar `json:"cookies,omitzero"`
	Form     url.Values  `json:"form,omitzero"` // a login form's own fields, to be posted with the config's
	Stage    Stage       `json:"stage,omitzero"`
	Began    time.Time   `json:"began"`
	Bytes    int64       `json:"bytes,omitzero"`

	Traceparent string `json:"traceparent,omitzero"` // of the hop before
}

// A Stage is how far a login has come. Only workers read it.
type Stage string

// The stages.
const (
	Opening   Stage = ""          // getting the form, or asking for a token with Basic
	Posting   Stage = "posting"   // the next request carries the secrets in its body
	Finishing Stage = "finishing" // following the redirects that answered the form
)

// URL is the address to request now.
func (c *Chain) URL() string { return c.Hops[len(c.Hops)-1] }

// Redirects lists the hops so far. A nil Chain has none.
func (c *Chain) Redirects() []string {
	if c == nil {
		return nil
	}
	return c.Hops
}

// Request gives the method, address and body to send: the task's own, or the next hop's.
func (t *Ticket) Request() (method, address, body string) {
	method, address, body = t.Task.Method, t.Task.URL, t.Task.Body
	if t.Chain != nil {
		method, address = t.Chain.Method, t.Chain.URL()
		if !t.Chain.KeepBody {
			body = ""
		}
	}
	return cmp.Or(method, http.MethodGet), address, body
}
