package refusal_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/pkg/classify"
)

var (
	noon      = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	forbidden = classify.Verdict{Class: classify.Refused, Reason: "403"}
	page      = refusal.Result{Verdict: forbidden, Page: true}
	probe     = refusal.Result{Verdict: forbidden, Probe: true}
)

func policy() *config.Policy {
	p := &config.Policy{}
	p.Refusal.Cooldown = time.Minute
	return p
}

// checking returns a Watch whose refusals on a route have just brought on a check.
func checking(t *testing.T, p *config.Policy, route string) *refusal.Watch {
	t.Helper()
	w := &refusal.Watch{}
	for n := 1; n <= refusal.InRow; n++ {
		d := w.Refused(noon, p, refusal.Result{Verdict: forbidden, Route: route, Page: true, Volume: 100 + n})
		if (d.Action == refusal.StartCheck) != (n == refusal.InRow) {
			t.Fatalf("refusal %d gives %+v", n, d)
		}
	}
	w.StartCheck(route)
	return w
}

func TestAServedProbeShowsPrivatePages(t *testing.T) {
	w := checking(t, policy(), "")
	if got := w.Served(probe); got != refusal.PassCheck {
		t.Fatalf("got %v", got)
	}
	w.PassCheck()
	if w.Checking() || w.Blocked() {
		t.Error("the source is still shut")
	}
}

func TestARefusedProbeShowsABlockThatOnlyAProbeLifts(t *testing.T) {
	w := checking(t, policy(), "")
	if d := w.Refused(noon, policy(), probe); d.Action != refusal.Blocked || d.Volume != 101 {
		t.Fatalf("got %+v, want a block with the volume at its first refusal", d)
	}
	later := w.Block().NextProbe
	if d := w.Refused(later, policy(), probe); d.Action != refusal.StillBlocked || !w.Block().NextProbe.Equal(later.Add(time.Minute)) {
		t.Errorf("got %+v and %+v", d, w.Block())
	}
	if straggler, probed := w.Served(page), w.Served(probe); straggler != refusal.None || probed != refusal.Lift {
		t.Errorf("a straggler gives %v, and a probe %v", straggler, probed)
	}
}

func TestABlockedProxyIsReplacedIfTheConfigSaysSo(t *testing.T) {
	p := policy()
	p.Refusal.Action = config.Reroute
	w := checking(t, p, "one")
	if d := w.Refused(noon, p, refusal.Result{Verdict: forbidden, Route: "one", Probe: true}); d.Action != refusal.Reroute || w.Blocked() {
		t.Errorf("got %+v, and blocked is %v", d, w.Blocked())
	}
}

func TestACachedProbeCannotHideABlockForEver(t *testing.T) {
	w := &refusal.Watch{}
	for range 200 {
		if d := w.Refused(noon, policy(), page); d.Action == refusal.StartCheck {
			w.StartCheck("")
			w.Served(probe)
			w.PassCheck()
		}
	}
	if !w.Block().Cached {
		t.Errorf("after 200 refused pages the block is %+v", w.Block())
	}
}

// However many pages are private, a source that serves its probes and some pages is never taken for blocking.
func TestPrivatePagesAreNoBlock(t *testing.T) {
	for seed := range uint64(50) {
		random, w := rand.New(rand.NewPCG(seed, 0)), &refusal.Watch{}
		for range 2000 {
			if random.IntN(5) == 0 {
				w.Served(page)
			} else if d := w.Refused(noon, policy(), page); d.Action == refusal.StartCheck {
				w.StartCheck("")
				w.Served(probe)
				w.PassCheck()
			}
		}
		if w.Blocked() {
			t.Fatalf("seed %d: %+v", seed, w.Block())
		}
	}
}
