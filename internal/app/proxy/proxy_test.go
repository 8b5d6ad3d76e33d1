package proxy

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

func TestWhatTheClientGets(t *testing.T) {
	challenge := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cf-Mitigated", "challenge")
		_, _ = io.WriteString(w, "<title>Just a moment...</title>")
	}
	status := func(code int, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if len(header) > 0 {
				w.Header().Set(header[0], header[1])
			}
			http.Error(w, "the site's own words", code)
		}
	}
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	r := newRig(t, local.Builtin, brisk, nil)
	for name, c := range map[string]struct {
		method      string
		site        http.HandlerFunc
		status      int
		class, code string
		sent        int
	}{
		"a page":                {"GET", testkit.Page, 200, "ok", "", 1},
		"a redirect":            {"GET", status(302, "Location", "/b"), 302, "ok", "", 1},
		"a 404":                 {"GET", status(404), 404, "permanent", "", 1},
		"a 401":                 {"GET", status(401), 401, "auth", "", 1},
		"a 403":                 {"GET", status(403), 403, "refused", "", 1},
		"a challenge in a 200":  {"GET", challenge, 502, "refused", "challenge", 1},
		"a challenge in a 403":  {"GET", status(403, "Cf-Mitigated", "challenge"), 502, "refused", "challenge", 1},
		"a 500 that lasts":      {"GET", status(500), 502, "server", "http_500", 3},
		"a wait of an hour":     {"GET", status(429, "Retry-After", "3600"), 429, "throttled", "http_429", 1},
		"a POST that got a 500": {"POST", status(500), 502, "server", "http_500", 1},
		"a POST that was cut":   {"POST", hangUp, 502, "transport", "outcome_unknown", 1},
	} {
		t.Run(name, func(t *testing.T) {
			site := testkit.NewSite(t, pages(c.site))
			a := r.send(c.method, site.URL+"/a", "")
			a.want(t, c.status, c.class, c.code)
			if sent := site.Count("/a"); sent != c.sent {
				t.Errorf("it was sent %d times, want %d", sent, c.sent)
			}
			if c.code == "" && c.status != http.StatusOK && a.body != "the site's own words\n" {
				t.Errorf("the body is %q", a.body)
			}
		})
	}
}

func TestAWaitHoldsEveryClient(t *testing.T) {
	var asked atomic.Int32
	site := testkit.NewSite(t, pages(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if asked.Add(1) == 1 || r.URL.Path == "/hour" {
			w.Header().Set("Retry-After", r.URL.RawQuery)
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = w.Write(body)
	}))
	r := newRig(t, local.Builtin, brisk, nil)

	// A 429 says that the server did nothing, so even a POST goes again.
	a := r.send(http.MethodPost, site.URL+"/second?1", "an order")
	a.want(t, 200, "ok", "")
	if hits := site.Hits(); a.body != "an order" || len(hits) != 3 || hits[2].At.Sub(hits[1].At) < time.Second {
		t.Errorf("got %q after %v", a.body, hits)
	}

	r.get(site.URL + "/hour?3600")
	a = r.get(site.URL + "/other")
	a.want(t, 429, "throttled", "paused")
	if seconds, _ := strconv.Atoi(a.header.Get("Retry-After")); seconds < 3500 || seconds > 3601 || site.Count("/other") != 0 {
		t.Errorf("Retry-After is %d, and the site has had %v", seconds, site.Hits())
	}

	seen := r.Seen()
	if s := seen[0]; len(seen) != 1 || s.Requests != 3 || s.Attempts[classify.OK] != 1 || s.Attempts[classify.Throttled] != 2 || s.Failures["paused"] != 1 {
		t.Errorf("the proxy saw %+v", seen)
	}
}

func TestClientsShareOnePace(t *testing.T) {
	site, r := testkit.NewSite(t, nil), newRig(t, local.Builtin, "defaults: {rate: 20/s}", nil)
	began := time.Now()
	var clients sync.WaitGroup
	for _, address := range site.URLs("/", 21) {
		clients.Go(func() { r.get(address).want(t, 200, "ok", "") })
	}
	clients.Wait()
	if took := time.Since(began); took < time.Second {
		t.Errorf("robots.txt and 21 pages took %v at 20/s", took)
	}
}

func TestRobotsIsObeyed(t *testing.T) {
	site := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "User-agent: *\nDisallow: /private\n")
	})
	newRig(t, local.Builtin, brisk, nil).get(site.URL+"/private").want(t, 403, "permanent", "robots_disallowed")
	if site.Count("/private") != 0 {
		t.Error("the page was fetched")
	}
}

// rawAnswer writes to a connection, and reads one answer.
func rawAnswer(conn net.Conn, format string, args ...any) answer {
	_, _ = fmt.Fprintf(conn, format, args...)
	return read(must(http.ReadResponse(bufio.NewReader(conn), nil))) //nolint:bodyclose // read closes it
}

func (r *rig) dial() net.Conn {
	conn := must(net.Dial("tcp", r.address))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) connect(host string) net.Conn {
	conn := r.dial()
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host)
	const established = "HTTP/1.1 200 Connection established\r\n\r\n"
	if got := must(io.ReadAll(io.LimitReader(conn, int64(len(established))))); string(got) != established {
		r.t.Fatalf("CONNECT got %q", got)
	}
	return conn
}

func TestMessagesPassAsTheyWereSent(t *testing.T) {
	const target = "/a%2Fb|c?x=1;y=%zz"
	site := testkit.NewSite(t, pages(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil
		w.Header().Set("Heed-Class", "the site's")
		w.Header().Set("Heed-Code", "the site's")
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	host := strings.TrimPrefix(site.URL, "http://")
	r := newRig(t, local.Builtin, brisk+"sources: {shop: {hosts: ['"+host+"'], headers: {X-Key: secret}}}", nil)
	a := rawAnswer(r.dial(), "GET %s%s HTTP/1.1\r\nHost: %s\r\nProxy-Authorization: Basic eDp5\r\nProxy-Connection: keep-alive\r\n"+
		"Connection: Upgrade\r\nUpgrade: h2c\r\nX-Forwarded-For: me\r\nCookie: c=3\r\n\r\n", site.URL, target, host)
	a.want(t, 200, "ok", "")
	if a.body != target || len(a.header["Set-Cookie"]) != 2 || len(a.header["Heed-Class"]) != 1 || a.header["Content-Type"] != nil {
		t.Errorf("the client got %+v", a)
	}
	if got := fmt.Sprint(site.Hits()[1].Header); got != "map[Cookie:[c=3] X-Forwarded-For:[me]]" {
		t.Errorf("the site got %s", got)
	}
}

func TestLargeBodiesStream(t *testing.T) {
	const part = 2 << 20
	more := make(chan struct{})
	site := testkit.NewSite(t, pages(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		received := must(io.Copy(io.Discard, r.Body))
		w.Header().Set("Received", fmt.Sprint(received))
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(make([]byte, part))
		w.(http.Flusher).Flush()
		<-more
		panic(http.ErrAbortHandler)
	}))
	r := newRig(t, local.Builtin, brisk, nil)
	resp := must(r.client.Post(site.URL+"/large", "text/plain", strings.NewReader(strings.Repeat("x", part)))) //nolint:bodyclose // it is, but the linter cannot see through must
	defer func() { _ = resp.Body.Close() }()
	_, err := io.CopyN(io.Discard, resp.Body, part)
	close(more)
	if err != nil || resp.Header.Get("Received") != fmt.Sprint(part) {
		t.Fatalf("the start of the answer: %v, %v", resp.Header, err)
	}
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("an answer that broke off passed for a whole one")
	}

	if a := r.send(http.MethodPut, site.URL+"/once", strings.Repeat("x", part)); a.status != http.StatusBadGateway || site.Count("/once") != 1 {
		t.Errorf("a body that was not kept: got %+v, after %d requests", a, site.Count("/once"))
	}
}

func TestHTTPSIsOpenedAndTheSiteIsVerified(t *testing.T) {
	certificate := testkit.NewCertificate(t)
	site, stranger := testkit.NewTLSSite(t, certificate, nil), testkit.NewTLSSite(t, testkit.NewCertificate(t), nil)
	r := newRig(t, local.Builtin, brisk, nil)
	r.trust(certificate)

	a := r.get(site.URL + "/lamp")
	a.want(t, 200, "ok", "")
	if !strings.Contains(a.body, "/lamp") {
		t.Errorf("the body is %q", a.body)
	}
	a = r.get(stranger.URL + "/lamp")
	a.want(t, 502, "permanent", "bad_certificate")
	if !strings.Contains(a.body, "x509: ") {
		t.Errorf("the error does not say what is wrong with the certificate: %s", a.body)
	}
	r.get(site.URL+"/wrong", "Host", "localhost").want(t, 421, "permanent", codeWrongHost)
	if len(stranger.Hits()) != 0 || site.Count("/wrong") != 0 {
		t.Errorf("the sites got %v and %v", stranger.Hits(), site.Hits())
	}

	settings := r.clientTLS()
	settings.ServerName = "localhost"
	if err := tls.Client(r.connect("LOCALHOST:1"), settings).Handshake(); err != nil {
		t.Errorf("the certificate for a name: %v", err)
	}
}

func TestOnlyProxiedHTTPIsServed(t *testing.T) {
	site, r := testkit.NewSite(t, nil), newRig(t, local.Builtin, brisk, nil)
	host := strings.TrimPrefix(site.URL, "http://")

	rawAnswer(r.dial(), "GET /a HTTP/1.1\r\nHost: %s\r\n\r\n", host).want(t, 400, "permanent", codeNotProxied)
	rawAnswer(r.dial(), "GET ftp://%s/a HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host).want(t, 400, "permanent", "bad_url")
	rawAnswer(r.dial(), "CONNECT localhost HTTP/1.1\r\nHost: localhost\r\n\r\n").want(t, 400, "permanent", "bad_url")
	rawAnswer(r.connect(host), "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host).want(t, 501, "permanent", codeNoTunnel)
	r.get(site.URL, "Connection", "Upgrade", "Upgrade", "websocket").want(t, 501, "permanent", codeNoTunnel)
	if a := rawAnswer(r.connect(host), "HELO me\r\n\r\n"); a.status != http.StatusBadRequest || len(site.Hits()) != 0 {
		t.Errorf("what is not HTTP got %+v, and the site %v", a, site.Hits())
	}
	rawAnswer(r.connect(host), "GET /tunnelled HTTP/1.1\r\nHost: %s\r\n\r\n", host).want(t, 200, "ok", "")
}

func TestForOtherMachinesItWantsATokenAndGuardsAddresses(t *testing.T) {
	site := testkit.NewSite(t, nil)
	r := newRig(t, local.Builtin, brisk, func(o *Options) {
		o.Guard.Trusted = false
		if err := o.Tokens.Set("old,new"); err != nil {
			t.Fatal(err)
		}
	})
	r.get(site.URL).want(t, 407, "permanent", codeUnauthorized)
	r.get(site.URL, "Proxy-Authorization", "Bearer wrong").want(t, 407, "permanent", codeUnauthorized)
	rawAnswer(r.dial(), "CONNECT localhost:1 HTTP/1.1\r\nHost: localhost:1\r\n\r\n").want(t, 407, "permanent", codeUnauthorized)

	r.client = r.newClient(url.UserPassword("anyone", "new"))
	r.get(site.URL).want(t, 403, "permanent", "private_address")
	r.get(strings.Replace(site.URL, "http://127.0.0.1", "https://localhost", 1)).want(t, 403, "permanent", "private_address")
	if hits := site.Hits(); len(hits) != 0 {
		t.Errorf("a private address got %v", hits)
	}
}

func TestAFurtherProxyCarriesTheRequests(t *testing.T) {
	site, further := testkit.NewSite(t, nil), newRig(t, local.Builtin, brisk, nil)
	r := newRig(t, local.Builtin, brisk, func(o *Options) {
		o.Upstream = func(*url.URL) (*url.URL, error) { return &url.URL{Scheme: "http", Host: further.address}, nil }
	})
	r.get(site.URL+"/a").want(t, 200, "ok", "")
	if seen := further.Seen(); len(seen) != 1 || seen[0].Requests != 1 {
		t.Errorf("the further proxy saw %+v", seen)
	}
}

func TestAnAuthorityIsKeptForItsUserAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "proxy")
	certificates := make([]string, 4)
	var starts sync.WaitGroup
	for i := range certificates {
		starts.Go(func() {
			if a, _, err := OpenAuthority(dir); err == nil {
				certificates[i] = string(a.Certificate())
			}
		})
	}
	starts.Wait()
	published := string(must(os.ReadFile(filepath.Join(dir, certificateFile))))
	for _, certificate := range certificates {
		if certificate != published || strings.Contains(published, "PRIVATE") {
			t.Fatalf("one proxy has %q, and the file %q", certificate, published)
		}
	}
	if runtime.GOOS == "windows" {
		return
	}
	if err := os.Chmod(filepath.Join(dir, authorityFile), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, _, err := OpenAuthority(dir); err == nil || !strings.Contains(err.Error(), "other users can read") {
		t.Errorf("a key that all can read: %v", err)
	}
}
