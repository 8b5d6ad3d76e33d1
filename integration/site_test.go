//go:build unix

package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// lateness is allowed for a request to get from the gate to a site's log.
const lateness = 500 * time.Millisecond

// A site is a testkit.Site that can keep its answers back, so that a fault strikes while requests
// are certainly in flight. It has no robots.txt.
type site struct {
	*testkit.Site
	t *testing.T

	mu           sync.Mutex
	delay        time.Duration
	gate         chan struct{} // nil while it answers
	free         int           // requests that pass the gate yet
	held         int
	flying, peak int
	peakAt       time.Time
}

// newSite serves handler, or ordinary pages if that is nil.
func newSite(t *testing.T, handler http.HandlerFunc) *site {
	if handler == nil {
		handler = testkit.Page
	}
	s := &site{t: t}
	s.Site = testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that has gone
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
		} else if s.linger(r) {
			handler(w, r)
		}
	})
	return s
}

// slow makes each answer take d.
func (s *site) slow(d time.Duration) *site {
	s.locked(func() { s.delay = d })
	return s
}

// linger keeps a request in flight, and reports whether its client is still there.
func (s *site) linger(r *http.Request) bool {
	var gate chan struct{}
	var delay time.Duration
	s.locked(func() {
		if s.flying++; s.flying > s.peak {
			s.peak, s.peakAt = s.flying, time.Now()
		}
		if delay = s.delay; s.free > 0 {
			s.free--
		} else if gate = s.gate; gate != nil {
			s.held++
		}
	})
	defer s.locked(func() { s.flying-- })
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
		}
		s.locked(func() {
			if s.gate == gate {
				s.held--
			}
		})
	}
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
	}
	return r.Context().Err() == nil
}

func (s *site) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// holdAfter answers n more requests, and then none until release.
func (s *site) holdAfter(n int) { s.locked(func() { s.gate, s.free = make(chan struct{}), n }) }

func (s *site) release() {
	s.locked(func() {
		close(s.gate)
		s.gate, s.free, s.held = nil, 0, 0
	})
}

// awaitHeld returns once exactly n requests are being held.
func (s *site) awaitHeld(n int) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprintf("the site to hold %d requests", n), func() (done bool) {
		s.locked(func() { done = s.held == n })
		return done
	})
}

// catch lets the site take some more requests, and then holds the next n.
func (s *site) catch(after, n int) {
	s.t.Helper()
	s.holdAfter(after)
	s.awaitHeld(n)
}

func (s *site) awaitMore(n int) {
	s.t.Helper()
	s.WaitHits(len(s.Hits()) + n)
}

// source is the name that heed gives the site.
func (s *site) source() string { return strings.TrimPrefix(s.URL, "http://") }

// sent counts the requests for each URL, less its query.
func (s *site) sent() map[string]int {
	sent := map[string]int{}
	for _, h := range s.Hits() {
		sent[s.URL+h.Path]++
	}
	return sent
}

// wantRepeats checks that at most so many requests were for a page that had been asked for before,
// and that none of those was a POST. It returns their number.
func (s *site) wantRepeats(most int) (repeats int) {
	s.t.Helper()
	seen := map[string]bool{}
	for _, h := range s.Hits() {
		page := (&url.URL{Path: h.Path, RawQuery: h.Query}).String()
		if seen[page] && h.Path != "/robots.txt" {
			repeats++
			if h.Method == http.MethodPost {
				s.t.Errorf("POST %s was sent again at %s", page, h.At.Format(time.StampMilli))
			}
		}
		seen[page] = true
	}
	if repeats > most {
		s.t.Errorf("%d requests were repeats, want at most %d", repeats, most)
	}
	return repeats
}

// wantLimits checks the site's whole log against a ceiling, which allows two requests extra in any
// window, and a concurrency. However long a machine stalls, only the requests in flight come late.
func (s *site) wantLimits(perSecond float64, concurrency int) {
	s.t.Helper()
	hits := s.Hits()
	late := max(perSecond*lateness.Seconds(), float64(concurrency))
	excess := func(first, last int) float64 {
		return float64(last-first+1) - late - perSecond*hits[last].At.Sub(hits[first].At).Seconds()
	}
	first := 0 // of the fullest window that ends at last
	for last := range hits {
		if excess(first, last) < excess(last, last) {
			first = last
		}
		if excess(first, last) > 2 {
			s.t.Errorf("%d requests came in the %v from %s, under a ceiling of %v/s",
				last-first+1, hits[last].At.Sub(hits[first].At), hits[first].At.Format(time.StampMilli), perSecond)
			break
		}
	}
	s.locked(func() {
		if s.peak > concurrency {
			s.t.Errorf("%d requests were in flight at %s, want at most %d", s.peak, s.peakAt.Format(time.StampMilli), concurrency)
		}
	})
}

// wantTotal checks that the site has had at most n requests in all.
func (s *site) wantTotal(when string, n int) {
	s.t.Helper()
	if got := len(s.Hits()); got > n {
		s.t.Errorf("%s, the site has had %d requests, want at most %d", when, got, n)
	}
}

// gets and posts are the lines of a JSON list for some URLs.
func gets(urls []string) []string { return taskLines(urls, "") }

func posts(urls []string) []string { return taskLines(urls, `, "method": "POST", "body": "order"`) }

func taskLines(urls []string, fields string) []string {
	lines := make([]string, len(urls))
	for i, u := range urls {
		lines[i] = fmt.Sprintf(`{"url": %q%s}`, u, fields)
	}
	return lines
}
