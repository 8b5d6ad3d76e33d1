package fetch

import (
	"bufio"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

var (
	loopback = Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	page     = "<!doctype html><title>Item</title>" + strings.Repeat("<p>A pine shelf, two metres long.</p>", 80)
)

func newTestClient(t testing.TB) *Client {
	c := NewClient(16)
	c.tls.RootCAs = x509.NewCertPool()
	t.Cleanup(c.Close)
	return c
}

func get(address string) Request { return Request{URL: address, Guard: loopback} }

func do(t testing.TB, c *Client, req Request) (*Response, classify.Verdict) {
	resp, err := c.Do(t.Context(), req)
	t.Cleanup(resp.Close)
	return resp, Judge(err)
}

func wantBody(t *testing.T, c *Client, req Request, want string) *Response {
	t.Helper()
	resp, v := do(t, c, req)
	if got, _ := resp.Body.Bytes(); v.Class != classify.OK || string(got) != want {
		t.Fatalf("got %d bytes %.60q and %+v, want %.60q", len(got), got, v, want)
	}
	return resp
}

func wantFailure(t *testing.T, c *Client, req Request, class classify.Class, code string) classify.Verdict {
	t.Helper()
	_, v := do(t, c, req)
	if v.Class != class || v.Code != code {
		t.Fatalf("got %+v, want %s and %s", v, class, code)
	}
	return v
}

func mustParse(t testing.TB, address string) *url.URL {
	u, err := weburl.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// An origin is a net/http server that counts its connections.
type origin struct {
	*httptest.Server
	opened, closed atomic.Int32
}

func newOrigin(t testing.TB, handler http.HandlerFunc) *origin {
	o := &origin{Server: httptest.NewUnstartedServer(handler)}
	o.Config.ErrorLog = log.New(io.Discard, "", 0)
	o.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			o.opened.Add(1)
		case http.StateClosed:
			o.closed.Add(1)
		}
	}
	t.Cleanup(o.Close)
	return o
}

func (o *origin) plain() *origin {
	o.Start()
	return o
}

// secure starts the origin with a certificate that c trusts.
func (o *origin) secure(c *Client, http2 bool) *origin {
	o.EnableHTTP2 = http2
	o.StartTLS()
	c.tls.RootCAs.AddCert(o.Certificate())
	return o
}

// eachProtocol runs test against handler over HTTP/1.1, with and without TLS, and over HTTP/2.
func eachProtocol(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *Client, *origin)) {
	for _, name := range []string{"plain", "tls", "http2"} {
		t.Run(name, func(t *testing.T) {
			c := newTestClient(t)
			o := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
				if (r.ProtoMajor == 2) != (name == "http2") {
					t.Errorf("the request came by %s", r.Proto)
				}
				handler(w, r)
			})
			if name == "plain" {
				test(t, c, o.plain())
			} else {
				test(t, c, o.secure(c, name == "http2"))
			}
		})
	}
}

func servePage(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }

// listen runs serve for each connection to the address that it returns.
func listen(t testing.TB, serve func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				serve(c)
				_ = c.Close()
			}()
		}
	}()
	return l.Addr().String()
}

// scripted answers the nth request, from 1, with the very bytes that script
// gives, and then closes the connection unless told to keep it.
func scripted(t testing.TB, script func(n int32) (answer string, keep bool)) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return "http://" + listen(t, func(c net.Conn) {
		in := bufio.NewReader(c)
		for keep := true; keep; {
			if _, err := http.ReadRequest(in); err != nil {
				return
			}
			var answer string
			answer, keep = script(requests.Add(1))
			_, _ = io.WriteString(c, answer)
		}
	}), requests
}

func answering(t testing.TB, answer string) string {
	address, _ := scripted(t, func(int32) (string, bool) { return answer, false })
	return address
}

func sayNothing(c net.Conn) { _, _ = io.Copy(io.Discard, c) }
