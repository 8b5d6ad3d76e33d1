//go:build unix

package main

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func TestRunsAtTheSameTimeKeepTheStrictestRate(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.write("slow.txt", site.URLs("/slow/", 1000)...)
	u.write("fast.txt", site.URLs("/fast/", 20)...)
	slow := u.start("heed run slow.txt --out slow --rate 10/s")
	site.WaitHits(3)
	u.run("heed run fast.txt --out fast --rate 1000/s", exit.OK)
	slow.Kill()

	// Over the whole time, so that a request which the site saw late cannot look like a burst.
	// Requests that wait at the shared gate together pass it in any order.
	hits, first, last := site.Hits(), -1, 0
	for i, hit := range hits {
		if !strings.HasPrefix(hit.Path, "/fast/") {
			continue
		}
		if first < 0 {
			first = i
		}
		last = i
	}
	took := hits[last].At.Sub(hits[first].At)
	if sent := last - first; sent < 25 || float64(sent) > 10*took.Seconds()+5 {
		t.Errorf("the two runs sent %d requests in %v, want them by turns at 10/s", sent, took)
	}

	u.run("heed run fast.txt --out again --rate 1000/s --concurrency 1 --max-time 1m", exit.OK) // no slot is left taken
}

func TestAProxysPauseHoldsARunThatOutlivesIt(t *testing.T) {
	curl := testkit.Need(t, "curl")
	u, site := newUser(t), newSite(t)
	u.write("list.txt", site.URLs("/page/", 1000)...)
	run := u.start("heed run list.txt --rate 5/s --patience 10m")
	site.WaitHits(3)
	u.run("heed proxy --rate 5/s "+curl+" -si "+site.URL+"/busy", exit.OK, " 429")
	u.ends(run, exit.Deferred)
	if site.Count("/page/999") != 0 {
		t.Error("the run went on through the hour that the site asked for")
	}
}

func TestARunSaysWhatRememberedLimitHoldsItBack(t *testing.T) {
	var asked atomic.Int32
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if n := asked.Add(1); n == 5 || n == 6 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		testkit.Page(w, r)
	})
	u := newUser(t)
	u.write("list.txt", site.URLs("/page/", 1000)...)
	first := u.start("heed run list.txt --rate 20/s --concurrency 1")
	site.WaitHits(9)
	first.Signal(os.Interrupt)
	u.ends(first, exit.Deferred)
	u.run("heed run --out next --rate 20/s "+site.URL, exit.OK, "held back", "a limit of", "heed source forget "+hostOf(site))
}
