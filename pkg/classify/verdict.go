package classify

import (
	"net/http"
	"net/url"
	"time"
)

// A Class is the kind of an attempt's result. It decides the treatment.
type Class string

// The classes. Readers of stored verdicts must expect new ones.
const (
	OK        Class = "ok"        // real data: complete
	Throttled Class = "throttled" // asked to slow down: pause the source and retry
	Server    Class = "server"    // the server failed: back off and retry
	Transport Class = "transport" // no answer arrived: retry quickly
	Corrupt   Class = "corrupt"   // the answer arrived damaged: retry
	Auth      Class = "auth"      // a credential is missing or stale
	Refused   Class = "refused"   // turned away: back away
	Invalid   Class = "invalid"   // a 2xx that is not the data asked for: fail
	Permanent Class = "permanent" // asking again changes nothing: fail
	Route     Class = "route"     // the proxy failed: retry on another
)

// Classes returns every class, OK first.
func Classes() []Class {
	return []Class{OK, Throttled, Server, Transport, Corrupt, Auth, Refused, Invalid, Permanent, Route}
}

// Scope returns where a failure of this class is blamed when nothing more is
// known. It is empty for OK.
func (c Class) Scope() Scope {
	switch c {
	case OK:
		return ""
	case Throttled, Server:
		return ScopeSource
	case Auth:
		return ScopeCredential
	case Route:
		return ScopeRoute
	default:
		return ScopeRequest
	}
}

// A Scope is what one failure points at. One response is only a hint: whether
// a source is really down or blocking is told from a run of verdicts.
type Scope string

// The scopes.
const (
	ScopeRequest    Scope = "request"    // this URL
	ScopeSession    Scope = "session"    // this route together with its cookies
	ScopeRoute      Scope = "route"      // the proxy
	ScopeCredential Scope = "credential" // the token or login
	ScopeSource     Scope = "source"     // the whole site
	ScopeContract   Scope = "contract"   // the site no longer serves what is expected of it
	ScopeWorker     Scope = "worker"     // the sender's own fault: files, ports, disk, no network
)

// A Verdict is what one attempt came to. Code and Reason are set for every
// class but OK, and for an OK verdict that carries a Wait.
type Verdict struct {
	Class  Class  `json:"class,omitzero"`
	Scope  Scope  `json:"scope,omitzero"`
	Code   string `json:"code,omitzero"`   // short and stable
	Reason string `json:"reason,omitzero"` // one line, for a person

	// Wait is how long the server asked to be left alone, from when its answer
	// was received; 0 if it did not say. An OK verdict has one when the page's
	// quota is spent or its body asks for a back-off.
	Wait time.Duration `json:"wait,omitzero"`

	// Quota is the tightest quota advertised; zero if there was none.
	Quota Quota `json:"quota,omitzero"`

	// NotActedOn is set when the request provably had no effect: no connection
	// was made, or the server turned it away, as with a 429.
	NotActedOn bool `json:"not_acted_on,omitzero"`
}

// Unreachable reports whether the source could not be found or dialled. A failed
// handshake or proxy does not count.
func (v Verdict) Unreachable() bool {
	return v.Code == CodeConnect || v.Code == CodeDNS
}

// A Quota is an allowance that a server advertises. Remaining is always as
// stated; each other field is 0 when the server did not give it.
type Quota struct {
	Limit     int           `json:"limit,omitzero"`     // requests in a window
	Remaining int           `json:"remaining,omitzero"` // requests left until Reset
	Reset     time.Duration `json:"reset,omitzero"`     // from when the answer was received
	Window    time.Duration `json:"window,omitzero"`    // the time in which Limit requests are allowed
}

// Known reports whether a quota was advertised.
func (q Quota) Known() bool { return q != Quota{} }

// A Response is an HTTP answer, with what must be known of its request.
// Only Status is required.
type Response struct {
	Method      string   // "" is GET
	Asked       *url.URL // the URL first asked for
	URL         *url.URL // the URL that answered, after any redirects
	Conditional bool     // the request had If-None-Match or If-Modified-Since

	Status  int
	Header  http.Header // with canonical keys, as net/http gives them
	Body    []byte      // with its Content-Encoding undone; never changed or kept
	Partial bool        // Body is only the start of a large body

	// Received dates the answer when it has no Date header. Zero means now.
	Received time.Time
}
