package delivery

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func TestDeferredTasksAreExplained(t *testing.T) {
	r := newRun(t)
	paused, retrying, untried := task(0), task(1), task(2)
	r.list("list", paused, retrying, untried)
	for i, task := range []journal.Task{paused, retrying} {
		r.append(journal.Event{Attempt: &journal.Attempt{
			ID: task.ID, Number: 1, At: noon.Add(time.Duration(i) * time.Second), Status: 500, NextAt: noon.Add(time.Minute), TraceID: "abc",
			Verdict: classify.Verdict{Class: classify.Server, Code: "http_500", Reason: "status 500"},
		}})
	}
	summary := r.deliver(Options{
		Since: noon.Add(time.Second),
		Waits: Waits{
			BySource: map[string]Wait{paused.Source: {Code: "paused", Reason: "it asked for an hour", Until: noon.Add(time.Hour)}},
			Default:  Wait{Code: "max_time", Reason: "time ran out"},
		},
	})
	want := []Wait{{"paused", "it asked for an hour", noon.Add(time.Hour)}, {"http_500", "status 500", noon.Add(time.Minute)}, {Code: "max_time", Reason: "time ran out"}}
	var got []Wait
	for _, line := range lines[Result](r, ResultsFile) {
		got = append(got, Wait{line.Code, line.Reason, line.NextAt})
		if (line.TraceID == "abc") != (line.Attempts > 0) {
			t.Errorf("after %d attempts, the trace is %q", line.Attempts, line.TraceID)
		}
	}
	if !slices.Equal(got, want) || summary.FetchedThisRun != 1 {
		t.Errorf("got %v with %d fetched this run, want %v with 1", got, summary.FetchedThisRun, want)
	}
}

func TestAListThatWasCutShortIsMarked(t *testing.T) {
	r := newRun(t)
	for _, receiving := range []bool{true, false} {
		check(t, journal.SaveJob(t.Context(), r.store, journal.Job{Name: job, Created: noon, Receiving: receiving}))
		r.deliver(Options{})
		if text := r.read(SummaryFile); strings.Contains(text, `"receiving": true`) != receiving || strings.Contains(text, "list_incomplete") != receiving {
			t.Errorf("with receiving %t, the summary is %s", receiving, text)
		}
	}
}

func TestDuplicates(t *testing.T) {
	r := newRun(t)
	a, b := task(1), task(2)
	rows := []journal.Task{withMeta(a, `"first"`), b, withMeta(a, `"again"`), withMeta(a, `"again"`)}
	want := func(when string, metas ...string) {
		t.Helper()
		summary := r.deliver(Options{})
		var got []string
		for _, d := range lines[Duplicate](r, DuplicatesFile) {
			got = append(got, strings.Trim(string(d.Meta), `"`))
		}
		if first := lines[Result](r, ResultsFile)[0]; !slices.Equal(got, metas) || summary.Duplicates != len(metas) || string(first.Meta) != `"first"` {
			t.Errorf("%s: duplicates %v, counted as %d, under %s; want %v", when, got, summary.Duplicates, first.Meta, metas)
		}
	}
	r.list("v1", rows...)
	want("at first", "again", "again")
	r.list("v1", rows...)
	r.list("renamed", rows...)
	want("run again", "again", "again")
	r.list("v2", append([]journal.Task{task(3)}, rows...)...)
	r.list("v2", withMeta(b, `"new"`))
	want("edited", "again", "again", "new")
}

func TestDuplicatesAreFoundWhateverHasEnded(t *testing.T) {
	const ids = 5
	for seed := range uint64(100) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRun(t)
		var rows []journal.Task
		first := map[int]journal.Task{}
		for line := range 1 + random.IntN(ids) {
			n := random.IntN(ids)
			row := task(n)
			row.Line = line + 1
			rows = append(rows, row)
			if _, listed := first[n]; !listed {
				first[n] = row
			}
		}
		r.list("list", rows...)
		for n := range ids {
			found := task(n)
			found.Line = 0
			if row, listed := first[n]; listed && random.IntN(2) == 0 {
				r.append(journal.Event{End: ended(row, tasks.Failed)})
			} else if random.IntN(3) == 0 { // a link led to it before any row did
				r.append(journal.Event{End: ended(found, tasks.Failed)})
			}
		}
		if got, want := r.deliver(Options{}).Duplicates, len(rows)-len(first); got != want {
			t.Errorf("seed %d: %d duplicates, want %d", seed, got, want)
		}
	}
}

func TestNoSecretIsDelivered(t *testing.T) {
	r := newRun(t)
	const url = "https://user:hunter2@shop.example/a"
	secret := task(1)
	secret.URL, secret.Header, secret.Body = url, http.Header{"Authorization": {"hunter2"}}, "hunter2"
	r.list("list", secret, secret)
	e := r.answered(secret, 200, "page")
	e.Reason, e.ListingEnd, e.Answer.FinalURL, e.Answer.Records = "at "+url, "cycle", url, []json.RawMessage{[]byte("1")}
	e.Answer.Header = http.Header{"Set-Cookie": {"id=hunter2"}, "Location": {url}, "Vary": {"a", "b"}}
	r.append(journal.Event{Attempt: &journal.Attempt{
		ID: secret.ID, URL: url, Route: "http://u:hunter2@proxy.example", Redirects: []string{url}, Verdict: classify.Verdict{Reason: "at " + url},
	}}, journal.Event{End: e})
	r.deliver(Options{})
	for name, text := range storetest.Files(t, r.dir) {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s holds a secret: %s", name, text)
		}
	}
	if got := lines[Result](r, ResultsFile)[0].Headers["vary"]; got != "a, b" {
		t.Errorf("vary: %q", got)
	}
}

func TestFullDiskLeavesTheLastDelivery(t *testing.T) {
	storetest.SmallDisk(t, func(whileFull func(func())) {
		for _, mode := range []Bodies{Files, WARC} {
			r := newRun(t)
			r.end(r.answered(task(0), 200, "page"))
			r.deliver(Options{Bodies: mode})
			before := storetest.Files(t, r.dir)
			fails := func(what string) {
				whileFull(func() {
					if _, err := Write(t.Context(), r.dir, r.store, job, Options{Bodies: mode}); !store.Full(err) {
						t.Errorf("%s, with %s: %v; want a full disk", mode, what, err)
					}
				})
				if !maps.Equal(before, storetest.Files(t, r.dir)) {
					t.Errorf("%s, with %s: the delivery changed", mode, what)
				}
			}
			r.list("list", withMeta(task(1), `"`+strings.Repeat("x", 20<<10)+`"`))
			fails("a long line")
			r.end(r.answered(task(2), 200, strings.Repeat("x", 100<<10)))
			fails("a large body")
			if summary := r.deliver(Options{Bodies: mode}); summary.Discovered != 3 {
				t.Errorf("%s, with room again: %+v", mode, summary.Counts)
			}
		}
	})
}

func TestChanges(t *testing.T) {
	earlier := newRun(t)
	for n := range 6 {
		earlier.end(earlier.answered(task(n), 200, "old"))
	}
	earlier.deliver(Options{})

	r := newRun(t)
	notModified := r.answered(task(0), 304, "old")
	notModified.Answer.Unchanged = true
	r.end(notModified, r.answered(task(1), 200, "old"), r.answered(task(2), 200, "new"), r.answered(task(3), 410, ""),
		r.answered(task(4), 500, ""), r.answered(task(6), 200, "new"), r.answered(task(7), 404, ""))
	if got, want := *r.deliver(Options{Earlier: earlier.dir}).Changes, (Changes{New: 1, Changed: 1, Unchanged: 2, Gone: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := lines[Result](r, ResultsFile); !got[0].Unchanged || r.read(got[0].Body) != "old" || got[1].Unchanged {
		t.Errorf("want only the 304 marked, and with its body: %+v", got[:2])
	}
	r.list("list", task(8))
	if got := r.deliver(Options{Earlier: earlier.dir}).Changes; got.Gone != 1 {
		t.Errorf("%d gone, while a deferred page may yet lead to one of them", got.Gone)
	}
	if _, err := Write(t.Context(), r.dir, r.store, job, Options{Earlier: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "holds no delivery") {
		t.Errorf("compared with an empty folder: %v", err)
	}
}

func TestReasonsAreTheCommonest(t *testing.T) {
	r := newRun(t)
	var ends []*journal.End
	for n := range 30 {
		e := ended(task(n), tasks.Failed)
		e.Code = string(rune('a' + min(n, 20)))
		ends = append(ends, e)
	}
	r.end(append(ends, ended(task(30), tasks.Excluded))...)
	got := r.deliver(Options{}).Reasons
	if len(got) != topReasons+1 || got[0].Count != 10 || got[0].URL != task(20).URL || got[topReasons].Outcome != tasks.Excluded {
		t.Errorf("got %+v", got)
	}
}
