// Package fetch sends one HTTP request and reads its answer, within stated
// limits of time and size. It follows no redirect and retries nothing, because
// every request must first pass its source's gate.
//
// The package owns its connections, and writes and reads HTTP/1.1 itself.
// net/http's pool re-sends requests silently, cannot tell which guard a
// connection was opened under, and loses a page to one malformed header line.
// HTTP/2 is net/http's, one connection at a time.
package fetch

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
)

// tlsSessions is how many hosts' TLS sessions are kept for resuming.
const tlsSessions = 2048

// A Request is one request and the limits on its answer. A zero limit is none.
type Request struct {
	Method, URL string      // "" is GET; user info in the URL is sent as Basic auth
	Header      http.Header // never changed
	Body        string
	Timeout     config.Timeout
	MaxBody     int64 // after decoding
	Guard       Guard
	Proxy       *url.URL    // nil is direct
	Cookies     cookies.Jar // never changed

	// Once is for a request that must never be sent twice. It gets a new
	// connection, so that a stale one cannot leave its outcome unknown.
	Once bool

	// KeepStart reads a body as far as MaxBody, even if its stated length is past that.
	KeepStart bool

	// OnHead is called with the origin's status and headers before the body is read.
	OnHead func(status int, h http.Header)
}

// A Client sends requests. It is safe for concurrent use.
type Client struct {
	slots    chan struct{}
	pool     *pool
	resolver *resolver
	tls      *tls.Config
	http2    *http2Support
}

// NewClient returns a client that has at most slots requests in flight, and
// keeps as many idle connections as the open-file limit leaves room for.
func NewClient(slots int) *Client {
	slots = max(slots, 1)
	return &Client{
		slots:    make(chan struct{}, slots),
		pool:     newPool(idleWithin(fileLimit(), slots)),
		resolver: newResolver(min(slots, maxLookups)),
		tls:      &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)},
		http2:    newHTTP2Support(),
	}
}

// Close closes the idle connections, and each other one as its request ends.
func (c *Client) Close() { c.pool.close() }

// Do sends one request. The Response is never nil: beside an error, which is
// for [Judge], it holds what is known, such as the head and part of the body.
//
// A status of 300 or more is an answer in itself, so a body that fails under
// one is no error: it is kept as far as it came.
//
// The request is repeated in one case only, and once: a GET or HEAD without
// Once, whose reused connection turns out to have been closed.
func (c *Client) Do(ctx context.Context, req Request) (*Response, error) {
	x := &exchange{client: c, req: req}
	x.resp.Cookies = req.Cookies
	if err := x.run(ctx); err != nil {
		return &x.resp, x.explain(ctx, err)
	}
	return &x.resp, nil
}
