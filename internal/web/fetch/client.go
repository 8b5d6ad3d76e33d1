// Package fetch sends one HTTP request and reads its answer, within stated
// limits of time and size. It follows no redirect and retries nothing, because
// every request must first pass its source's gate.
//
// HTTP/2 is net/http's, through [http.Transport.NewClientConn], and SOCKS is
// x/net's. Two things are written here:
//
//   - The pool. A Transport's own re-sends requests silently, and cannot tell which
//     guard a connection was opened under. NewClientConn leaves pooling to its caller.
//   - HTTP/1.1. net/http loses a page to one malformed header line that browsers
//     skip, and keeps two goroutines and their buffers for each idle connection.
package fetch

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"

	"golang.org/x/sync/semaphore"

	"github.com/heed/heed/internal/base/cores"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
)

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

	// Resume asks for the rest of a body that was cut. The Response's Offset says whether that came.
	Resume Resume

	// OnProgress is called as a body arrives, once it is past a MiB. total is -1 if not stated.
	OnProgress func(received, total int64)

	// OnHead is called with the origin's status and headers before the body is read.
	OnHead func(status int, h http.Header)
}

// A Client sends requests. It is safe for concurrent use.
type Client struct {
	slots     chan struct{}
	pool      *pool
	resolver  *resolver
	dialer    Dialer
	tls       *tls.Config
	http2     *http2Support
	unpacking cores.Limiter
	room      *semaphore.Weighted // counts large bodies; nil is no limit
}

// NewClient returns a client that has at most slots requests in flight, and
// keeps as many idle connections as the open-file limit leaves room for.
func NewClient(slots int) *Client {
	slots = max(slots, 1)
	return &Client{
		slots:     make(chan struct{}, slots),
		pool:      newPool(idleWithin(fileLimit(), slots)),
		resolver:  newResolver(min(slots, maxLookups)),
		dialer:    dialTCP,
		tls:       browserTLS(),
		http2:     newHTTP2Support(),
		unpacking: cores.NewLimiter(),
	}
}

// DialWith replaces the network. It must be called before the first request.
func (c *Client) DialWith(d Dialer) { c.dialer = d }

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
	x := &exchange{ctx: ctx, client: c, req: req}
	x.resp.Cookies = req.Cookies
	if err := x.run(ctx); err != nil {
		return &x.resp, x.judgeError(ctx, err)
	}
	return &x.resp, nil
}
