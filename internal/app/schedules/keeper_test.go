package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

// A fleet stands in for the schedulers and their workers, so that time can be moved. The store is real.
// Each of its jobs takes a while, and finds one record whose price is the job's number.
type fleet struct {
	*testing.T
	store  store.Store
	config *config.Config
	nodes  []*node

	mu      sync.Mutex
	leader  *node
	takes   time.Duration
	jobs    map[string]*fakeJob
	created []string
	// diesAfter, if above 0, is the number of writes and calls after which the leader loses its term to the other node.
	diesAfter int
}

type fakeJob struct {
	status.Job
	rows []journal.Task
}

// A node is one scheduler, with its Keeper.
type node struct {
	*fleet
	store.Store
	keeper *Keeper
	stop   func()
}

// useJournal makes the journal's shared zstd coders. Made inside a bubble, their channels would belong to it.
func useJournal(t *testing.T) {
	f := &fleet{T: t}
	var err error
	f.store, err = store.OpenFolder(t.TempDir())
	f.check(err)
	f.finish(&fakeJob{Job: status.Job{Name: "job"}, rows: make([]journal.Task, 1)}, 0)
	for _, err := range journal.Events(t.Context(), f.store, "job") {
		f.check(err)
	}
}

func inFleet(t *testing.T, test func(*fleet)) {
	useJournal(t)
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{T: t, takes: time.Minute, jobs: map[string]*fakeJob{}}
		var err error
		f.store, err = store.OpenFolder(t.TempDir())
		f.check(err)
		f.config, err = config.Parse("heed.yaml", nil, config.Overrides{})
		f.check(err)
		f.nodes = []*node{{fleet: f, Store: f.store}, {fleet: f, Store: f.store}}
		f.leader = f.nodes[0]
		f.start()
		defer f.stop()
		test(f)
	})
}

func (f *fleet) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) start() {
	for _, n := range f.nodes {
		n.keeper = New(Options{Scheduler: schedulerOf{n}, Store: n, SpoolDir: f.TempDir(), Log: slog.New(slog.DiscardHandler)})
		ctx, cancel := context.WithCancel(f.Context())
		var running sync.WaitGroup
		running.Go(func() { n.keeper.Run(ctx) })
		n.stop = func() { cancel(); running.Wait() }
	}
}

func (f *fleet) stop() {
	for _, n := range f.nodes {
		n.stop()
	}
}

func (f *fleet) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fleet) handOver() { f.leader = f.nodes[1-slices.Index(f.nodes, f.leader)] }

func (f *fleet) leading() (k *Keeper) {
	f.set(func() { k = f.leader.keeper })
	return k
}

// runUntil lets time pass until a moment of the year 2000, in which the fake clock starts.
func (f *fleet) runUntil(moment string) {
	until, err := time.Parse("2006-01-02 15:04", "2000-"+moment)
	f.check(err)
	time.Sleep(time.Until(until) + time.Second)
	synctest.Wait()
}

func (f *fleet) downUntil(moment string) {
	f.stop()
	f.runUntil(moment)
	f.start()
}

func (f *fleet) add(spec status.ScheduleSpec) {
	f.Helper()
	spec.Name = "prices"
	_, _, err := f.leading().Add(f.Context(), spec, func(yield func(journal.Task, error) bool) {
		yield(journal.Task{Task: tasks.Task{URL: "https://shop.example/1"}}, nil)
	})
	f.check(err)
}

func (f *fleet) schedule() status.Schedule {
	f.Helper()
	s, err := f.leading().Schedule(f.Context(), "prices")
	f.check(err)
	return s
}

// wantJobs checks the times in the names of all the jobs that were ever created.
func (f *fleet) wantJobs(times string) {
	f.Helper()
	f.set(func() {
		if got := strings.NewReplacer("prices.2000-", "", "00Z", "").Replace(strings.Join(f.created, " ")); got != times {
			f.Errorf("the jobs are %s, want %s", got, times)
		}
	})
}

// act does something as the leader, which may die just after it.
func (n *node) act(do func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.leader != n {
		return scheduler.ErrNotLeading
	}
	err := do()
	n.diesAfter--
	if n.diesAfter == 0 {
		n.handOver()
		return scheduler.ErrNotLeading
	}
	return err
}

func (n *node) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	return n.act(func() error { return n.Store.Put(ctx, key, r, size) })
}

func (n *node) Config() *config.Config { return n.config }

func (n *node) Leader() (_ string, self bool) {
	n.set(func() { self = n.leader == n })
	return "", self
}

func (n *node) Job(_ context.Context, name string) (job status.Job, err error) {
	n.set(func() {
		switch {
		case n.leader != n:
			err = scheduler.ErrNotLeading
		case n.jobs[name] == nil:
			err = scheduler.ErrNoJob
		default:
			job = n.jobs[name].Job
		}
	})
	return job, err
}

func (n *node) Jobs(context.Context, string, int) (jobs []status.Job, _ error) {
	n.set(func() {
		for _, j := range n.jobs {
			jobs = append(jobs, j.Job)
		}
	})
	return jobs, nil
}

func (n *node) SaveComparison(_ context.Context, name string, c journal.Comparison) error {
	return n.act(func() error {
		n.jobs[name].RecordChanges = &c.RecordChanges
		return nil
	})
}

func (n *node) Open(ctx context.Context, spec scheduler.Spec) (status.Job, bool, error) {
	return status.Job{}, false, n.act(func() error {
		if n.jobs[spec.Name] == nil {
			n.jobs[spec.Name] = &fakeJob{Job: status.Job{Name: spec.Name, Schedule: spec.Schedule, State: status.Running, Receiving: true}}
			n.created = append(n.created, spec.Name)
		}
		return journal.SaveJob(ctx, n.store, journal.Job{Name: spec.Name})
	})
}

func (n *node) Add(_ context.Context, name, _ string, parts ...[]journal.Task) error {
	return n.act(func() error {
		n.jobs[name].rows = parts[0]
		return nil
	})
}

func (n *node) Seal(_ context.Context, name string) error {
	return n.act(func() error {
		if j, price := n.jobs[name], len(n.created); j.Receiving {
			j.Receiving = false
			time.AfterFunc(n.takes, func() { n.finish(j, price) })
		}
		return nil
	})
}

func (f *fleet) finish(j *fakeJob, price int) {
	end := &journal.End{Task: j.rows[0], Outcome: tasks.Completed}
	end.Task.ID, end.Answer.Shape = end.Task.Task.ID(), &journal.Shape{}
	end.Answer.Records = []json.RawMessage{fmt.Appendf(nil, `{"price":%d}`, price)}
	w, err := journal.NewWriter(f.Context(), f.store, j.Name)
	if err == nil {
		err = w.Append(f.Context(), []journal.Event{{End: end}})
	}
	if err != nil {
		f.Error(err)
	}
	f.set(func() { j.State, j.Finished = status.Finished, time.Now() })
}

// A schedulerOf is a node as a Scheduler, whose Delete is not the store's.
type schedulerOf struct{ *node }

func (n schedulerOf) Delete(ctx context.Context, name string) error {
	return n.act(func() error {
		delete(n.jobs, name)
		return journal.DeleteJob(ctx, n.store, name)
	})
}

func TestATickStartsOneJobAcrossBothClockChanges(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.downUntil("03-25 01:00")
		f.add(status.ScheduleSpec{Cron: "30 2 * * *", TZ: "Europe/Berlin"})
		f.runUntil("03-25 01:40")
		f.downUntil("03-26 00:20") // that night has no 02:30
		f.runUntil("03-26 01:40")
		f.wantJobs("03-25T0130 03-26T0100")

		f.downUntil("10-28 23:50") // all the ticks of the summer run once, late
		f.runUntil("10-29 01:10")  // that night has two 02:30s, and a takeover between them
		f.set(f.handOver)
		f.runUntil("10-29 01:40")
		f.wantJobs("03-25T0130 03-26T0100 03-27T0030 10-29T0030")
		if next := f.schedule().Next; next.Format(time.DateTime) != "2000-10-30 01:30:00" {
			f.Errorf("the next tick is at %v", next)
		}
	})
}

func TestATakeoverAfterAnyStepLosesAndRepeatsNothing(t *testing.T) {
	for steps, died := 1, true; died; steps++ {
		inFleet(t, func(f *fleet) {
			f.add(status.ScheduleSpec{Cron: "*/2 * * * *", Keep: 1})
			f.runUntil("01-01 00:03")
			f.set(func() { f.diesAfter = steps })
			f.runUntil("01-01 00:05")
			f.set(func() { died, f.diesAfter = f.diesAfter <= 0, 0 })
			f.runUntil("01-01 00:07")
			f.wantJobs("01-01T0002 01-01T0004 01-01T0006")
			latest := f.schedule().Latest()
			if latest.RecordChanges == nil || *latest.RecordChanges != (journal.RecordChanges{Changed: 1}) || len(f.jobs) != 1 {
				f.Errorf("after step %d: the latest job is %+v, of %v", steps, latest, slices.Collect(maps.Keys(f.jobs)))
			}
			if job := f.jobs[latest.Name]; job.Schedule != "prices" || job.RecordChanges == nil {
				f.Errorf("after step %d: its status is %+v", steps, job.Job)
			}
			if !died && steps < 10 {
				f.Errorf("a job takes only %d steps", steps)
			}
		})
	}
}

func TestATickThatFindsTheLastJobRunningIsSkipped(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.takes = 150 * time.Second
		f.add(status.ScheduleSpec{Cron: "* * * * *"})
		f.runUntil("01-01 00:03")
		if _, err := f.leading().RunNow(f.Context(), "prices", false); !errors.Is(err, scheduler.ErrConflict) {
			f.Errorf("running it by hand: %v", err)
		}
		f.runUntil("01-01 00:04")
		f.wantJobs("01-01T0001 01-01T0004")
		if s := f.schedule().Skipped; s == nil || s.Ticks != 2 || !strings.Contains(s.Reason, "T000100Z was still running") {
			f.Errorf("skipped: %+v", s)
		}
	})
}

func TestAddingAgainKeepsWhatIsKnownAndRemovingDoesNot(t *testing.T) {
	inFleet(t, func(f *fleet) {
		for i, want := range []journal.RecordChanges{{New: 1}, {Changed: 1}, {New: 1}} {
			if i == 2 {
				f.check(f.leading().Remove(f.Context(), "prices"))
			}
			f.add(status.ScheduleSpec{Cron: "@yearly"})
			_, err := f.leading().RunNow(f.Context(), "prices", false)
			f.check(err)
			time.Sleep(2 * time.Minute)
			if got := f.schedule().Latest().RecordChanges; got == nil || *got != want {
				f.Errorf("run %d: %+v", i+1, got)
			}
		}
	})
}

// The sample was written by the release that brought in its format, and is never changed.
func TestStoredSchedules(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.stop()
		sample, err := os.ReadFile("testdata/format1.json")
		f.check(err)
		for name, text := range map[string]string{"prices": string(sample), "newer": `{"format": 99, "name": 1}`, "torn": `{"form`} {
			f.check(store.PutBytes(f.Context(), f.store, recordPrefix+name+recordSuffix, []byte(text)))
		}
		f.start()
		f.add(status.ScheduleSpec{Cron: "*/2 * * * *"})
		all, err := f.leading().Schedules(f.Context(), "", 0)
		f.check(err)
		if len(all) != 3 || all[0].Error == "" || all[1].Latest().RecordChanges.New != 1 || all[1].Next.Minute() != 4 || all[2].Error == "" {
			f.Errorf("%+v", all)
		}
		if f.leading().Remove(f.Context(), "newer") == nil || f.leading().Remove(f.Context(), "torn") != nil {
			f.Error("a newer release's schedule was removed, or a damaged one was not")
		}
	})
}
