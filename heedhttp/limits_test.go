package heedhttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/heedhttp"
	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

// quick is a source that holds nothing back.
const quick = "rate: 200/s, robots: ignore, retry: {server: {base: 1ms, cap: 2ms}, transport: {base: 1ms, cap: 2ms}}"

func TestClientsAndAJobShareOneRate(t *testing.T) {
	f := startFleet(t, "rate: 20/s", nil)
	began := time.Now()
	f.crowd(15)
	// A busy machine can only make a request late, so each is held to the start and not to its neighbours.
	hits := f.site.Hits()
	for i, hit := range hits {
		if since := hit.At.Sub(began); float64(i+1) > 20*since.Seconds()+2 {
			t.Fatalf("%d requests came within %s", i+1, since)
		}
	}
	if len(hits) != 3*15+1 || f.site.Count("/robots.txt") != 1 {
		t.Errorf("got %d requests, %d of them for robots.txt", len(hits), f.site.Count("/robots.txt"))
	}
}

func TestClientsAndAJobShareOneConcurrency(t *testing.T) {
	var mu sync.Mutex
	var busy, most int
	count := func(by int) {
		mu.Lock()
		defer mu.Unlock()
		busy += by
		most = max(most, busy)
	}
	f := startFleet(t, quick+", concurrency: 2", func(w http.ResponseWriter, r *http.Request) {
		count(1)
		time.Sleep(50 * time.Millisecond)
		count(-1)
		testkit.Page(w, r)
	})
	f.crowd(9)
	if most != 2 {
		t.Errorf("at most %d requests were in flight, want 2", most)
	}
}

func TestOneRetryAfterSilencesAll(t *testing.T) {
	for _, who := range []string{"/job/2", "/client0/2"} {
		t.Run(who, func(t *testing.T) {
			var told atomic.Bool
			// With one slot, nothing else can be on its way when the answer is given.
			f := startFleet(t, quick+", concurrency: 1", func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == who && !told.Swap(true) {
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				testkit.Page(w, r)
			})
			f.crowd(9)
			hits := f.site.Hits()
			i := slices.IndexFunc(hits, func(h testkit.Hit) bool { return h.Path == who })
			if gap := hits[i+1].At.Sub(hits[i].At); gap < time.Second || f.site.Count(who) != 2 {
				t.Errorf("%s came %s after the 429, and %s was asked for %d times", hits[i+1].Path, gap, who, f.site.Count(who))
			}
		})
	}
}

func TestAWaitTooLongIsAnErrorWithItsEnd(t *testing.T) {
	f := startFleet(t, quick, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, err := f.get(f.client(heedhttp.Options{}), "/first")
	first := failure(t, err, "http_429")

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = read(f.client(heedhttp.Options{}), f.request(http.MethodGet, "/second", nil).WithContext(ctx))
	second := failure(t, err, "paused")
	for _, e := range []*heedhttp.Error{first, second} {
		if left := time.Until(e.RetryAt); e.Class != classify.Throttled || left < 58*time.Minute || left > 62*time.Minute {
			t.Errorf("got %+v", e)
		}
	}
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil || second.Attempts != 0 || len(f.site.Hits()) != 1 {
		t.Errorf("got %v, with %d requests sent", err, len(f.site.Hits()))
	}
}

func TestClientsAndAJobShareOneRetryBudget(t *testing.T) {
	f := startFleet(t, "rate: 200/s, robots: ignore, retry: {budget: 1/1h, server: {base: 1ms, cap: 2ms}}",
		func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/good" {
				testkit.Page(w, r)
				return
			}
			w.WriteHeader(http.StatusInternalServerError)
		})
	for path, want := range []int{2, 1} {
		_, err := f.get(f.client(heedhttp.Options{}), "/"+string(rune('a'+path)))
		if e := failure(t, err, "retry_budget"); e.Attempts != want || e.Class != classify.Server || time.Until(e.RetryAt) < 30*time.Minute {
			t.Errorf("got %+v, want %d attempts", e, want)
		}
	}
	if _, err := f.get(f.client(heedhttp.Options{}), "/good"); err != nil {
		t.Errorf("a first attempt needs no budget: %v", err)
	}
	f.addWorker()
	f.submit(f.site.URL + "/job")
	testkit.Eventually(t, "the job to wait for the budget", func() bool {
		waits := f.job().Waits
		return len(waits) == 1 && waits[0].Code == "retry_budget"
	})
	if n := f.site.Count("/job"); n != 1 {
		t.Errorf("the job made %d attempts", n)
	}
}

func TestClientsAndAJobShareOneCircuit(t *testing.T) {
	var mended atomic.Bool
	f := startFleet(t, "rate: 200/s, robots: ignore, retry: {server: {attempts: 1}}, breaker: {failures: 3, successes: 1, cooldown: 1h, max_cooldown: 2h}",
		func(w http.ResponseWriter, r *http.Request) {
			if mended.Load() {
				testkit.Page(w, r)
				return
			}
			w.WriteHeader(http.StatusBadGateway)
		})
	one, other := f.client(heedhttp.Options{}), f.client(heedhttp.Options{})
	for _, path := range []string{"/a", "/b", "/c"} {
		_, err := f.get(one, path)
		_ = failure(t, err, "http_502")
	}
	testkit.Eventually(t, "the circuit to open", func() bool { return f.source().Circuit == "open" })
	f.addWorker()
	f.submit(f.site.URL + "/job")
	_, err := f.get(other, "/d")
	if e := failure(t, err, "circuit_open"); e.Class != classify.Server || time.Until(e.RetryAt) < 30*time.Minute || len(f.site.Hits()) != 3 {
		t.Errorf("got %+v, with %d requests sent", e, len(f.site.Hits()))
	}

	mended.Store(true)
	f.check(f.Command(t.Context(), f.sourceName(), scheduler.Resume))
	if _, err := f.get(other, "/d"); err != nil {
		t.Error(err)
	}
	testkit.Eventually(t, "the job to complete", func() bool { return f.job().Completed == 1 })
}

func TestAPermitThatIsNeverReportedExpires(t *testing.T) {
	f := startFleet(t, quick+", concurrency: 1", nil)
	forgetful, request := must(permits.New(f.addr, token)), permit.Request{URL: f.site.URL + "/lost"}
	defer forgetful.CloseIdleConnections()
	grant := must(forgetful.Ask(t.Context(), permit.Ask{Request: request, TimeoutMS: 1}))
	if _, err := f.get(f.client(heedhttp.Options{}), "/next"); err != nil {
		t.Fatal(err)
	}
	if early := grant.Expires.Sub(f.site.Hits()[0].At); early > 100*time.Millisecond {
		t.Errorf("its slot was used %s before it expired", early)
	}
	late := must(forgetful.Report(t.Context(), grant.ID, permit.Report{Request: request, Status: http.StatusNoContent}))
	if late.Permit != permit.Unknown || late.Decision != permit.Accept {
		t.Errorf("a late report: got %+v", late)
	}
	throttle := permit.Report{Request: request, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}}
	must(forgetful.Report(t.Context(), grant.ID, throttle))
	if wait := must(f.Source(t.Context(), f.sourceName())).Wait; wait == nil || time.Until(wait.Until) < 59*time.Minute {
		t.Errorf("after a late report of a wait, the source waits for %+v", wait)
	}
}

func TestRobotsTxtNeedsAWorkerAndIsObeyed(t *testing.T) {
	f := startFleet(t, "rate: 200/s", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			_, _ = io.WriteString(w, "User-agent: *\nDisallow: /private\n")
			return
		}
		testkit.Page(w, r)
	})
	impatient := f.client(heedhttp.Options{Patience: 500 * time.Millisecond})
	testkit.Eventually(t, "the lack of workers to be named", func() bool {
		_, err := f.get(impatient, "/public")
		e, ok := errors.AsType[*heedhttp.Error](err)
		return ok && e.Code == "no_workers"
	})
	f.addWorker()
	c := f.client(heedhttp.Options{})
	_, err := f.get(c, "/private/page")
	if e := failure(t, err, "robots_disallowed"); !strings.Contains(e.Reason, "/private") {
		t.Errorf("got %v", e)
	}
	if _, err := f.get(c, "/public"); err != nil || len(f.site.Hits()) != 2 {
		t.Errorf("got %v, after the requests %+v", err, f.site.Hits())
	}
}

func TestARestartIsRiddenOut(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	f := startFleet(t, quick, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/across" {
			close(arrived)
			<-answer
		}
		testkit.Page(w, r)
	})
	c := f.client(heedhttp.Options{})
	var both sync.WaitGroup
	get := func(path string) {
		both.Go(func() {
			if _, err := f.get(c, path); err != nil || f.site.Count(path) != 1 {
				t.Errorf("%s: got %v, after %d attempts", path, err, f.site.Count(path))
			}
		})
	}
	get("/across")
	<-arrived
	f.stop()
	close(answer)
	get("/meanwhile")
	time.Sleep(300 * time.Millisecond)
	if f.site.Count("/meanwhile") != 0 {
		t.Error("a request was sent with no scheduler")
	}
	f.start()
	both.Wait()
}

func TestNothingIsSentWithoutTheFleet(t *testing.T) {
	f := startFleet(t, quick, nil)
	_, err := f.get(&http.Client{Transport: must(heedhttp.New(heedhttp.Options{Server: f.addr, Token: "wrong"}))}, "/")
	_ = failure(t, err, "unauthorized")

	known := f.client(heedhttp.Options{Patience: 2 * time.Second})
	must(f.get(known, "/"))
	f.stop()
	for _, c := range []*http.Client{known, f.client(heedhttp.Options{})} {
		_, err := f.get(c, "/")
		if e := failure(t, err, "no_scheduler"); strings.Contains(e.Error(), token) || len(f.site.Hits()) != 1 {
			t.Errorf("got %v, with %d requests sent", e, len(f.site.Hits()))
		}
	}
}
