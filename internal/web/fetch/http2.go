package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/http2"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/pkg/classify"
)

const (
	pingAfter   = 15 * time.Second // of silence
	pingTimeout = 10 * time.Second

	brokenOrigins  = 16 << 10
	brokenLifetime = time.Hour
)

// http2Support starts HTTP/2 on connections, and remembers the origins where it failed.
type http2Support struct {
	transport *http.Transport // its pool is never used
	broken    *lru.Cache[string, time.Time]
}

// securedKey carries a finished TLS connection into the transport.
type securedKey struct{}

func newHTTP2Support() *http2Support {
	broken, _ := lru.New[string, time.Time](brokenOrigins) // fails only for a size below 1
	protocols := new(http.Protocols)
	protocols.SetHTTP2(true)
	return &http2Support{broken: broken, transport: &http.Transport{
		Protocols:              protocols,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHead,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout, WriteByteTimeout: pingAfter + pingTimeout},
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			secured, _ := ctx.Value(securedKey{}).(*tls.Conn)
			return secured, nil
		},
	}}
}

// start returns the connection with one stream reserved.
func (s *http2Support) start(ctx context.Context, secured *tls.Conn, to *url.URL) (*http.ClientConn, error) {
	c, err := s.transport.NewClientConn(context.WithValue(ctx, securedKey{}, secured), "https", hostPort(to))
	if err == nil {
		err = c.Reserve()
	}
	if err != nil {
		return nil, s.fallBack(to.Host, err)
	}
	return c, nil
}

func (s *http2Support) isBroken(host string) bool {
	since, ok := s.broken.Peek(host)
	return ok && time.Since(since) < brokenLifetime
}

// fallBack turns host over to HTTP/1.1, and returns err saying so.
func (s *http2Support) fallBack(host string, err error) error {
	s.broken.Add(host, time.Now())
	if isTimeout(err) || isJudged(err) {
		return err
	}
	return fail(classify.Transport, failure.CodeHTTP2, "HTTP/2 failed, so the next attempt uses HTTP/1.1: "+err.Error())
}

// retryHTTP2 offers HTTP/2 again after a failed handshake, since host may speak nothing else.
func (s *http2Support) retryHTTP2(host string) { s.broken.Remove(host) }

// A stream reads an HTTP/2 body under the exchange's timeouts.
type stream struct {
	x     *exchange
	body  io.Reader
	timer *time.Timer
	err   error // what the connection failed with, unlike a limit of ours
}

func (s *stream) Read(p []byte) (int, error) {
	s.timer.Reset(time.Until(s.x.ioDeadline()))
	n, err := s.body.Read(p)
	s.timer.Stop() // between reads the body may wait for room
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (x *exchange) overHTTP2(parent context.Context, c *conn, reused bool) error {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	s := &stream{x: x, timer: time.AfterFunc(time.Until(x.ioDeadline()), cancel)}
	defer s.timer.Stop()

	err := s.roundTrip(ctx, c.http2)
	x.sent = x.sent || x.resp.Status != 0 || !unprocessed(s.err)
	if s.err == nil || parent.Err() != nil {
		x.client.pool.release(c, true)
		return err
	}
	reset, isReset := errors.AsType[http2.StreamError](s.err)
	streamBroke := isReset && reset.Code != http2.ErrCodeRefusedStream
	if ctx.Err() != nil {
		err = os.ErrDeadlineExceeded
	} else {
		x.stale = x.resp.Status == 0 && !streamBroke
	}
	x.client.pool.release(c, false)

	// Any connection dies some day. One that never answered, or that breaks a
	// stream, says something of the origin.
	if streamBroke || !reused && x.resp.Status == 0 {
		return x.client.http2.fallBack(x.path.host, err)
	}
	return err
}

// unprocessed reports whether the server has said that it did not process a
// stream: by refusing it, or by a GOAWAY that leaves it out (RFC 9113, 8.7).
// net/http has no type for the second, only an error's text, which a test pins.
func unprocessed(err error) bool {
	if reset, ok := errors.AsType[http2.StreamError](err); ok {
		return reset.Code == http2.ErrCodeRefusedStream
	}
	return err != nil && err.Error() == "http2: Transport received Server's graceful shutdown GOAWAY"
}

func (s *stream) roundTrip(ctx context.Context, c *http.ClientConn) error {
	x, began := s.x, time.Now()
	resp, err := c.RoundTrip(x.http2Request().WithContext(ctx))
	x.resp.Latency = time.Since(began)
	if err != nil {
		s.err = err
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	for name, values := range resp.Header {
		for _, value := range values {
			x.resp.WireBytes += int64(len(name) + len(value))
		}
	}
	if x.hasNoBody(resp.StatusCode) {
		return x.receive(resp.StatusCode, resp.Header, http.NoBody, 0)
	}
	s.body = resp.Body
	return x.receive(resp.StatusCode, resp.Header, s, resp.ContentLength)
}

func (x *exchange) http2Request() *http.Request {
	host := x.fields[0].value
	header := make(http.Header, len(x.fields))
	header["User-Agent"] = nil // or net/http would add its own
	for _, f := range x.fields[1:] {
		header[f.name] = append(header[f.name], f.value)
	}
	req := &http.Request{
		Method: x.req.Method,
		URL:    &url.URL{Scheme: "https", Host: host, Opaque: "//" + host + x.target}, // Opaque is sent as it is
		Header: header,
	}
	if x.req.Body != "" {
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(x.req.Body)), int64(len(x.req.Body))
	}
	return req
}
