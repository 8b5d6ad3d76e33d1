package permits

import (
	"context"
	"net/http"
	"time"

	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

// An Issuer grants turns, and rules on what came of them. Its errors are a *Failure, or from Ask a
// *permit.NoTurn.
type Issuer interface {
	Ask(context.Context, permit.Ask) (permit.Grant, error)
	Report(ctx context.Context, id string, report permit.Report) (permit.Ruling, error)
}

// A Sender sends each request when its Issuer allows it. It is safe for concurrent use.
type Sender struct {
	Issuer   Issuer
	Base     http.RoundTripper
	Patience time.Duration // bounds each wait
	// AlsoPasses, if set, picks more answers that the caller gets as they are, though they were given up.
	AlsoPasses func(permit.Ruling) bool
}

// A History is what a request went through.
type History struct {
	Source  string           // empty if the Issuer never named it
	Classes []classify.Class // of each attempt that was judged
}

// An Error is why a request came to nothing. heedhttp.Error describes the fields that it shares.
type Error struct {
	Class        classify.Class
	Code, Reason string
	RetryAt      time.Time
	// WaitTooLong says that the request could have gone on, after a wait at its source.
	WaitTooLong bool
	Attempts    int

	Status int
	Header http.Header
	Body   []byte
	Cause  error
}

func (e *Error) Error() string { return e.Code + ": " + e.Reason }
func (e *Error) Unwrap() error { return e.Cause }

// Send sends req in its turn, and again for as long as the ruling is to retry. Its error is an *Error.
func (s *Sender) Send(req *http.Request) (*http.Response, History, error) {
	x := &trip{Sender: s, req: req, request: describe(req), body: req.Body}
	defer x.dropBody()
	for {
		grant, err := x.awaitTurn()
		if err != nil {
			return nil, x.history, err
		}
		a := x.send(grant)
		ruling, err := x.report(a)
		if err == nil && a.err == nil && s.passes(ruling, a.resp.StatusCode) {
			return a.handOver(ruling.Permit == permit.Open), x.history, nil
		}
		a.discard()
		if err == nil {
			err = x.prepareRetry(ruling)
		}
		if err != nil {
			return nil, x.history, err
		}
	}
}

// passes reports whether the caller gets an answer: a good one, or one that any client knows for a
// failure by its status, and may have a use for.
func (s *Sender) passes(r permit.Ruling, status int) bool {
	if r.Decision != permit.GiveUp {
		return r.Decision == permit.Accept
	}
	plain := status >= 300 && (r.Class == classify.Permanent || r.Class == classify.Auth)
	return plain || s.AlsoPasses != nil && s.AlsoPasses(r)
}

func describe(req *http.Request) permit.Request {
	u := *req.URL
	u.User, u.Fragment, u.RawFragment = nil, "", ""
	return permit.Request{
		URL: u.String(), Method: req.Method,
		Idempotent:  req.Header.Get("Idempotency-Key") != "" || req.Header.Get("X-Idempotency-Key") != "",
		Conditional: req.Header.Get("If-None-Match") != "" || req.Header.Get("If-Modified-Since") != "",
	}
}
