package delivery

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/output/tabular"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

func (r *run) begin(o Options) *Draft {
	r.Helper()
	d, err := Begin(r.Context(), r.dir, r.store, job, o)
	check(r, err)
	r.Cleanup(d.Discard)
	return d
}

func (r *run) advance(d *Draft) error {
	r.Helper()
	snapshot, err := journal.TakeSnapshot(r.Context(), r.store, job)
	check(r, err)
	return d.Advance(r.Context(), snapshot)
}

// visible reads the files of a folder that are not hidden.
func visible(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, e os.DirEntry, err error) error {
		if err != nil || e.IsDir() || strings.HasPrefix(e.Name(), ".") {
			return err
		}
		data, err := os.ReadFile(path)
		files[filepath.ToSlash(strings.TrimPrefix(path, dir))[1:]] = string(data)
		return err
	}))
	return files
}

// seen is an Observer that keeps what it is shown.
type seen []journal.Event

func (s *seen) Add(e journal.Event)      { *s = append(*s, e) }
func (s *seen) Supersede(e *journal.End) { *s = append(*s, journal.Event{Found: &e.Task}) }

// TestStepsDeliverTheSameBytes plays random jobs with bodies, records, links, repeats, merges and takeovers.
// Tasks are reopened only early on, so that a draft both starts again and gets to take many steps.
func TestStepsDeliverTheSameBytes(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var (
				r                 = newRun(t)
				random            = rand.New(rand.NewPCG(seed, 1))
				model             = map[tasks.ID]*standing{}
				history           []journal.Event
				inSteps, atOnce   seen
				restarts, stepped int
				o                 = Options{
					Bodies: []Bodies{Files, Named, WARC, None}[seed%4], Tables: tabular.Formats{Parquet: true},
					Waits: Waits{Default: Wait{Code: "max_time"}}, Observer: &inSteps,
				}
			)
			whole := t.TempDir()
			for _, dir := range []string{r.dir, whole} {
				check(t, BaselineOf(dir).Set(t.TempDir()))
			}
			d := r.begin(o)
			for part := range 50 {
				if part == 0 || part == 10 {
					r.takeOver()
					listed := []journal.Task{task(random.IntN(40)), task(40 + part), task(40 + part)}
					if model[listed[0].ID] == nil {
						model[listed[0].ID] = &standing{outcome: tasks.Deferred}
					}
					r.list("list", listed...)
				}
				var events []journal.Event
				for range 4 {
					e := nextEvent(random, model)
					if e.Reopen != nil && part >= 35 {
						model[e.Reopen.ID].outcome, model[e.Reopen.ID].round = tasks.Failed, e.Reopen.Round-1
						continue
					}
					if e.End != nil && e.End.Outcome == tasks.Completed {
						e.End.Answer = r.answered(e.End.Task, 200, fmt.Sprint("page ", len(history))).Answer
						e.End.Answer.Records = []json.RawMessage{fmt.Appendf(nil, `{"n%d":%d}`, part%5, part)}
					}
					history = append(history, e)
					events = append(events, e, history[random.IntN(len(history))])
				}
				r.append(events...)
				if random.IntN(3) == 0 && part != 35 {
					continue
				}
				stepped++
				if err := r.advance(d); errors.Is(err, errOvertaken) {
					d.Discard()
					inSteps, restarts, stepped = nil, restarts+1, 0
					d = r.begin(o)
				} else {
					check(t, err)
				}
			}
			got, err := d.Finish(t.Context(), o.Waits)
			check(t, err)

			o.Observer = &atOnce
			want, err := Write(t.Context(), whole, r.store, job, o)
			check(t, err)
			if restarts == 0 || stepped < 5 || want.Completed == 0 || want.Deferred == 0 || want.Duplicates == 0 {
				t.Fatalf("this job shows little: %d restarts, %d steps, %+v", restarts, stepped, want.Counts)
			}
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(inSteps, atOnce) {
				t.Errorf("in steps: %d events and %+v\nat once: %d events and %+v", len(inSteps), got, len(atOnce), want)
			}
			gotFiles, wantFiles := visible(t, r.dir), visible(t, whole)
			for _, name := range slices.Concat(slices.Collect(maps.Keys(gotFiles)), slices.Collect(maps.Keys(wantFiles))) {
				if gotFiles[name] != wantFiles[name] {
					t.Errorf("%s is\n%.300q, want\n%.300q", name, gotFiles[name], wantFiles[name])
				}
			}
		})
	}
}

func TestADraftLeavesTheDeliveryAsItWas(t *testing.T) {
	for _, mode := range []Bodies{Files, Named, WARC, None} {
		r := newRun(t)
		r.list("list", task(1), task(2))
		r.end(r.answered(task(1), 200, "first"))
		r.deliver(Options{Bodies: mode})
		before := visible(t, r.dir)

		d := r.begin(Options{Bodies: mode})
		r.end(r.answered(task(2), 200, "second"))
		check(t, r.advance(d))
		for name, text := range visible(t, r.dir) {
			if text != before[name] && text != "second" {
				t.Errorf("%s: %s has become %q", mode, name, text)
			}
		}
	}
}

func TestADraftNoticesADeposedWritersLastBatch(t *testing.T) {
	r := newRun(t)
	r.end(ended(task(1), tasks.Failed))
	deposed := r.journal
	r.takeOver()
	r.end(ended(task(2), tasks.Failed))
	d := r.begin(Options{})
	check(t, r.advance(d))

	check(t, deposed.Append(t.Context(), []journal.Event{{End: ended(task(2), tasks.Completed)}}))
	if _, err := d.Finish(t.Context(), Waits{}); !errors.Is(err, errOvertaken) {
		t.Errorf("got %v, though the ending that counts is now another", err)
	}
}

func TestALossAfterAStepFailsTheDelivery(t *testing.T) {
	removeBodies := func(r *run) error { return os.RemoveAll(filepath.Join(r.dir, bodies.Folder)) }
	removeFolder := func(name string) func(*run) error {
		return func(r *run) error { return r.store.DeleteAll(r.Context(), journal.Prefix(job)+name) }
	}
	cutPacks := func(r *run) (err error) {
		for key, listErr := range r.store.List(r.Context(), journal.Prefix(job)+"packs/") {
			err = errors.Join(err, listErr, store.PutBytes(r.Context(), r.store, key, []byte("pag")))
		}
		return err
	}
	for name, c := range map[string]struct {
		mode  Bodies
		loose bool
		lose  func(*run) error
	}{
		"a local run's body": {Files, true, removeBodies},
		"a copy":             {Files, false, removeBodies},
		"a named copy":       {Named, false, removeBodies},
		"a pack":             {None, false, removeFolder("packs/")},
		"a pack's last byte": {None, false, cutPacks},
		"the journal's end":  {Files, false, removeFolder("journal/")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t)
			if c.loose {
				r.bodies = bodies.NewLoose(r.dir)
			}
			r.end(r.answered(task(1), 200, "page"))
			d := r.begin(Options{Bodies: c.mode})
			check(t, r.advance(d))
			check(t, c.lose(r))
			_, err := d.Finish(t.Context(), Waits{})
			if !store.Damaged(err) && !errors.Is(err, errOvertaken) || exists(filepath.Join(r.dir, ResultsFile)) {
				t.Errorf("got %v, and %v", err, slices.Sorted(maps.Keys(visible(t, r.dir))))
			}
		})
	}
}
