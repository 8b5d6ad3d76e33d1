package main

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func TestADeclaredGroupSharesItsSlots(t *testing.T) {
	var inFlight, crowded atomic.Int32
	var urls []string
	for range 6 {
		urls = append(urls, testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
			if inFlight.Add(1) > 2 {
				crowded.Add(1)
			}
			time.Sleep(10 * time.Millisecond) // long enough for requests to overlap
			inFlight.Add(-1)
			testkit.Page(w, r)
		}).URLs("/", 5)...)
	}
	u := newUser(t)
	u.write("urls.txt", urls...)
	u.write("heed.yaml", "defaults: {rate: 500/s}", "groups: {rack: {networks: [127.0.0.0/8], concurrency: 2}}")
	u.run("heed run urls.txt --config heed.yaml", exit.OK, "30 completed")
	if n := crowded.Load(); n > 0 {
		t.Errorf("%d requests found both slots taken", n)
	}
	u.run("heed sources --config heed.yaml", exit.OK, "@rack", "declared")
}

func TestHostsThatAreThrottledTogetherAreShownAsAGroup(t *testing.T) {
	var urls []string
	for range 8 {
		var asked atomic.Bool
		urls = slices.Concat(urls, testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
			if !asked.Swap(true) {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			testkit.Page(w, r)
		}).URLs("/", 2))
	}
	u := newUser(t)
	u.write("urls.txt", urls...)
	u.write("heed.yaml", "defaults: {rate: 50/s, robots: ignore, retry: {throttled: {base: 10ms}}}")
	u.run("heed run urls.txt --config heed.yaml", exit.OK, "16 completed")
	u.run("heed sources", exit.OK, "@127.0.0.1", "learned")
	u.run("heed sources --groups --json", exit.OK, `"groups": [`, `"learned": true`)
}
