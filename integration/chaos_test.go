//go:build unix

package integration

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"
)

var (
	chaosFaults = flag.Int("faults", 12, "how many faults TestChaos inflicts")
	chaosSeed   = flag.Uint64("seed", 1, "the seed of TestChaos; 0 draws one")
)

const (
	chaosSites, chaosPace, chaosConcurrency = 3, 8, 3

	// Faults come in bouts, overlapping. After each bout all is mended, and work must go on.
	faultsInBout = 3
	longestGap   = 1500 * time.Millisecond
	// pastLease outlasts both a worker's lease and a scheduler's term.
	pastLease = 12 * time.Second
	// backlog is how many tasks each bout begins with, so that no fault strikes an idle fleet.
	backlog = chaosSites * chaosPace * 15
)

func TestChaos(t *testing.T) {
	t.Parallel()
	seed := *chaosSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-seed %d -faults %d", seed, *chaosFaults)
	c := newChaos(t, seed)

	work := newChaosWork(t)
	ended := map[string]resultLine{}
	for done, left := 0, 0; done < *chaosFaults; done += faultsInBout {
		if left < backlog {
			c.submit("chaos", work.more(backlog-left))
		}
		c.bout(min(faultsInBout, *chaosFaults-done))
		before := work.requests()
		left = watch(c.fleet, "/jobs/chaos", "work to go on after a bout", func(j apiJob) bool {
			return c.supervise() && (work.requests() >= before+chaosSites*chaosPace || j.State == "finished")
		}).Deferred
		if results, err := c.call(http.MethodGet, "/jobs/chaos/results"); err == nil {
			wantSameEnds(t, ended, decodeLines[resultLine](t, results))
		}
	}
	t.Logf("%d requests were sent among the faults: %v", work.requests(), c.inflicted)

	d := c.finish("chaos")
	wantSameEnds(t, ended, decodeLines[resultLine](t, d.read("results.jsonl")))
	work.audit(d)
}

// wantSameEnds checks that the tasks which had ended still have the same end, and notes the new ones.
func wantSameEnds(t *testing.T, ended map[string]resultLine, results []resultLine) {
	t.Helper()
	for _, r := range results {
		if was, found := ended[r.ID]; found && (r.Outcome != was.Outcome || r.Code != was.Code || r.Attempts != was.Attempts) {
			t.Errorf("%s ended twice: as %+v, and later as %+v", r.URL, was, r)
		}
		if r.Outcome != "deferred" {
			ended[r.ID] = r
		}
	}
}

// chaosWork is a growing list of pages, orders, redirects and pages that fail once, on several sites.
type chaosWork struct {
	sites  []*site
	listed int
	safe   []string
	orders map[*site][]string
}

func newChaosWork(t *testing.T) *chaosWork {
	w := &chaosWork{orders: map[*site][]string{}}
	for range chaosSites {
		w.sites = append(w.sites, newSite(t, uneven()).slow(300*time.Millisecond))
	}
	return w
}

func (w *chaosWork) more(n int) (list []string) {
	kinds := []string{"page", "order", "page", "moved", "page", "order", "page", "page", "flaky", "page"}
	for range n {
		s, kind := w.sites[w.listed%len(w.sites)], kinds[w.listed%len(kinds)]
		u := []string{fmt.Sprintf("%s/%s/%d", s.URL, kind, w.listed)}
		if w.listed++; kind == "order" {
			list, w.orders[s] = append(list, posts(u)...), append(w.orders[s], u...)
		} else {
			list, w.safe = append(list, gets(u)...), append(w.safe, u...)
		}
	}
	return list
}

func (w *chaosWork) requests() (n int) {
	for _, s := range w.sites {
		n += len(s.Hits())
	}
	return n
}

func (w *chaosWork) audit(d *delivered) {
	d.t.Helper()
	all, unknown, repeats := w.safe, 0, 0
	for _, s := range w.sites {
		all = slices.Concat(all, w.orders[s])
		unknown += d.wantSentOnce(s, w.orders[s])
		repeats += s.wantRepeats(math.MaxInt)
		s.wantLimits(chaosPace, chaosConcurrency)
	}
	d.wantTasks(all)
	// A task that three workers have died holding is given up, in case it is what kills them.
	survivors := slices.DeleteFunc(slices.Clone(w.safe), func(u string) bool {
		return d.results[u].Code == "lease_lost" && d.results[u].Attempts >= 3
	})
	d.wantOutcome(survivors, "completed", "")
	d.t.Logf("%+v; %d of %d POSTs have an unknown outcome; %d GETs lost three workers; %d of %d requests were repeated GETs",
		d.summary.counts, unknown, len(all)-len(w.safe), len(w.safe)-len(survivors), repeats, w.requests())
}
