//go:build unix

package integration

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

func onBothEngines(t *testing.T, test func(t *testing.T, env string)) {
	t.Parallel()
	for _, engine := range []string{"builtin", "auto"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			if engine == "auto" {
				testkit.Need(t, "redis-server")
			}
			test(t, "HEED_ENGINE="+engine)
		})
	}
}

func TestLocalRunKilledWithAPostInFlight(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine string) {
		s := newShop(t, 60)
		r := newLocalRun(t, steady, s.list)
		r.env = append(r.env, engine)
		for range 2 {
			run := r.start()
			s.catch(15, inFlight)
			run.Kill()
			s.awaitHeld(0)
			s.release()
		}

		unknown := s.wantSurvived(r.deliver(3))
		if unknown == 0 {
			t.Error("no order has an unknown outcome, though some were in flight")
		}
		s.wantRepeats(4 * inFlight)

		sent := len(s.Hits())
		if again := s.wantSurvived(r.deliver(3, "--retry-failed")); again != unknown {
			t.Errorf("--retry-failed left %d unknown outcomes of %d", again, unknown)
		}
		s.wantTotal("after --retry-failed", sent)
	})
}

func TestCtrlC(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine string) {
		s := newShop(t, 60)
		r := newLocalRun(t, steady, s.list)
		r.env = append(r.env, engine)
		run := r.start()
		s.catch(10, inFlight)
		run.Signal(os.Interrupt)
		run.WaitOutput("interrupted")
		s.release()
		wantExit(t, run, 4)

		d := audit(t, r.out)
		d.wantTasks(slices.Concat(s.pages, s.orders))
		sent := s.sent()
		for u := range d.results {
			if sent[u] > 0 {
				d.wantOutcome([]string{u}, "completed", "")
			} else {
				d.wantOutcome([]string{u}, "deferred", "interrupted")
			}
		}
		s.wantUnharmed(r.deliver(0))
	})
}

func TestCtrlCDoesNotWaitForASilentSite(t *testing.T) {
	t.Parallel()
	s := newShop(t, 30)
	r := newLocalRun(t, steady, s.list)
	run := r.start()
	s.catch(5, inFlight)
	run.Signal(os.Interrupt)
	wantExit(t, run, 4)
	audit(t, r.out).wantTasks(slices.Concat(s.pages, s.orders))

	s.release()
	s.wantSurvived(r.deliver(3))
	s.wantRepeats(inFlight)
}

// manySites lists two pages on each of more sites than a process may have open files.
func manySites(t *testing.T) (sites []*site, urls []string) {
	for range 300 {
		s := newSite(t, nil).slow(200 * time.Millisecond)
		sites, urls = append(sites, s), append(urls, s.URLs("/page/", 2)...)
	}
	return sites, urls
}

func TestFewOpenFilesCostNoPage(t *testing.T) {
	const config = "defaults: {rate: 20/s, robots: ignore, retry: {transport: {attempts: 1}}}"
	t.Parallel()
	for name, deliver := range map[string]func(*testing.T, []string) *delivered{
		"local": func(t *testing.T, urls []string) *delivered {
			r := newLocalRun(t, config, urls)
			r.ulimit, r.env = "-n 256", append(r.env, "HEED_ENGINE=builtin") // which holds both ends of its connections
			return r.deliver(0)
		},
		"fleet": func(t *testing.T, urls []string) *delivered {
			f := newFleet(t, config)
			f.ulimit = "-n 256"
			f.start(1).submit("job", urls)
			return f.finish("job")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sites, urls := manySites(t)
			deliver(t, urls).wantCompleted(urls)
			for _, s := range sites {
				s.wantRepeats(0)
			}
		})
	}
}

// heavy serves ordinary pages, but those under /large/ take 64 KiB.
func heavy(w http.ResponseWriter, r *http.Request) {
	testkit.Page(w, r)
	if strings.HasPrefix(r.URL.Path, "/large/") {
		_, _ = w.Write([]byte(strings.Repeat("<p>More to read</p>", 64<<10/19)))
	}
}

func TestFileSizeLimitStopsARunThatThenResumes(t *testing.T) {
	t.Parallel()
	s := newSite(t, heavy)
	urls := slices.Concat(s.URLs("/page/", 10), s.URLs("/large/", 50))
	r := newLocalRun(t, steady, urls)
	r.ulimit = "-f 60" // blocks of 512 bytes or, in some shells, 1,024
	stopOnFullDisk(r, s, len(urls))

	r.ulimit = ""
	r.deliver(0).wantCompleted(urls)
	s.wantRepeats(2 * inFlight)
}

// stopOnFullDisk checks that a run with no room for its list stops, says why, and fails no task.
func stopOnFullDisk(r *localRun, s *site, listed int) {
	r.t.Helper()
	run := r.start()
	switch code := run.Wait(); code {
	case 4:
		if d := audit(r.t, r.out); d.summary.Failed > 0 || d.summary.Discovered != listed {
			r.t.Errorf("on a full disk, the delivery has %+v", d.summary.counts)
		}
	case 1: // there was no room for the delivery either
	default:
		r.t.Fatalf("exit code %d on a full disk, want 4 or 1", code)
	}
	wantText(r.t, "the output", run.Output(), "no room")
	s.wantTotal("on a full disk", listed-1)
}
