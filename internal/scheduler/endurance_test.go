package scheduler_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

const slow = "allow_networks: [127.0.0.0/8]\ndefaults: {rate: 1/h, robots: ignore}\n"

// A watched store counts how often each part of the input is read.
type watched struct {
	store.Store
	mu    sync.Mutex
	reads int
}

func (w *watched) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Contains(key, "/input/") {
		w.reads++
	}
	return w.Store.Get(ctx, key)
}

func (w *watched) inputReads() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reads
}

func (r *rig) watchedScheduler(yaml string) (*scheduler.Scheduler, *watched) {
	w := &watched{Store: r.store}
	s := scheduler.New(scheduler.Options{Ledger: r.ledger, Store: w, Memory: r.store, Config: parse(yaml), SpoolDir: r.t.TempDir()})
	r.spawn(s.Run)
	return s, w
}

func (r *rig) keys(prefix string) (keys []string) {
	for key, err := range r.store.List(r.t.Context(), prefix) {
		check(r.t, err)
		keys = append(keys, key)
	}
	return keys
}

func TestStandbyHasReadTheJobBeforeItLeads(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	first, stop := r.scheduler(slow)
	r.submit(first, site.URLs("/p", 20))
	r.until(first, "the first page", func(j status.Job) bool { return j.Completed == 1 })
	second, reads := r.watchedScheduler(brisk)
	testkit.Eventually(t, "the standby to read the input", func() bool { return reads.inputReads() == 1 })
	stop()
	r.finished(second, 20, 0)
	if reads.inputReads() != 1 || len(site.Hits()) != 20 {
		t.Errorf("the input was read %d times, for %d requests", reads.inputReads(), len(site.Hits()))
	}
}

func TestAStoppedLeaderGoesOnUntilItsStandbyHasReadTheStore(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	first, stop := r.scheduler("allow_networks: [127.0.0.0/8]\ndefaults: {rate: 50/s}")
	r.submit(first, site.URLs("/p", 100))
	slowStore := &watched{Store: r.store}
	slowStore.mu.Lock() // which holds up its reads
	letRead := sync.OnceFunc(slowStore.mu.Unlock)
	defer letRead()
	second := scheduler.New(scheduler.Options{Ledger: r.ledger, Store: slowStore, Memory: r.store, Config: parse(brisk), SpoolDir: t.TempDir()})
	r.spawn(second.Run)
	testkit.Eventually(t, "the standby to say that it is behind", func() bool { return must(r.ledger.CatchingUp(t.Context())) })

	go stop()
	site.WaitHits(min(len(site.Hits())+25, 100))
	if _, leading := first.Leader(); !leading {
		t.Error("the leader left while its standby could not take over")
	}
	letRead()
	stop()
	r.finished(second, 100, 0)
}

func TestNewTermInOneProcessReplaysNothing(t *testing.T) {
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	s, reads := r.watchedScheduler(slow)
	r.submit(s, site.URLs("/p", 300))
	r.until(s, "the first page", func(j status.Job) bool { return j.Completed == 1 })
	s.Reload(parse(brisk+`sources: {named: {hosts: ["127.0.0.1:*"]}}`), nil)
	r.until(s, "more pages", func(j status.Job) bool { return j.Completed > 20 })
	check(t, r.ledger.Redis().HIncrBy(ctx, "heed:leader", "tick", -3).Err()) // as if Redis had lost writes
	r.finished(s, 300, 0)
	if reads.inputReads() != 0 || len(site.Hits()) != 300 {
		t.Errorf("the input was read %d times, for %d requests", reads.inputReads(), len(site.Hits()))
	}
}

func TestDamageStaysWithItsJob(t *testing.T) {
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	s, stop := r.scheduler(brisk)
	r.submit(s, site.URLs("/p", 3))
	r.finished(s, 3, 0)
	stop()
	damaged := func(j status.Job) bool { return j.State == status.Damaged }
	lost := slices.DeleteFunc(r.keys(journal.Prefix("job")), func(key string) bool { return strings.Contains(key, "/packs/") })
	for i, key := range lost {
		data := must(store.ReadAll(ctx, r.store, key))
		check(t, r.store.Delete(ctx, key))
		s, stop = r.scheduler(brisk)
		named, _, _ := strings.Cut(r.until(s, "the damage to show", damaged).Reason, " ")
		if !strings.HasPrefix(key, strings.TrimSuffix(named, "*")) {
			t.Errorf("without %s, the reason names %s", key, named)
		}
		_, _, err := s.Open(ctx, scheduler.Spec{Name: "job"})
		if !errors.Is(err, scheduler.ErrDamaged) || !errors.Is(s.Flush(ctx, "job"), scheduler.ErrDamaged) {
			t.Errorf("without %s, opening the job got %v", key, err)
		}
		_, _, err = s.Open(ctx, scheduler.Spec{Name: "other"})
		check(t, errors.Join(err, s.Seal(ctx, "other")))
		if i == len(lost)-1 {
			break
		}
		check(t, errors.Join(store.PutBytes(ctx, r.store, key, data), s.Flush(ctx, "job")))
		r.finished(s, 3, 0)
		stop()
	}
	check(t, s.Delete(ctx, "job"))
	if left := r.keys(journal.Prefix("job")); len(left) > 0 || len(site.Hits()) != 3 {
		t.Errorf("%v is left, after %d requests", left, len(site.Hits()))
	}
}

func TestAFinishedJobIsReadThrough(t *testing.T) {
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	s, stop := r.scheduler(brisk)
	r.submit(s, site.URLs("/p", 3))
	r.finished(s, 3, 0)
	for _, folder := range []string{"input/", "journal/", "packs/"} {
		stop()
		key := r.keys(journal.Prefix("job") + folder)[0]
		data := must(store.ReadAll(ctx, r.store, key))
		check(t, store.PutBytes(ctx, r.store, key, data[:len(data)/2]))
		s, stop = r.scheduler(brisk)
		reason := r.until(s, "the damage to show", func(j status.Job) bool { return j.State == status.Damaged }).Reason
		if err := s.Flush(ctx, "job"); !strings.HasPrefix(reason, key) || !errors.Is(err, scheduler.ErrDamaged) {
			t.Errorf("with %s spoilt, the reason is %q, and a second look gives %v", key, reason, err)
		}
		check(t, errors.Join(store.PutBytes(ctx, r.store, key, data), s.Flush(ctx, "job")))
		r.finished(s, 3, 0)
	}
}

func TestLossUnderARunningJobStopsIt(t *testing.T) {
	r, site, ctx := newRig(t), testkit.NewSite(t, nil), t.Context()
	s, _ := r.scheduler(slow)
	r.submit(s, site.URLs("/p", 5))
	r.until(s, "the first page", func(j status.Job) bool { return j.Completed == 1 })
	check(t, s.Flush(ctx, "job"))
	check(t, r.store.Delete(ctx, r.keys(journal.Prefix("job") + "journal/")[0]))
	if err := s.Flush(ctx, "job"); !errors.Is(err, scheduler.ErrDamaged) || must(s.Job(ctx, "job")).State != status.Damaged {
		t.Errorf("got %v", err)
	}
}

func TestJobThatLostItsNameIsListedAgain(t *testing.T) {
	r, site := newRig(t), testkit.NewSite(t, nil)
	s, stop := r.scheduler(slow)
	r.submit(s, site.URLs("/p", 5))
	stop()
	check(t, r.store.Delete(t.Context(), "names/job"))
	s = scheduler.New(scheduler.Options{Ledger: r.ledger, Store: r.store, Memory: r.store, Config: parse(brisk)})
	r.spawn(s.Run)
	r.finished(s, 5, 0)
	if names := r.keys("names/"); len(names) != 1 {
		t.Errorf("the names are %v", names)
	}
}
