package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/pkg/classify"
)

const (
	connectTimeout = 30 * time.Second
	idleConns      = 256
	// idleConnLife is under the five seconds after which common servers close a connection. A POST
	// that met one as it closed could not be sent again.
	idleConnLife = 4 * time.Second
)

// sites sends a request to its site, under the address guard, and always verifies its certificate.
// Bodies pass through as they are packed.
type sites struct {
	guard           fetch.Guard
	upstream        func(*url.URL) (*url.URL, error)
	dialer          *fetch.Client
	direct, proxied *http.Transport
}

func newSites(guard fetch.Guard, upstream func(*url.URL) (*url.URL, error)) *sites {
	s := &sites{guard: guard, upstream: upstream, dialer: fetch.NewClient(idleConns)}
	s.direct, s.proxied = newTransport(), newTransport()
	s.direct.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return s.dialer.Dial(ctx, guard, nil, address)
	}
	s.proxied.DialContext = (&net.Dialer{Timeout: connectTimeout}).DialContext
	s.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return s.upstream(r.URL) }
	return s
}

func newTransport() *http.Transport {
	return &http.Transport{
		DisableCompression: true, ForceAttemptHTTP2: true, TLSHandshakeTimeout: connectTimeout,
		MaxIdleConns: idleConns, MaxIdleConnsPerHost: idleConns, IdleConnTimeout: idleConnLife,
	}
}

func (s *sites) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.route(req)
	if err != nil && fetch.Judge(err).Code == failure.CodeGuarded {
		return nil, &unsendable{fetch.Judge(err)}
	}
	return resp, err
}

func (s *sites) route(req *http.Request) (*http.Response, error) {
	through, err := s.upstream(req.URL)
	if err != nil {
		return nil, &unsendable{classify.Verdict{Class: classify.Route, Code: classify.CodeProxy, Reason: err.Error()}}
	}
	if through == nil {
		return s.direct.RoundTrip(withPathAsSent(req))
	}
	if err := s.guard.CheckName(req.URL.Hostname()); err != nil {
		return nil, err
	}
	return s.proxied.RoundTrip(req)
}

// withPathAsSent keeps net/http from escaping a path anew, which it does if the client left a character
// such as | bare. That would also turn %2F into a slash.
func withPathAsSent(req *http.Request) *http.Request {
	u := *req.URL
	if u.RawPath == "" || u.RawPath == u.EscapedPath() || strings.HasPrefix(u.RawPath, "//") {
		return req
	}
	u.Opaque = u.RawPath
	exact := *req
	exact.URL = &u
	return &exact
}

func (s *sites) close() {
	s.direct.CloseIdleConnections()
	s.proxied.CloseIdleConnections()
	s.dialer.Close()
}

// An unsendable is a request that this proxy will not send. To the scheduler it is one that its sender
// has cancelled: it is not tried again, and says nothing of its source.
type unsendable struct{ classify.Verdict }

func (u *unsendable) Error() string { return u.Reason }
func (u *unsendable) Unwrap() error { return context.Canceled }

// explainUnsendable gives such a request its own cause, in place of the scheduler's ruling.
func explainUnsendable(e *permits.Error) {
	if u, ok := errors.AsType[*unsendable](e); ok {
		e.Class, e.Code, e.Reason, e.Attempts = u.Class, u.Code, u.Reason, 0
	}
}
