//go:build unix

package integration

import (
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"
)

// steady is a config under which a site has exactly inFlight requests to hold, for as long as it likes.
const (
	steady   = "defaults: {rate: 20/s, concurrency: 4, timeout: {read: 1h, total: 1h}}"
	inFlight = 4
)

// A shop is a site with as many orders to post as pages to get, listed in turn. So whenever it holds
// inFlight requests, there are some of each.
type shop struct {
	*site
	pages, orders, list []string
}

func newShop(t *testing.T, n int) shop {
	s := shop{site: newSite(t, nil)}
	s.pages, s.orders = s.URLs("/page/", n/2), s.URLs("/order/", n/2)
	for i := range s.pages {
		s.list = slices.Concat(s.list, gets(s.pages[i:i+1]), posts(s.orders[i:i+1]))
	}
	return s
}

// wantSurvived checks a delivery after a fault: every page is there, and no order was sent twice. It
// returns how many orders have an unknown outcome.
func (s shop) wantSurvived(d *delivered) (unknown int) {
	s.t.Helper()
	d.wantTasks(slices.Concat(s.pages, s.orders))
	d.wantOutcome(s.pages, "completed", "")
	return d.wantSentOnce(s.site, s.orders)
}

// wantUnharmed checks that a fault cost nothing at all.
func (s shop) wantUnharmed(d *delivered) {
	s.t.Helper()
	d.wantCompleted(slices.Concat(s.pages, s.orders))
	s.wantRepeats(0)
}

// loseWorker has the fleet's only worker vanish with requests in flight, and a second one finish the job.
func loseWorker(f *fleet, s shop, vanish func()) *delivered {
	f.t.Helper()
	f.begin("job", s.site, s.list)
	s.catch(10, inFlight)
	vanish()
	s.release()
	f.addWorker()

	d := f.finish("job")
	if unknown := s.wantSurvived(d); unknown == 0 || unknown > 2*inFlight {
		f.t.Errorf("%d orders have an unknown outcome, want just those that were in flight", unknown)
	}
	s.wantRepeats(2 * inFlight) // as many again may have been answered, and not stored yet
	s.wantLimits(20, inFlight)
	return d
}

func TestKilledWorker(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 40), newFleet(t, steady).start(1)
	loseWorker(f, s, f.workers[0].Kill)
}

func TestKilledWorkerCostsNoAttempt(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	f := newFleet(t, "defaults: {rate: 20/s, retry: {transport: {attempts: 1}}}").start(1)
	pages, keyed := s.URLs("/page/", 3), s.URLs("/order/", 1)
	s.holdAfter(1) // a source has one slot until it has answered a page
	f.submit("job", append(gets(pages), taskLines(keyed, `, "method": "POST", "heed": {"idempotency_key": "order-1"}`)...))
	s.awaitHeld(3)
	f.workers[0].restart()
	s.release()

	f.finish("job").wantCompleted(slices.Concat(pages, keyed))
	for _, h := range s.Hits() {
		if key := h.Header.Get("Idempotency-Key"); h.Path == "/order/0" && key != "order-1" {
			t.Errorf("the order was sent with the key %q", key)
		}
	}
}

func TestFrozenWorkerWakesPastItsLease(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 40), newFleet(t, steady).start(1)
	sleeper := f.workers[0]
	first := loseWorker(f, s, func() { sleeper.Signal(syscall.SIGSTOP) })

	// It wakes to answers that are no longer its own, and tickets that others have used.
	sent := len(s.Hits())
	sleeper.Signal(syscall.SIGCONT)
	f.workers[1].Signal(syscall.SIGTERM)
	wantExit(t, f.workers[1].Process, 0)
	f.prove("proof")
	s.wantTotal("after the worker woke", sent)
	if before, after := first.read("results.jsonl"), f.finish("job").read("results.jsonl"); string(before) != string(after) {
		t.Errorf("the results changed from\n%s\nto\n%s", before, after)
	}
}

func TestWorkerCutOffFromRedis(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 60), newFleet(t, steady).start(0)
	way := newRelay(t, f.redisAddr)
	lonely := f.addWorker("--redis", "redis://"+way.addr)
	f.begin("job", s.site, s.list)
	s.catch(10, inFlight)

	// The site goes on holding its requests: the worker must give them up before their slots are reused.
	way.set(relaySilent)
	sent := len(s.Hits())
	s.awaitHeld(0)
	s.wantTotal("with the only worker cut off", sent)
	s.release()
	if _, err := fetchFrom(http.MethodGet, lonely.url+"/readyz"); err == nil {
		t.Error("a worker without Redis says that it is ready")
	}
	other := f.addWorker()
	s.wantSurvived(f.finish("job"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)

	way.set(relayUp)
	other.Signal(syscall.SIGTERM)
	wantExit(t, other.Process, 0)
	f.prove("proof")
}

func TestSIGTERMRefetchesNothing(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 60), newFleet(t, steady).start(1)
	f.begin("job", s.site, s.list)

	s.catch(10, inFlight)
	worker := f.workers[0]
	worker.Signal(syscall.SIGTERM)
	time.Sleep(pastLease) // a worker that drains keeps its lease
	s.awaitHeld(inFlight)
	s.release()
	wantExit(t, worker.Process, 0)
	worker.restart()

	s.catch(10, inFlight)
	scheduler := f.schedulers[0]
	scheduler.Signal(syscall.SIGTERM)
	wantExit(t, scheduler.Process, 0)
	s.release()
	scheduler.restart()
	s.wantUnharmed(f.finish("job"))
}
