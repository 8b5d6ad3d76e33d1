package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/web/fetch"
)

// brisk keeps retries short. The worker, which fetches robots.txt, trusts no test's certificate.
const brisk = `defaults:
  rate: 200/s
  retry:
    transport: {base: 1ms, cap: 2ms}
    server: {base: 1ms, cap: 2ms}
    throttled: {base: 1ms, cap: 2ms}
`

// A rig is a proxy on a local fleet, and a client that uses it.
type rig struct {
	*Proxy
	t       testing.TB
	address string
	client  *http.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t testing.TB, engine local.Engine, policy string, adjust func(*Options)) *rig {
	ctx, stop := context.WithCancel(context.Background())
	fleet := must(local.StartForPermits(ctx, local.Options{
		Config: must(config.Parse("", []byte(policy), config.Overrides{})), StateDir: t.TempDir(), Engine: engine, Isolated: true,
	}))
	o := Options{
		Upstream: func(*url.URL) (*url.URL, error) { return nil, nil },
		Patience: time.Minute, Authority: must(NewAuthority()), Tokens: &api.Tokens{}, Guard: fetch.Guard{Trusted: true},
		Log: slog.New(slog.DiscardHandler),
	}
	if adjust != nil {
		adjust(&o)
	}
	o.Permits = api.Permits{Scheduler: fleet.Scheduler, Trusted: o.Guard.Trusted}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r, served := &rig{Proxy: New(o), t: t, address: listener.Addr().String()}, make(chan error)
	go func() { served <- r.Serve(ctx, listener) }()
	r.client = r.newClient(nil)
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
		if err := fleet.Stop(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) clientTLS() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.authority.Certificate())
	return &tls.Config{RootCAs: roots}
}

func (r *rig) newClient(user *url.Userinfo) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", User: user, Host: r.address}), TLSClientConfig: r.clientTLS(),
			DisableCompression: true, MaxIdleConnsPerHost: 256,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// trust has the proxy accept a site's certificate.
func (r *rig) trust(c testkit.Certificate) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(c.File)))
	r.sites.direct.TLSClientConfig = &tls.Config{RootCAs: roots}
}

// An answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   string
}

func read(resp *http.Response) answer {
	defer func() { _ = resp.Body.Close() }()
	return answer{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

func (r *rig) send(method, address, body string, header ...string) answer {
	r.t.Helper()
	req := must(http.NewRequest(method, address, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := r.client.Do(req) //nolint:bodyclose // read closes it
	if err != nil {
		r.t.Fatal(err)
	}
	return read(resp)
}

func (r *rig) get(address string, header ...string) answer {
	r.t.Helper()
	return r.send(http.MethodGet, address, "", header...)
}

// want checks an answer's status, class and code. The site's own has no code.
func (a answer) want(t testing.TB, status int, class, code string) {
	t.Helper()
	if a.status != status || a.header.Get(classHeader) != class || a.header.Get(codeHeader) != code {
		t.Errorf("want %d, %q and %q, got %d, %v, %.300s", status, class, code, a.status, a.header, a.body)
	}
	if code != "" && !strings.Contains(a.body, `"code":"`+code+`"`) {
		t.Errorf("the body is not heed's error: %.300s", a.body)
	}
}

// pages answers robots.txt with a 404, and the rest with handler.
func pages(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		handler(w, r)
	}
}
