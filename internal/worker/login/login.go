// Package login obtains a source's credential, one request at a time: an OAuth2 client-credentials
// grant, or the cookies of a login form.
//
// It is pure. A Step says what to send and reads the answer, and all that one step leaves for the
// next travels in a ticket.Chain, so each request passes the source's gate on whichever worker is
// free. The config's secrets are in no Chain, and go only to the configured URL's host or the source.
package login

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// CodeFailed is the code of a login that the site turned down, or that cannot be made as configured.
const CodeFailed = "login_failed"

const formType = "application/x-www-form-urlencoded"

// A Step is one request of a login.
type Step struct {
	Config *config.Config
	Source string        // whose credential it is
	Start  *url.URL      // the token or login URL
	Chain  *ticket.Chain // nil for the first step
}

// A Message is what a step sends.
type Message struct {
	Method  string
	Header  http.Header
	Body    string
	Secrets []string // values in it that must be shown nowhere
}

// A Result is what an answer came to: a next step, a grant, or neither and a verdict that says why.
type Result struct {
	Next string       // the URL to request next, or ""
	How  ticket.Chain // its Method, Stage and Form

	Verdict classify.Verdict
	Grant   *ticket.Grant
}

func (s Step) auth() *config.Auth { return s.Config.Policy(s.Source).Auth }

func (s Step) stage() ticket.Stage {
	if s.Chain == nil {
		return ticket.Opening
	}
	return s.Chain.Stage
}

// Message builds the step's request, reading ${NAME} from lookup. Even a step that sends no secret
// fails on a variable that is not set. The other methods may be called only if it succeeds.
func (s Step) Message(lookup func(string) (string, bool)) (m Message, err error) {
	switch auth := s.auth(); {
	case auth == nil:
		return m, fmt.Errorf("source %s has no auth", s.Source)
	case auth.OAuth2 != nil:
		m, err = s.tokenRequest(auth.OAuth2, lookup)
	default:
		m, err = s.formRequest(auth.Login, lookup)
	}
	if err != nil {
		return m, fmt.Errorf("auth of source %s: %w", s.Source, err)
	}
	return m, nil
}

// Redirected reads an answer that leads elsewhere.
func (s Step) Redirected(hop fetch.Hop) Result {
	oauth2 := s.auth().OAuth2 != nil
	switch stage := s.stage(); {
	case oauth2 && !hop.KeepBody:
		return failed("the token URL redirects to a page, so it is no token endpoint")
	case oauth2:
		return s.post(hop.URL, stage, nil)
	case stage == ticket.Posting && hop.KeepBody:
		return s.post(hop.URL, stage, s.Chain.Form)
	case stage == ticket.Opening:
		return Result{Next: hop.URL, How: ticket.Chain{Method: http.MethodGet}}
	}
	return Result{Next: hop.URL, How: ticket.Chain{Method: http.MethodGet, Stage: ticket.Finishing}}
}

// Answered reads an answer that is no redirect. jar holds the login's cookies so far.
func (s Step) Answered(r classify.Response, jar cookies.Jar) Result {
	r.Asked = r.URL // a login page is what was asked for, and no wall
	if s.auth().OAuth2 != nil {
		return s.readToken(r)
	}
	switch v := classify.Judge(r); {
	case unrelatedToCredential(v):
		return Result{Verdict: v}
	case s.stage() == ticket.Opening:
		return s.readForm(r)
	}
	return s.readLanding(r, jar)
}

// post leads to a step that sends the secrets to address, if they may go there.
func (s Step) post(address string, stage ticket.Stage, form url.Values) Result {
	to, err := weburl.Parse(address)
	switch {
	case err != nil:
		return failed("the login leads to an address that cannot be used: %v", err)
	case s.Start.Scheme == "https" && to.Scheme != "https":
		return failed("the login leads from https to %s, and secrets are not sent in the clear", weburl.Origin(to))
	case weburl.Host(to) != weburl.Host(s.Start) && s.Config.SourceOf(to) != s.Source:
		return failed("the login leads to %s, which is neither the host of its URL nor one of source %s", weburl.Origin(to), s.Source)
	}
	return Result{Next: address, How: ticket.Chain{Method: http.MethodPost, Stage: stage, Form: form}}
}

func failed(format string, args ...any) Result {
	return Result{Verdict: classify.Verdict{
		Class: classify.Auth, Scope: classify.ScopeCredential, Code: CodeFailed, Reason: fmt.Sprintf(format, args...),
	}}
}

func granted(g ticket.Grant) Result {
	return Result{Verdict: classify.Verdict{Class: classify.OK}, Grant: &g}
}

// unrelatedToCredential reports whether a verdict is about the site or the way there, and not the credential.
func unrelatedToCredential(v classify.Verdict) bool {
	switch v.Class {
	case classify.Throttled, classify.Server, classify.Transport, classify.Corrupt, classify.Route:
		return true
	}
	return v.Code == classify.CodeChallenge || v.Code == classify.CodeConsentWall
}
