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

func replayed(t *testing.T, from store.Store) *core {
	c := newCore(time.Now)
	c.planner = plan.New(time.Now(), plan.Options{
		Config: sure(config.Parse("test", nil, config.Overrides{})), Spool: backlog.NewSpool(t.TempDir()), Rand: rand.New(rand.NewPCG(1, 2)),
	})
	ok(t, replayAll(t.Context(), c, from, nil))
	return c
}

func TestReplayRestoresListedAndFoundTasksThatAreOpen(t *testing.T) {
	ended := journal.Event{End: &journal.End{Task: numbered(0), Outcome: tasks.Completed}}
	s := stored(t, journal.Job{Name: "job"}, 3, journal.Event{Found: new(numbered(7))}, ended, ended)
	ok(t, journal.SaveJob(t.Context(), s, journal.Job{Name: "old", Finished: time.Now()}))
	c := replayed(t, s)
	if got, want := c.jobs["job"].live.Counts(), (journal.Counts{Discovered: 4, Completed: 1, Deferred: 3}); got != want {
		t.Errorf("the job has %+v, want %+v", got, want)
	}
	if c.jobs["old"].live != nil {
		t.Error("a finished job is in the planner")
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
