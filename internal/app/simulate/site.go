package simulate

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A Hit is one request for anything but robots.txt.
type Hit struct {
	At     time.Time
	Target string // the path and query
	Served bool
	// Until is when the trouble that turned it away ends. It is zero if that was this request's alone.
	Until time.Time
}

// A Site is a web server on loopback.
type Site struct {
	// Host is its address and port.
	Host string

	server *http.Server
	shop   http.Handler

	mu      sync.Mutex
	trouble Trouble
	hits    []Hit
}

// StartSite serves the shop behind trouble, which may be nil. The caller must call Close.
func StartSite(trouble Trouble) (*Site, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a simulated site: %w", err)
	}
	s := &Site{Host: listener.Addr().String(), shop: newShop(), trouble: trouble}
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // it ends with Close
	return s, nil
}

// Close stops the site.
func (s *Site) Close() { _ = s.server.Close() }

// URL is the address of a path.
func (s *Site) URL(path string) string { return "http://" + s.Host + path }

// Products returns the URLs of the first n products.
func (s *Site) Products(n int) []string {
	urls := make([]string, n)
	for i := range urls {
		urls[i] = s.URL(fmt.Sprintf("/product/%d", i+1))
	}
	return urls
}

// Hits returns the requests so far, in order.
func (s *Site) Hits() []Hit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hits)
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != robotsPath {
		if rejection := s.record(r.URL.RequestURI()); rejection != nil {
			rejection.write(w)
			return
		}
	}
	s.shop.ServeHTTP(w, r)
}

func (s *Site) record(target string) (rejection *Rejection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hit := Hit{At: time.Now(), Target: target, Served: true}
	if s.trouble != nil {
		rejection = s.trouble(hit.At, target)
	}
	if rejection != nil {
		hit.Served, hit.Until = false, rejection.until
	}
	s.hits = append(s.hits, hit)
	return rejection
}
