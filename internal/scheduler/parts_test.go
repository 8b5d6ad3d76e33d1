package scheduler

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/pkg/tasks"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func numbered(n int) journal.Task {
	task := tasks.Task{URL: fmt.Sprint("https://shop.example/", n)}
	return journal.Task{ID: task.ID(), Task: task}
}

// stored makes a store with one job, which has so many listed tasks and these events.
func stored(t *testing.T, record journal.Job, listed int, events ...journal.Event) store.Store {
	s, ctx := storetest.Folder(t), t.Context()
	var lines []byte
	for n := range listed {
		lines = numbered(n).AppendLine(lines)
	}
	ok(t, journal.SaveJob(ctx, s, record))
	sure(sure(journal.OpenInput(ctx, s, record.Name)).Add(ctx, "list", lines))
	ok(t, sure(journal.NewWriter(ctx, s, record.Name)).Append(ctx, events))
	return s
}

func newFollower(t *testing.T, from store.Reader) *follower {
	f := &follower{store: from, disk: backlog.NewDisk(t.TempDir()), replicas: map[string]*replica{}}
	t.Cleanup(f.close)
	return f
}

var defaults = sure(config.Parse("test", nil, config.Overrides{}))

func replayed(t *testing.T, from store.Store) *core {
	term := &term{Options: Options{Store: from, Config: defaults}, core: newCore(time.Now), follower: newFollower(t, from)}
	term.planner = plan.New(time.Now(), plan.Options{Config: defaults, Rand: rand.New(rand.NewPCG(1, 2))})
	ok(t, term.takeOver(t.Context(), nil, nil))
	return term.core
}

func TestFollowerReadsOnlyWhatIsNewAndDropsWhatHasEnded(t *testing.T) {
	ended := func(n int) journal.Event {
		return journal.Event{End: &journal.End{Task: numbered(n), Outcome: tasks.Completed}}
	}
	ctx, s := t.Context(), stored(t, journal.Job{Name: "job"}, 3, journal.Event{Found: new(numbered(7))}, ended(0), ended(0))
	f := newFollower(t, s)
	want := func(read int, counts journal.Counts) {
		t.Helper()
		if got := sure(f.catchUp(ctx, defaults, map[string]bool{"job": true})); got != read || f.replicas["job"].backlog.Counts() != counts {
			t.Errorf("read %d, for %+v; want %d, for %+v", got, f.replicas["job"].backlog.Counts(), read, counts)
		}
	}
	want(6, journal.Counts{Discovered: 4, Completed: 1, Deferred: 3})
	ok(t, sure(journal.NewWriter(ctx, s, "job")).Append(ctx, []journal.Event{ended(7)}))
	want(1, journal.Counts{Discovered: 4, Completed: 2, Deferred: 2})

	ok(t, journal.DeleteJob(ctx, s, "job"), journal.SaveJob(ctx, s, journal.Job{Name: "job", Nonce: "another"}))
	want(0, journal.Counts{})
	ok(t, journal.SaveJob(ctx, s, journal.Job{Name: "job", Nonce: "another", Finished: time.Now()}))
	sure(f.catchUp(ctx, defaults, map[string]bool{"job": true}))
	if f.replicas["job"].backlog != nil {
		t.Error("a finished job keeps its backlog")
	}
}

// A task's first ending in the journal is the one that counts, even if it was written last.
func TestFollowerTakesInADeposedLeadersLateBatch(t *testing.T) {
	ended := func(o tasks.Outcome) []journal.Event {
		return []journal.Event{{End: &journal.End{Task: numbered(0), Outcome: o}}}
	}
	ctx, s := t.Context(), stored(t, journal.Job{Name: "job"}, 2)
	deposed := sure(journal.NewWriter(ctx, s, "job"))
	ok(t, deposed.Append(ctx, []journal.Event{{Change: &journal.Change{}}}))
	ok(t, sure(journal.NewWriter(ctx, s, "job")).Append(ctx, ended(tasks.Failed)))
	f := newFollower(t, s)
	sure(f.catchUp(ctx, defaults, map[string]bool{"job": true}))

	ok(t, deposed.Append(ctx, ended(tasks.Completed)))
	sure(f.catchUp(ctx, defaults, map[string]bool{"job": true}))
	if got, want := f.replicas["job"].backlog.Counts(), (journal.Counts{Discovered: 2, Completed: 1, Deferred: 1}); got != want {
		t.Errorf("the counts are %+v, want %+v", got, want)
	}
}

func TestSaverKeepsEventsAndReportsUntilTheStoreTakesThem(t *testing.T) {
	var failure error
	ctx, folder := t.Context(), stored(t, journal.Job{Name: "job", Cancelled: true}, 3)
	faulty := storetest.Faulty{Store: folder, Hook: func(_ string, do func() error) error {
		if failure != nil {
			return failure
		}
		return do()
	}}
	s := &saver{
		core: replayed(t, faulty), store: faulty, memory: sure(notes.Open(ctx, faulty)),
		log: slog.New(slog.DiscardHandler), expired: func() bool { return false },
	}
	s.planner.Plan(time.Now(), true) // which ends a cancelled job's tasks
	s.heard(2)

	failure = store.ErrFull
	s.noteStall(s.save(ctx, false))
	if saved := s.takeSaved(); saved != 0 || !s.congested() || s.jobs["job"].live == nil {
		t.Errorf("on a full store, %d reports may go, and congested is %t", saved, s.congested())
	}
	failure = nil
	s.noteStall(s.save(ctx, false))
	if saved := s.takeSaved(); saved != 2 || s.congested() {
		t.Errorf("with room again, %d reports may go, and congested is %t", saved, s.congested())
	}
	if record := sure(journal.LoadJob(ctx, folder, "job")); record.Finished.IsZero() || record.Counts.Excluded != 3 {
		t.Errorf("the job was saved as %+v", record)
	}
}
