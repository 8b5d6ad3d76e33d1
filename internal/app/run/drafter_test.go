package run

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/pkg/tasks"
)

// A storedFleet is as much of a Fleet as a drafter needs, with a job whose journal the test writes.
type storedFleet struct {
	Fleet
	t       *testing.T
	store   store.Store
	journal *journal.Writer

	packsAway    atomic.Bool
	segmentsRead atomic.Int32
}

func newStoredFleet(t *testing.T) *storedFleet {
	f := &storedFleet{t: t, store: storetest.Folder(t)}
	f.check(journal.SaveJob(t.Context(), f.store, journal.Job{Name: "job"}))
	writer, err := journal.NewWriter(t.Context(), f.store, "job")
	f.check(err)
	f.journal = writer
	return f
}

func (f *storedFleet) Server() string                           { return "" }
func (f *storedFleet) StoreURL(context.Context) (string, error) { return "", nil }

func (f *storedFleet) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return f.store.List(ctx, prefix)
}

func (f *storedFleet) Objects(ctx context.Context, prefix string) iter.Seq2[store.Object, error] {
	return f.store.Objects(ctx, prefix)
}

func (f *storedFleet) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if strings.Contains(key, "/journal/") {
		f.segmentsRead.Add(1)
	}
	return f.store.Get(ctx, key)
}

func (f *storedFleet) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if f.packsAway.Load() {
		return nil, scheduler.ErrNotLeading
	}
	return f.store.GetRange(ctx, key, offset, length)
}

func (f *storedFleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func page(n int) journal.Task {
	t := tasks.Task{URL: fmt.Sprint("https://shop.example/", n)}
	return journal.Task{ID: t.ID(), Source: "shop.example", Task: t}
}

// record appends an event, and leaves time for a drafter's steps.
func (f *storedFleet) record(e journal.Event) {
	f.check(f.journal.Append(f.t.Context(), []journal.Event{e}))
	time.Sleep(10 * time.Second)
	synctest.Wait()
}

func (f *storedFleet) complete(t journal.Task, round int) {
	body := bodies.Body{ID: t.ID, Size: int64(len(t.URL)), Reader: strings.NewReader(t.URL)}
	ref, err := bodies.NewPacker(f.store).Put(f.t.Context(), "job", body)
	f.check(err)
	f.record(journal.Event{End: &journal.End{Task: t, Round: round, Outcome: tasks.Completed, Answer: journal.Answer{Body: ref, Size: body.Size}}})
}

func (f *storedFleet) glob(pattern string) []string {
	found, err := filepath.Glob(pattern)
	f.check(err)
	return found
}

// useJournalOutsideABubble has the journal make its shared compressors, whose channels must belong to no one bubble.
func useJournalOutsideABubble(t *testing.T) {
	f := newStoredFleet(t)
	f.check(f.journal.Append(t.Context(), []journal.Event{{Found: new(page(0))}}))
	for _, err := range journal.Events(t.Context(), f, "job") {
		f.check(err)
	}
}

// TestADrafterKeepsUp puts something in a drafter's way after a first page has completed and a second has failed.
func TestADrafterKeepsUp(t *testing.T) {
	useJournalOutsideABubble(t)
	for name, c := range map[string]struct {
		trouble           func(f *storedFleet, dir string)
		completed, failed int
		startsAgainAtEnd  bool
	}{
		"nothing": {trouble: func(*storedFleet, string) {}, completed: 1, failed: 1},
		"a retry": {completed: 2, trouble: func(f *storedFleet, _ string) {
			f.record(journal.Event{Reopen: &journal.Reopen{ID: page(2).ID, Round: 1}})
			f.complete(page(2), 1)
		}},
		"a takeover while it copies": {completed: 3, failed: 1, trouble: func(f *storedFleet, _ string) {
			f.packsAway.Store(true)
			f.complete(page(3), 0)
			f.packsAway.Store(false)
			f.complete(page(4), 0)
		}},
		"a user who deletes the bodies": {completed: 1, failed: 1, startsAgainAtEnd: true, trouble: func(f *storedFleet, dir string) {
			f.check(os.RemoveAll(filepath.Join(dir, bodies.Folder)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, dir := newStoredFleet(t), t.TempDir()
				r := newRunner(Options{Out: dir, Spec: scheduler.Spec{Name: "job"}})
				r.fleet = f
				d := r.newDrafter(time.Time{})
				d.follow(t.Context())
				defer d.close()

				f.complete(page(1), 0)
				f.record(journal.Event{End: &journal.End{Task: page(2), Outcome: tasks.Failed}})
				c.trouble(f, dir)
				if early := f.glob(filepath.Join(dir, "*.json*")); len(early) > 0 {
					t.Errorf("%v are in place before the end", early)
				}

				f.segmentsRead.Store(0)
				summary, err := d.finish(t.Context(), delivery.Waits{})
				f.check(err)
				f.check(d.report(t.Context(), summary))
				want := journal.Counts{Discovered: c.completed + c.failed, Completed: c.completed, Failed: c.failed}
				if summary.Counts != want || d.digest.Ended != want {
					t.Errorf("the summary has %+v and the report %+v, want %+v", summary.Counts, d.digest.Ended, want)
				}
				if read := f.segmentsRead.Load(); (read > 0) != c.startsAgainAtEnd {
					t.Errorf("%d segments were read at the end", read)
				}
				files, drafts := f.glob(filepath.Join(dir, bodies.Folder, "*", "*")), f.glob(filepath.Join(dir, ".draft-*"))
				if len(files) != c.completed || len(drafts) > 0 {
					t.Errorf("it leaves the bodies %v and the drafts %v", files, drafts)
				}
			})
		})
	}
}
