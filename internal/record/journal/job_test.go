package journal

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

func TestJobs(t *testing.T) {
	ctx, s := t.Context(), storetest.Folder(t)
	want := Job{Format: Format, Name: "b", Created: time.Unix(1e9, 0).UTC(), Rules: "defaults: {}", Counts: Counts{Discovered: 1, Deferred: 1}}
	check(t, errors.Join(SaveJob(ctx, s, Job{Name: "b"}), SaveJob(ctx, s, want), SaveJob(ctx, s, Job{Name: "a"})))
	if got, err := LoadJob(ctx, s, "b"); got != want {
		t.Errorf("loaded %+v, %v", got, err)
	}
	if names, err := Names(ctx, s); !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("names %v, %v", names, err)
	}
	if _, err := LoadJob(ctx, s, "c"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a missing job: %v", err)
	}
	for _, name := range []string{"", "..", "a/b", "a.", "-a", "a b", strings.Repeat("a", 129)} {
		if SaveJob(ctx, s, Job{Name: name}) == nil || DeleteJob(ctx, s, name) == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	check(t, store.PutBytes(ctx, s, jobKey("b"), []byte(`{"format":99,"name":{"in":"a new shape"}}`)))
	_, err := LoadJob(ctx, s, "b")
	if _, newer := errors.AsType[*store.FormatError](err); !newer {
		t.Errorf("a newer job: %v", err)
	}
}

func TestInterruptedDeleteLeavesAllOrNothing(t *testing.T) {
	for steps := range 6 {
		ctx, s := t.Context(), storetest.Folder(t)
		check(t, errors.Join(SaveJob(ctx, s, Job{Name: job}), newWriter(t, s).Append(ctx, []Event{found(1)})))
		left := steps
		_ = DeleteJob(ctx, storetest.Faulty{Store: s, Hook: func(_ string, do func() error) error {
			if left--; left < 0 {
				return errors.New("killed")
			}
			return do()
		}}, job)

		listed, err := Names(ctx, s)
		check(t, errors.Join(err, SaveJob(ctx, s, Job{Name: job})))
		if events := collect(t, Events(ctx, s, job)); len(events) != len(listed) {
			t.Errorf("after %d steps the jobs are %v, and one of that name has %d events", steps, listed, len(events))
		}
	}
}

func TestDeleteWorksOnAFullStore(t *testing.T) {
	ctx, s := t.Context(), storetest.Folder(t)
	check(t, SaveJob(ctx, s, Job{Name: job}))
	full := true
	check(t, DeleteJob(ctx, storetest.Faulty{Store: s, Hook: func(_ string, do func() error) error {
		if full {
			full = false // the only write comes first
			return store.ErrFull
		}
		return do()
	}}, job))
	if keys := collect(t, s.List(ctx, "")); len(keys) != 1 {
		t.Errorf("left %v", keys)
	}
}

func TestClaimOnce(t *testing.T) {
	ctx, s, id := t.Context(), storetest.Folder(t), task(1).ID
	claim := func(attempt, hop int, claimant string) error { return Claim(ctx, s, job, id, attempt, hop, claimant) }
	check(t, errors.Join(claim(1, 0, "a"), claim(1, 0, "a"), claim(1, 1, "b"), claim(2, 0, "c")))
	if err := claim(1, 0, "b"); !errors.Is(err, store.ErrExists) {
		t.Errorf("another's claim: %v", err)
	}
}

func TestInput(t *testing.T) {
	ctx, s := t.Context(), storetest.Folder(t)
	rows := func(ns ...int) (encoded []byte) {
		for _, n := range ns {
			encoded = task(n).AppendLine(encoded)
		}
		return encoded
	}
	for i, c := range []struct {
		list  string
		rows  []byte
		fresh bool
	}{
		{"a", rows(1, 2), true}, {"a", rows(3, 1), true}, {"a", rows(1, 2), false}, {"a", nil, false},
		{"copy", rows(1, 2), false}, {"edited", rows(1, 2), false}, {"edited", rows(4), true},
	} {
		in, err := OpenInput(ctx, s, job)
		check(t, err)
		if fresh, err := in.Add(ctx, c.list, c.rows); err != nil || fresh != c.fresh {
			t.Errorf("Add %d: fresh %t, %v", i, fresh, err)
		}
	}
	var lines []int
	parts, err := listParts(ctx, s, job)
	check(t, err)
	whole, lists := listsOf(s, parts)
	for _, row := range collect(t, whole.Search(ctx, nil)) {
		lines = append(lines, row.Line)
	}
	if !slices.Equal(lines, []int{1, 2, 3, 1, 4}) {
		t.Errorf("rows %v", lines)
	}
	var sizes []int
	for _, l := range append(lists, whole) {
		sizes = append(sizes, len(collect(t, l.Rows(ctx))))
	}
	if !slices.Equal(sizes, []int{4, 3, 5}) {
		t.Errorf("the lists and the whole have %v rows", sizes)
	}
}

func TestAddAgainAfterALostAnswer(t *testing.T) {
	ctx, s, lose := t.Context(), storetest.Folder(t), errors.New("the answer was lost")
	in, err := OpenInput(ctx, storetest.Faulty{Store: s, Hook: func(_ string, do func() error) error { return errors.Join(do(), lose) }}, job)
	check(t, err)
	rows := task(1).AppendLine(nil)
	if _, err := in.Add(ctx, "a", rows); !errors.Is(err, lose) {
		t.Fatal(err)
	}
	lose = nil
	if fresh, err := in.Add(ctx, "a", rows); !fresh || err != nil {
		t.Errorf("fresh %t, %v", fresh, err)
	}
	parts, err := listParts(ctx, s, job)
	check(t, err)
	whole, lists := listsOf(s, parts)
	if len(collect(t, whole.Rows(ctx))) != 1 || len(collect(t, lists[0].Rows(ctx))) != 1 {
		t.Error("the row is there twice")
	}
}
