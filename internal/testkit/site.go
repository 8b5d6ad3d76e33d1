package testkit

import (
	"crypto/tls"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Site is a web server on loopback that logs what it is asked.
type Site struct {
	// URL is its origin, such as "http://127.0.0.1:4321".
	URL string

	t    testing.TB
	mu   sync.Mutex
	hits []Hit
}

// A Hit is one request to a Site.
type Hit struct {
	At     time.Time
	From   string // the client's IP address
	Method string
	Path   string
	Query  string
	Header http.Header
}

// NewSite serves handler, or Page if handler is nil, until the test ends.
func NewSite(t testing.TB, handler http.HandlerFunc) *Site {
	t.Helper()
	return serve(t, handler, (*httptest.Server).Start)
}

// NewTLSSite is NewSite over HTTPS, with HTTP/2 on offer.
func NewTLSSite(t testing.TB, c Certificate, handler http.HandlerFunc) *Site {
	t.Helper()
	return serve(t, handler, func(server *httptest.Server) {
		server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{c.pair}}, true
		server.StartTLS()
	})
}

func serve(t testing.TB, handler http.HandlerFunc, start func(*httptest.Server)) *Site {
	if handler == nil {
		handler = Page
	}
	s := &Site{t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		s.mu.Lock()
		s.hits = append(s.hits, Hit{time.Now(), from, r.Method, r.URL.Path, r.URL.RawQuery, r.Header.Clone()})
		s.mu.Unlock()
		handler(w, r)
	}))
	start(server)
	t.Cleanup(func() {
		server.CloseClientConnections() // releases handlers that wait on their request's context
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Page answers with an ordinary HTML page that names its path. It has no
// robots.txt.
func Page(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/robots.txt" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, "<!doctype html><html><head><title>Shop</title></head><body><h1>%s</h1><p>In stock.</p></body></html>",
		html.EscapeString(r.URL.Path))
}

// URLs returns n URLs on the site: prefix followed by 0, 1 and so on.
func (s *Site) URLs(prefix string, n int) []string {
	urls := make([]string, n)
	for i := range urls {
		urls[i] = fmt.Sprint(s.URL, prefix, i)
	}
	return urls
}

// Hits returns the requests so far, in order of arrival.
func (s *Site) Hits() []Hit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hits)
}

// WaitHits returns once the site has had n requests in all.
func (s *Site) WaitHits(n int) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("request %d at %s", n, s.URL), func() bool { return len(s.Hits()) >= n })
}

// Count returns how many times path was requested.
func (s *Site) Count(path string) int {
	return len(slices.DeleteFunc(s.Hits(), func(h Hit) bool { return h.Path != path }))
}
