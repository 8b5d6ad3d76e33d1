// Package heedhttp puts any Go HTTP client under a heed fleet's limits and judgement.
//
//	transport, err := heedhttp.New(heedhttp.Options{Server: "http://localhost:8080", Token: token})
//	client := &http.Client{Transport: transport}
//
// Each request waits for a turn at its source, sharing the pace, concurrency, pauses, retry budget,
// circuit and robots.txt with the fleet's jobs and with every other such client. The program sends
// the request itself. The fleet then judges the answer's status, headers and first MiB by the
// source's config, and says whether to accept it, try again or give up. No policy is kept here.
//
// Nothing is sent without a turn, so with the fleet out of reach every request fails.
//
// The scheduler is told each request's URL and method, but not its headers, body or user info,
// nor the cookies that an answer sets.
package heedhttp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/heed/heed/internal/api/client/permits"
)

const defaultPatience = 15 * time.Minute

// Options describe a [Transport]. Only Server is required.
type Options struct {
	_ [0]func() // not comparable, so that it may gain any field

	// Server is a scheduler's URL, and Token one of its tokens.
	Server, Token string
	// Base sends the requests. Nil means [http.DefaultTransport].
	// What it repeats by itself, as an [http.Transport] may when a connection or
	// a stream fails before any answer, passes for one attempt.
	Base http.RoundTripper
	// Patience bounds each wait: for a turn, for a retry, or for a scheduler that is restarting.
	// Zero means 15 minutes. A request's context can only shorten it.
	Patience time.Duration
}

// A Transport is an [http.RoundTripper] that sends each request when a fleet allows it. It is safe
// for concurrent use.
type Transport struct {
	_      [0]func() // as in Options
	fleet  *permits.Client
	sender permits.Sender
}

// New returns a Transport. It does not contact the fleet.
func New(o Options) (*Transport, error) {
	fleet, err := permits.New(o.Server, o.Token)
	if err != nil {
		return nil, fmt.Errorf("heedhttp: Server: %w", err)
	}
	if o.Patience < 0 {
		return nil, errors.New("heedhttp: Patience is negative")
	}
	sender := permits.Sender{Issuer: fleet, Base: o.Base, Patience: cmp.Or(o.Patience, defaultPatience)}
	if sender.Base == nil {
		sender.Base = http.DefaultTransport
	}
	return &Transport{fleet: fleet, sender: sender}, nil
}

// RoundTrip sends req in its turn, and again for as long as the fleet says to retry.
//
// It returns the response if that is good, is a redirect (whose next hop takes a turn of its own),
// or is a failure that the status says plainly and that no retry would fix, such as 404 or 401.
// Anything else is an [*Error]: a challenge page or an error under a 200, a refusal, retries that
// ran out, or a wait that would outlast the context or the patience.
//
// A request that may have been acted on is repeated only if its method is safe, it has an
// Idempotency-Key, or its source is configured as idempotent. One with a body needs GetBody too.
//
// The response's body is whole and as Base gave it. A long one keeps a slot at its source until it
// has been read or closed, or the source's timeout.total has passed.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, _, err := t.sender.Send(req)
	if e, ok := errors.AsType[*permits.Error](err); ok {
		return nil, &Error{
			Class: e.Class, Code: e.Code, Reason: e.Reason, RetryAt: e.RetryAt, Attempts: e.Attempts,
			Status: e.Status, Header: e.Header, Body: e.Body, cause: e.Cause,
		}
	}
	return resp, err
}

// CloseIdleConnections closes the idle connections to the scheduler, and those of Base.
func (t *Transport) CloseIdleConnections() {
	t.fleet.CloseIdleConnections()
	if base, ok := t.sender.Base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}
