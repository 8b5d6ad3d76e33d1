// Package scrapy_test runs the example spider in real Scrapy.
package scrapy_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
)

const (
	token = "a-token-for-tests"
	// With one slot, nothing else can be on its way when a Retry-After is given.
	policy = "allow_networks: [127.0.0.0/8]\ndefaults: {rate: 10/s, concurrency: 1}"
	rate   = 10
	pages  = 12
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startFleet returns the URL of a fleet that answers nobody until two spiders have called, and
// the time at which they had. Each spider is known by its token.
func startFleet(t *testing.T) (string, func() time.Time) {
	c, err := config.Parse("test", []byte(policy), config.Overrides{})
	check(t, err)
	fleet, err := local.Start(t.Context(), t.TempDir(), local.Options{Config: c, StateDir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { _ = fleet.Stop() })
	tokens := &api.Tokens{}
	check(t, tokens.Set(token+"a,"+token+"b"))
	handler := api.New(api.Options{Scheduler: fleet.Scheduler, Tokens: tokens, Log: slog.New(slog.DiscardHandler)})

	var callers sync.Map
	var count atomic.Int32
	both, began := make(chan struct{}), sync.OnceValue(time.Now)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, known := callers.LoadOrStore(r.Header.Get("Authorization"), true); !known && count.Add(1) == 2 {
			began()
			close(both)
		}
		select {
		case <-both:
			handler.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, began
}

// crawl starts a spider, and returns a function that waits for it and gives each URL's error, if any.
func crawl(t *testing.T, server, name string, urls []string) func() map[string]string {
	list, out := filepath.Join(t.TempDir(), "urls.txt"), filepath.Join(t.TempDir(), "pages.jsonl")
	check(t, os.WriteFile(list, []byte(strings.Join(urls, "\n")), 0o666))
	cmd := exec.Command(testkit.Need(t, "scrapy"), "runspider", "spider.py", "-a", "urls="+list, "-O", out,
		"-s", "TELNETCONSOLE_ENABLED=False", "-L", "INFO")
	cmd.Env = append(os.Environ(), "HEED_SERVER="+server, "HEED_TOKEN="+token+name, "PYTHONDONTWRITEBYTECODE=1", "no_proxy=*")
	spider := testkit.StartCommand(t, cmd)
	return func() map[string]string {
		if code := spider.Wait(); code != 0 || strings.Contains(spider.Output(), "Traceback") {
			t.Fatalf("spider %s exited with %d", name, code)
		}
		text, err := os.ReadFile(out)
		check(t, err)
		errs := map[string]string{}
		for line := range bytes.Lines(text) {
			var item struct{ URL, Error string }
			check(t, json.Unmarshal(line, &item))
			errs[item.URL] = item.Error
		}
		return errs
	}
}

func TestTwoProcessesKeepOneLimitAndOneRetryAfter(t *testing.T) {
	testkit.Need(t, "scrapy")
	var served, throttled atomic.Int32
	var dropped atomic.Bool
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch n := served.Add(1); {
		case r.URL.Path == "/robots.txt":
			_, _ = io.WriteString(w, "User-agent: *\nDisallow: /private\n")
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/here", http.StatusFound)
		case r.URL.Path == "/gone":
			http.NotFound(w, r)
		case r.URL.Path == "/error":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"errors": [{"message": "Unknown field"}], "data": null}`)
		case r.URL.Path == "/cut" && !dropped.Swap(true):
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "<html>")
		case n >= 15 && throttled.CompareAndSwap(0, n):
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			testkit.Page(w, r)
		}
	})
	server, began := startFleet(t)
	a, b := site.URLs("/a/", pages), site.URLs("/b/", pages)
	odd := []string{site.URL + "/moved", site.URL + "/gone", site.URL + "/error", site.URL + "/private", site.URL + "/cut"}
	waitA, waitB := crawl(t, server, "a", slices.Concat(a, odd)), crawl(t, server, "b", b)
	fromA, fromB := waitA(), waitB()

	want := map[string]string{
		site.URL + "/here": "", site.URL + "/cut": "", site.URL + "/gone": "HttpError",
		site.URL + "/error": "error_body", site.URL + "/private": "robots_disallowed",
	}
	for _, u := range slices.Concat(a, b) {
		want[u] = ""
	}
	for u, code := range want {
		got, ok := fromA[u]
		if !ok {
			got, ok = fromB[u]
		}
		if !ok || got != code {
			t.Errorf("%s: got an item: %t, with the error %q; want %q", u, ok, got, code)
		}
	}

	hits := site.Hits()
	for i, hit := range hits {
		if since := hit.At.Sub(began()); float64(i+1) > rate*since.Seconds()+2 {
			t.Fatalf("%d requests came within %s", i+1, since)
		}
	}
	refused := throttled.Load() - 1
	gap := hits[refused+1].At.Sub(hits[refused].At)
	if gap < 2*time.Second || site.Count("/private") != 0 {
		t.Errorf("the site had %s of silence after its 429, and %d requests for /private", gap, site.Count("/private"))
	}
	t.Logf("%d requests in %s, with %s of silence after the 429", len(hits), hits[len(hits)-1].At.Sub(hits[0].At), gap)
}
