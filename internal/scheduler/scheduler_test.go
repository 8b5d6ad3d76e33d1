package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/redisconn"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/worker"
	"github.com/heed/heed/pkg/tasks"
)

const brisk = "allow_networks: [127.0.0.0/8]\ndefaults: {rate: 200/s, robots: ignore}\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(yaml string) *config.Config {
	return must(config.Parse("test", []byte(yaml), config.Overrides{}))
}

// A rig is a real Redis, a store and a worker, for schedulers to lead.
type rig struct {
	t      *testing.T
	ledger *ledger.Ledger
	store  store.Store
	broken atomic.Bool // the schedulers cannot write
}

// newIdleRig leaves out the worker.
func newIdleRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	conn := must(redisconn.Open(t.Context(), redisconn.Private(testkit.Redis(t), "")))
	t.Cleanup(func() { _ = conn.Close() })
	return &rig{t: t, ledger: must(ledger.Open(t.Context(), conn.Client)), store: storetest.Folder(t)}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := newIdleRig(t)
	r.spawn(worker.New(worker.Options{
		Ledger: r.ledger, Store: r.store, Bodies: bodies.NewPacker(r.store), Name: "w", Slots: 16, Grace: time.Second,
	}).Run)
	return r
}

func (r *rig) spawn(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) scheduler(yaml string) (_ *scheduler.Scheduler, stop func()) {
	faulty := storetest.Faulty{Store: r.store, Hook: func(_ string, do func() error) error {
		if r.broken.Load() {
			return store.ErrFull
		}
		return do()
	}}
	s := scheduler.New(scheduler.Options{Ledger: r.ledger, Store: faulty, Memory: faulty, Config: parse(yaml), SpoolDir: r.t.TempDir()})
	return s, r.spawn(s.Run)
}

func (r *rig) submit(s *scheduler.Scheduler, urls []string) {
	r.t.Helper()
	ctx := r.t.Context()
	check(r.t, s.Wait(ctx))
	_, _, err := s.Open(ctx, scheduler.Spec{Name: "job"})
	check(r.t, errors.Join(err, s.Add(ctx, "job", "list", rowsOf(urls)), s.Seal(ctx, "job")))
}

func rowsOf(urls []string) (rows []journal.Task) {
	for _, u := range urls {
		task := tasks.Task{URL: u}
		rows = append(rows, journal.Task{ID: task.ID(), Task: task})
	}
	return rows
}

func (r *rig) until(s *scheduler.Scheduler, what string, holds func(status.Job) bool) (job status.Job) {
	r.t.Helper()
	testkit.Eventually(r.t, what, func() bool {
		var err error
		job, err = s.Job(r.t.Context(), "job")
		return err == nil && holds(job)
	})
	return job
}

func (r *rig) finished(s *scheduler.Scheduler, completed, failed int) status.Job {
	r.t.Helper()
	job := r.until(s, "the job's end", func(j status.Job) bool { return j.State == status.Finished })
	if job.Completed != completed || job.Failed != failed || job.Discovered != completed+failed {
		r.t.Fatalf("the job ended with %+v, want %d completed and %d failed", job.Counts, completed, failed)
	}
	return job
}

func TestStandbyTakesOverAndRefetchesNothing(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	first, stop := r.scheduler(brisk)
	r.submit(first, site.URLs("/p", 200))
	second, _ := r.scheduler(brisk)
	r.until(first, "some pages", func(j status.Job) bool { return j.Completed > 20 })
	if _, err := second.Job(t.Context(), "job"); !errors.Is(err, scheduler.ErrNotLeading) {
		t.Errorf("a standby answered: %v", err)
	}
	stop()
	r.finished(second, 200, 0)
	if hits := len(site.Hits()); hits != 200 {
		t.Errorf("%d requests for 200 pages", hits)
	}
}

func TestFinishedJobGrowsAndIsRetried(t *testing.T) {
	var mended atomic.Bool
	r, site := newRig(t), testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/p1" && !mended.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
		testkit.Page(w, req)
	})
	s, stop := r.scheduler(brisk)
	r.submit(s, site.URLs("/p", 3))
	ended := r.finished(s, 2, 1).Finished
	r.submit(s, site.URLs("/p", 3))
	if again := r.finished(s, 2, 1).Finished; !again.Equal(ended) {
		t.Errorf("with nothing to do, the job's end moved from %s to %s", ended, again)
	}
	r.submit(s, site.URLs("/p", 5))
	r.finished(s, 4, 1)
	stop()

	s, _ = r.scheduler(brisk)
	check(t, s.Wait(t.Context()))
	mended.Store(true)
	if n := must(s.Retry(t.Context(), "job", scheduler.Filter{Source: "elsewhere"})); n != 0 {
		t.Errorf("%d tasks of another source were retried", n)
	}
	must(s.Retry(t.Context(), "job", scheduler.Filter{}))
	if job := r.finished(s, 5, 0); job.Attempts != 6 || len(site.Hits()) != 6 {
		t.Errorf("%d attempts and %d requests, want 6", job.Attempts, len(site.Hits()))
	}
}

func TestFailingStoreStallsAndLosesNothing(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	s, _ := r.scheduler(brisk)
	r.submit(s, site.URLs("/p", 600))
	r.broken.Store(true)
	r.until(s, "the stall", func(j status.Job) bool {
		return j.Stalled != nil && j.Stalled.Code == status.StoreFull && j.InFlight == 0
	})
	if _, _, err := s.Open(t.Context(), scheduler.Spec{Name: "another"}); !errors.Is(err, scheduler.ErrFull) {
		t.Errorf("a new job got %v, want ErrFull", err)
	}
	r.broken.Store(false)
	r.finished(s, 600, 0)
	ends := 0
	for e, err := range journal.Events(t.Context(), r.store, "job") {
		if check(t, err); e.End != nil {
			ends++
		}
	}
	if ends != 600 || len(site.Hits()) != 600 {
		t.Errorf("%d endings and %d requests, want 600", ends, len(site.Hits()))
	}
}

func TestReloadRegroupsSourcesAndKeepsAGoodConfig(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	urls := site.URLs("/p", 20)
	s, _ := r.scheduler("allow_networks: [127.0.0.0/8]\ndefaults: {rate: 1/h, robots: ignore}")
	r.submit(s, urls)
	r.until(s, "the first page", func(j status.Job) bool { return j.Completed == 1 })
	s.Reload(nil, errors.New("line 3 is bad"))
	if fleet := must(s.Fleet(t.Context())); fleet.ConfigError != "line 3 is bad" {
		t.Errorf("the fleet says %+v", fleet)
	}
	s.Reload(parse(brisk+`sources: {named: {hosts: ["127.0.0.1:*"]}}`), nil)
	r.finished(s, 20, 0)
}

func TestCallThatOutlivesItsTermIsToBeRepeated(t *testing.T) {
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	var s *scheduler.Scheduler
	var regroup atomic.Pointer[config.Config] // ends the term during the next write
	hooked := storetest.Faulty{Store: r.store, Hook: func(_ string, do func() error) error {
		if c := regroup.Swap(nil); c != nil {
			s.Reload(c, nil)
		}
		return do()
	}}
	s = scheduler.New(scheduler.Options{Ledger: r.ledger, Store: hooked, Memory: r.store, Config: parse(`sources: {first: {hosts: ["127.0.0.1:*"]}}`)})
	r.spawn(s.Run)
	check(t, s.Wait(ctx))
	for i, call := range []func() error{
		func() error { _, _, err := s.Open(ctx, scheduler.Spec{Name: "job"}); return err },
		func() error { return s.Add(ctx, "job", "list", rowsOf(site.URLs("/p", 3))) },
	} {
		in := must(s.Sources(ctx, "", 0))[0].Name // which must be in use for its loss to end the term
		check(t, errors.Join(s.Command(ctx, in, scheduler.Pause), s.Command(ctx, in, scheduler.Resume)))
		regroup.Store(parse(brisk + fmt.Sprintf(`sources: {s%d: {hosts: ["127.0.0.1:*"]}}`, i)))
		if err := call(); !errors.Is(err, scheduler.ErrNotLeading) {
			t.Fatalf("call %d got %v, want ErrNotLeading", i, err)
		}
		testkit.Eventually(t, "the next term", func() bool { return call() == nil })
	}
	check(t, s.Seal(ctx, "job"))
	r.finished(s, 3, 0)
}

func TestRetentionDeletesFinishedJobs(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	s, _ := r.scheduler(brisk + "retention: 1s")
	r.submit(s, site.URLs("/p", 2))
	testkit.Eventually(t, "the job's deletion", func() bool {
		_, err := s.Job(t.Context(), "job")
		return errors.Is(err, scheduler.ErrNoJob)
	})
	for key, err := range r.store.List(t.Context(), journal.Prefix("job")) {
		check(t, err)
		t.Errorf("%s is left", key)
	}
}
