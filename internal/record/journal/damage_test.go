package journal

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

// recorded stores a job of three parts, and of two terms with three segments each.
func recorded(t *testing.T) store.Store {
	ctx, s := t.Context(), storetest.Folder(t)
	in, err := OpenInput(ctx, s, job)
	check(t, err)
	var extent *Extent
	for n := range 3 {
		_, err := in.Add(ctx, "list", task(2*n+1).AppendLine(task(2*n).AppendLine(nil)))
		check(t, err)
	}
	for term := range 2 {
		w := newWriter(t, s)
		for n := range 3 {
			check(t, w.Append(ctx, fetched(3*term+n)))
		}
		extent = extent.With(w, in)
	}
	check(t, SaveJob(ctx, s, Job{Name: job, Extent: extent}))
	return s
}

func readWhole(t *testing.T, s store.Store) (rows, ends int, err error) {
	r, err := Open(t.Context(), s, job)
	if err != nil {
		return 0, 0, err
	}
	if err := errors.Join(firstError(r.Input.Rows(t.Context())), firstError(r.Journal.Events(t.Context()))); err != nil {
		return 0, 0, err
	}
	events := slices.DeleteFunc(collect(t, Events(t.Context(), s, job)), func(e Event) bool { return e.End == nil })
	return len(collect(t, r.Input.Rows(t.Context()))), len(events), nil
}

func TestEveryLossIsNamedAndCanBeRepaired(t *testing.T) {
	ctx := t.Context()
	for i := range len(collect(t, recorded(t).List(ctx, Prefix(job)))) {
		for _, cut := range []bool{false, true} {
			s := recorded(t)
			key := collect(t, s.List(ctx, Prefix(job)))[i]
			check(t, s.Delete(ctx, key))
			if cut {
				check(t, store.PutBytes(ctx, s, key, []byte("{")))
			}
			_, _, err := readWhole(t, s)
			if damage, ok := errors.AsType[*store.DamageError](err); !ok || !strings.HasPrefix(key, strings.TrimSuffix(damage.Key, "*")) {
				t.Fatalf("without %s: %v", key, err)
			}

			lostRows, err := Repair(ctx, s, job, func(bodies.Ref) bool { return true })
			check(t, err)
			wantRows, wantEnds := 6, 6
			if strings.Contains(key, "/input/") {
				wantRows = 4
			} else if strings.Contains(key, "/journal/") {
				wantEnds = 5
			}
			if rows, ends, err := readWhole(t, s); rows != wantRows || ends != wantEnds || lostRows != (wantRows < 6) {
				t.Errorf("repaired without %s: %d rows, %d endings, lost rows %t, %v", key, rows, ends, lostRows, err)
			}
		}
	}
}

func TestRepairReopensThePageWhoseBodyIsLost(t *testing.T) {
	ctx, s := t.Context(), recorded(t)
	events := fetched(9)
	events[1].End.Task.Parent, events[1].End.Answer.Body = task(1).ID, "bodies/ab/gone.html 5"
	check(t, newWriter(t, s).Append(ctx, events))
	_, err := Repair(ctx, s, job, func(ref bodies.Ref) bool { return !strings.Contains(string(ref), "gone") })
	check(t, err)
	// Its attempt goes too, so that an unsafe request meets its old claim.
	left := slices.DeleteFunc(AppendSteps(nil, collect(t, Events(ctx, s, job))...), func(s Step) bool { return s.ID != task(9).ID })
	if len(left) != 1 || left[0].Found == nil {
		t.Errorf("what is left of the page: %+v", left)
	}
}

func TestFormat1ShowsALossByItsCounts(t *testing.T) {
	had := Job{Format: 1, Name: job, Counts: Counts{Discovered: 300, Completed: 300}}
	if !store.Damaged(had.CheckCounts(Counts{Discovered: 200, Completed: 200})) || had.CheckCounts(had.Counts) != nil {
		t.Error("only fewer tasks than it had are damage")
	}
}

func TestCheckpointsAreOnlyACache(t *testing.T) {
	defer func(every int) { checkpointEvery = every }(checkpointEvery)
	checkpointEvery = 10
	ctx, s := t.Context(), storetest.Folder(t)
	w := newWriter(t, s)
	var want []Step
	for n := range 25 {
		events := append(fetched(n), found(100+n), Event{Attempt: &Attempt{ID: task(200 + n).ID, Number: 1, Decision: DecisionRetry}})
		events[1].End.Answer.FinalURL = fmt.Sprint("https://shop.example/moved/", n)
		check(t, w.Append(ctx, events))
		want = AppendSteps(want, events...)
	}
	read := func(what string) {
		t.Helper()
		snapshot, err := TakeSnapshot(ctx, s, job)
		check(t, err)
		var c Cursor
		if got := slices.Concat(collect(t, snapshot.Steps(ctx, &c))...); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d steps, want %d", what, len(got), len(want))
		}
		if again := collect(t, snapshot.Steps(ctx, &c)); len(again) != 0 {
			t.Errorf("%s: the cursor left %d stretches unread", what, len(again))
		}
		if hits := collect(t, snapshot.Search(ctx, Clues{ClueToID(task(13).ID)})); len(hits) != 2 || hits[1].End.Outcome != tasks.Completed {
			t.Errorf("%s: a search found %+v", what, hits)
		}
	}
	checkpoints, segments := collect(t, s.List(ctx, checkpointPrefix(job))), collect(t, s.List(ctx, segmentPrefix(job)))
	check(t, errors.Join(s.Delete(ctx, checkpoints[1]), store.PutBytes(ctx, s, checkpoints[2], []byte("junk"))))
	read("with a lost and a bad checkpoint")
	check(t, store.PutBytes(ctx, s, segments[0], []byte("junk")))
	read("with a segment that only its checkpoint stands for")
}
