//go:build unix

package integration

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// uneven serves a site where pages under /moved/ redirect, and those under /flaky/ fail once.
func uneven() http.HandlerFunc {
	var failed sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if rest, moved := strings.CutPrefix(path, "/moved/"); moved {
			http.Redirect(w, r, "/new/"+rest, http.StatusFound)
		} else if _, before := failed.LoadOrStore(path, nil); !before && strings.HasPrefix(path, "/flaky/") {
			http.Error(w, "try again", http.StatusInternalServerError)
		} else {
			testkit.Page(w, r)
		}
	}
}

func TestWorkersAndJobsShareOneCeiling(t *testing.T) {
	t.Parallel()
	s := newSite(t, uneven())
	f := newFleet(t, "defaults: {rate: 10/s, concurrency: 8}").start(3)
	pages, moved := slices.Concat(s.URLs("/page/", 40), s.URLs("/flaky/", 3)), s.URLs("/moved/", 30)
	f.submit("pages", pages)
	f.submit("moved", moved)

	d := f.finish("pages")
	d.wantCompleted(pages)
	f.finish("moved").wantCompleted(moved)
	s.wantLimits(10, 8)
	s.wantRepeats(3)
	if n := s.Count("/robots.txt"); n != 1 {
		t.Errorf("robots.txt was fetched %d times, want once for the fleet", n)
	}
	if by := d.completedBy(); len(by) < 2 {
		t.Errorf("the work was not shared: %v", by)
	}
}

func TestLimitsHoldWhilePartsAreKilled(t *testing.T) {
	t.Parallel()
	paced, narrow := newSite(t, uneven()), newSite(t, nil).slow(200*time.Millisecond)
	f := newFleet(t, `
defaults: {rate: 8/s, concurrency: 8}
sources:
  narrow: {hosts: ["`+narrow.source()+`"], rate: 100/s, concurrency: 2}`).start(3)
	urls := slices.Concat(paced.URLs("/moved/", 40), narrow.URLs("/page/", 80))
	f.begin("job", paced, urls)

	for _, m := range []*member{f.workers[0], f.schedulers[0], f.workers[1]} {
		paced.awaitMore(12)
		m.restart()
	}
	f.finish("job").wantCompleted(urls)
	paced.wantLimits(8, 8)
	narrow.wantLimits(100, 2)
}

func TestVolumeOutlivesRestarts(t *testing.T) {
	t.Parallel()
	const budget = 40
	s := newSite(t, nil)
	f := newFleet(t, "defaults: {rate: 10/s, volume: 40/1h}").start(2)
	f.begin("job", s, s.URLs("/page/", 2*budget))

	s.awaitMore(8)
	f.schedulers[0].restart()
	s.awaitMore(8)
	f.startRedis()
	f.awaitWait(s, "volume")
	s.wantTotal("after a new scheduler and then a new Redis", budget)

	spent := max(budget, len(s.Hits()))
	f.restartAll("job")
	f.prove("proof")
	f.awaitWait(s, "volume")
	s.wantTotal("after the whole fleet was replaced", spent)
}

func TestCircuitIsShared(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		testkit.Page(w, r)
	})
	const failures, concurrency = 5, 2
	f := newFleet(t, "defaults: {rate: 20/s, concurrency: 2, breaker: {failures: 5, cooldown: 2s, max_cooldown: 2s}}").start(3)
	urls := s.URLs("/page/", 80)
	f.begin("job", s, urls)

	s.catch(10, concurrency)
	down.Store(true)
	before, began := len(s.Hits()), time.Now()
	s.release()
	f.awaitWait(s, "circuit_open")
	time.Sleep(5 * time.Second)
	probes := int(time.Since(began)/time.Second) + 1 // a cool-down may be spread, down to half its length
	s.wantTotal("in an outage", before+2*failures+concurrency+probes)

	down.Store(false)
	f.finish("job").wantCompleted(urls)
}
