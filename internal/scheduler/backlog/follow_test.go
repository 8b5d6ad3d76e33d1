package backlog

import (
	"errors"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

// recordOf stores a job of n tasks on a hundred hosts, filed under no config, of which the first few have completed.
func recordOf(t testing.TB, n, completed int) *journal.Record {
	t.Helper()
	ctx, s, c := t.Context(), storetest.Folder(t), parse(t, "")
	in, errInput := journal.OpenInput(ctx, s, "job")
	w, errWriter := journal.NewWriter(ctx, s, "job")
	errs := []error{errInput, errWriter, journal.SaveJob(ctx, s, journal.Job{Name: "job"})}
	for from := 0; from < n && errors.Join(errs...) == nil; from += 10_000 {
		var lines []byte
		var events []journal.Event
		for i := from; i < min(n, from+10_000); i++ {
			task := page(i%100, i)
			File(c, &task)
			lines = task.AppendLine(lines)
			if i < completed {
				events = append(events, journal.Event{Attempt: &journal.Attempt{ID: task.ID, Number: 1}},
					journal.Event{End: &journal.End{Task: task, Outcome: tasks.Completed}})
			}
		}
		_, err := in.Add(ctx, "list", lines)
		errs = append(errs, err, w.Append(ctx, events))
	}
	r, err := journal.Open(ctx, s, "job")
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFollowFilesRowsUnderItsOwnConfig(t *testing.T) {
	b := newBacklog(t, 1000)
	b.Configure(parse(t, "sources: {two: {hosts: [h1.example, h2.example]}, part: {hosts: [h3.example/103]}, h4.example: {hosts: [other.example]}}"))
	if _, err := b.Follow(t.Context(), recordOf(t, 300, 100), nil); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]int{"h0.example": 2, "h1.example": 0, "two": 4, "h3.example": 1, "part": 1, "h4.example": 0, "h4.example~unlisted": 2} {
		if open, _ := b.Peek(source); open != want {
			t.Errorf("%s has %d open tasks, want %d", source, open, want)
		}
	}
}

// BenchmarkFollow is what a new standby does under a job of three million tasks, a sixth of them done.
func BenchmarkFollow(b *testing.B) {
	r := recordOf(b, 3_000_000, 500_000)
	for b.Loop() {
		backlog := New(NewDisk(b.TempDir()), parse(b, "sources: {other: {hosts: [other.example]}}"))
		_, err := backlog.Follow(b.Context(), r, nil)
		if err := errors.Join(err, backlog.Close()); err != nil {
			b.Fatal(err)
		}
	}
}
