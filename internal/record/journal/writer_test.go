package journal

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

// A term is a Writer with the model of what it has stored.
type term struct {
	*Writer
	stored  []Event // acknowledged
	pending []Event // to be sent again
	landed  int     // how many of pending the store took, though it said that it failed
}

// TestWritersAgainstModel has old and new writers append at once, through a store that refuses
// writes, loses its answers and fails to delete. Every snapshot must read as the model did when
// it was taken, however much is merged afterwards.
func TestWritersAgainstModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			var refuse, lose bool
			s := storetest.Faulty{Store: storetest.Folder(t), Hook: func(key string, do func() error) error {
				if refuse {
					return store.ErrFull
				}
				if err := do(); err != nil || !lose {
					return err
				}
				return errors.New("the answer was lost")
			}}
			var (
				terms []*term
				views = map[*Snapshot][]Event{}
			)
			for step := range 250 {
				if step%90 == 0 {
					refuse, lose = false, false
					w := &term{Writer: newWriter(t, s), stored: []Event{found(-step)}}
					check(t, w.Append(t.Context(), w.stored))
					terms = append(terms, w)
				}
				w := terms[len(terms)-1]
				if random.IntN(5) == 0 {
					w = terms[random.IntN(len(terms))]
				}
				refuse, lose = random.IntN(10) == 0, random.IntN(10) == 0
				w.append(t, randomEvent(random, step), refuse, lose)
				if step%20 == 9 {
					snapshot, err := TakeSnapshot(t.Context(), s, job)
					check(t, err)
					for _, w := range terms {
						views[snapshot] = slices.Concat(views[snapshot], w.stored, w.pending[:w.landed])
					}
					wantView(t, snapshot, views[snapshot])
				}
			}
			for snapshot, want := range views {
				wantView(t, snapshot, want)
			}
		})
	}
}

func randomEvent(random *rand.Rand, step int) Event {
	e := found(step)
	switch random.IntN(100) {
	case 0:
		e.Found.Body = strings.Repeat("x", mergeSize)
	case 1, 2, 3:
		e = Event{Reopen: &Reopen{ID: task(step % 3).ID, Round: step}}
	}
	return e
}

func (w *term) append(t *testing.T, e Event, refused, lost bool) {
	w.pending = append(w.pending, e)
	switch err := w.Append(t.Context(), w.pending); {
	case (err != nil) != (refused || lost) || store.Full(err) != refused:
		t.Fatalf("refused %t, lost %t: %v", refused, lost, err)
	case err == nil:
		w.stored, w.pending, w.landed = append(w.stored, w.pending...), nil, 0
	case !refused:
		w.landed = len(w.pending)
	}
}

func wantView(t *testing.T, s *Snapshot, want []Event) {
	t.Helper()
	if got := collect(t, s.Events(t.Context())); len(got) != len(want) || !slices.Equal(numbers(got), numbers(want)) {
		t.Fatalf("read %v\nwant %v", numbers(got), numbers(want))
	}
	wantRounds := map[tasks.ID]int{}
	for _, e := range want {
		if r := e.Reopen; r != nil {
			wantRounds[r.ID] = max(wantRounds[r.ID], r.Round)
		}
	}
	if rounds, err := s.Rounds(t.Context()); err != nil || !maps.Equal(rounds, wantRounds) {
		t.Fatalf("rounds %v, %v; want %v", rounds, err, wantRounds)
	}
}

func TestWritersOfOneTermKeepApart(t *testing.T) {
	s := storetest.Folder(t)
	a, b := newWriter(t, s), newWriter(t, s)
	check(t, errors.Join(a.Append(t.Context(), []Event{found(1)}), b.Append(t.Context(), []Event{found(2)})))
	if got := numbers(collect(t, Events(t.Context(), s, job))); !slices.Equal(slices.Sorted(slices.Values(got)), []int{1, 2}) {
		t.Errorf("read %v, want both", got)
	}
}

func TestSmallBatchesAreMerged(t *testing.T) {
	var keep atomic.Bool
	folder := storetest.Folder(t)
	w := newWriter(t, storetest.Faulty{Store: folder, Hook: func(key string, do func() error) error {
		if old, _ := store.Has(t.Context(), folder, key); old && keep.Load() {
			return errors.New("cannot delete")
		}
		return do()
	}})
	var want []int
	appendUpTo := func(n int) {
		for len(want) < n {
			check(t, w.Append(t.Context(), []Event{found(len(want))}))
			want = append(want, len(want))
		}
		if got := numbers(collect(t, Events(t.Context(), folder, job))); !slices.Equal(got, want) {
			t.Fatalf("read %v", got)
		}
	}
	appendUpTo(3 * mergeCount)
	if keys := collect(t, folder.List(t.Context(), segmentPrefix(job))); len(keys) > mergeCount {
		t.Errorf("%d segments, want at most %d", len(keys), mergeCount)
	}
	keep.Store(true) // as if killed between a merge and its deletes
	appendUpTo(4 * mergeCount)
}

func TestKilledWriterLosesNothingAcknowledged(t *testing.T) {
	const batch = 5
	if dir, ok := storetest.InChild(); ok {
		s, err := store.OpenFolder(dir)
		check(t, err)
		w := newWriter(t, s)
		for n := len(collect(t, Events(t.Context(), s, job))); ; n += batch {
			check(t, w.Append(t.Context(), []Event{found(n), found(n + 1), found(n + 2), found(n + 3), found(n + 4)}))
			fmt.Println("stored")
		}
	}
	dir, acknowledged := t.TempDir(), 0
	for _, appends := range []int{1, mergeCount - 1, mergeCount, mergeCount + 1} {
		child := storetest.Child(t, dir)
		out, err := child.StdoutPipe()
		check(t, err)
		check(t, child.Start())
		lines := bufio.NewScanner(out)
		for range appends {
			if !lines.Scan() || lines.Text() != "stored" {
				t.Fatalf("the child said %q", lines.Text())
			}
			acknowledged += batch
		}
		check(t, child.Process.Kill())
		_ = child.Wait()

		s, err := store.OpenFolder(dir)
		check(t, err)
		got := numbers(collect(t, Events(t.Context(), s, job)))
		if len(got) < acknowledged || len(got)%batch != 0 || !slices.IsSorted(got) || got[len(got)-1] != len(got)-1 {
			t.Fatalf("read %v; want whole batches in order, and at least %d events", got, acknowledged)
		}
		acknowledged = len(got)
	}
}

func TestDamageIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(s store.Store, key string, data []byte) error
		want   string
	}{
		"lost":    {func(s store.Store, key string, _ []byte) error { return s.Delete(t.Context(), key) }, "-0000000002-* is missing"},
		"emptied": {func(s store.Store, key string, _ []byte) error { return store.PutBytes(t.Context(), s, key, nil) }, "is damaged"},
		"cut": {func(s store.Store, key string, data []byte) error {
			return store.PutBytes(t.Context(), s, key, data[:len(data)-5])
		}, "is damaged"},
		"not JSON": {func(s store.Store, key string, _ []byte) error {
			return putLines(t.Context(), s, key, []byte("{\"batch\":2}\n{\"end\":\n"))
		}, "is damaged: line 2"},
		"a stray copy": {func(s store.Store, key string, data []byte) error {
			return store.PutBytes(t.Context(), s, key+".bak", data)
		}, ".bak is damaged: heed did not write it"},
	} {
		s := storetest.Folder(t)
		w := newWriter(t, s)
		for n := range 3 {
			check(t, w.Append(t.Context(), fetched(n)))
		}
		key := collect(t, s.List(t.Context(), segmentPrefix(job)))[1]
		data, err := store.ReadAll(t.Context(), s, key)
		check(t, errors.Join(err, c.damage(s, key, data)))
		if err := firstError(Events(t.Context(), s, job)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", name, err, c.want)
		}
	}
}
