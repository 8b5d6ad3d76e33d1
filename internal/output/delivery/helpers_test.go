package delivery

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const job = "job"

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A run writes a job's record as a scheduler and its workers would, and delivers it.
type run struct {
	testing.TB
	dir     string
	store   store.Store
	bodies  bodies.Writer
	input   *journal.Input
	journal *journal.Writer
}

func newRun(t testing.TB) *run { return newRunIn(t, storetest.Folder(t)) }

func newRunIn(t testing.TB, s store.Store) *run {
	r := &run{TB: t, dir: t.TempDir(), store: s, bodies: bodies.NewPacker(s)}
	check(t, journal.SaveJob(t.Context(), s, journal.Job{Name: job, Created: noon}))
	r.takeOver()
	return r
}

func (r *run) takeOver() {
	var err error
	r.input, err = journal.OpenInput(r.Context(), r.store, job)
	check(r, err)
	r.journal, err = journal.NewWriter(r.Context(), r.store, job)
	check(r, err)
}

func (r *run) list(name string, listed ...journal.Task) {
	var rows []byte
	for _, t := range listed {
		rows = t.AppendLine(rows)
	}
	_, err := r.input.Add(r.Context(), name, rows)
	check(r, err)
}

func (r *run) append(events ...journal.Event) { check(r, r.journal.Append(r.Context(), events)) }

func (r *run) end(ends ...*journal.End) {
	var events []journal.Event
	for _, e := range ends {
		events = append(events, journal.Event{End: e})
	}
	r.append(events...)
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (r *run) put(t journal.Task, evidence bool, contentType, text string) bodies.Ref {
	ref, err := r.bodies.Put(r.Context(), job, bodies.Body{
		ID: t.ID, Evidence: evidence, ContentType: contentType, SHA256: digest(text), Size: int64(len(text)), Reader: strings.NewReader(text),
	})
	check(r, err)
	return ref
}

// answered stores text, and returns the End that it and the status lead to.
func (r *run) answered(t journal.Task, status int, text string) *journal.End {
	e := ended(t, tasks.Completed)
	if status >= 400 {
		e = ended(t, tasks.Failed)
	}
	e.Answer = journal.Answer{
		Status: status, FetchedAt: noon, Header: http.Header{"Content-Type": {"text/html"}},
		Body: r.put(t, status >= 400, "text/html", text), Size: int64(len(text)), SHA256: digest(text),
	}
	return e
}

func ended(t journal.Task, outcome tasks.Outcome) *journal.End {
	e := &journal.End{Task: t, At: noon, Outcome: outcome, Class: classify.OK, Attempts: 1}
	if outcome != tasks.Completed {
		e.Class, e.Code, e.Reason = classify.Permanent, "not_found", "there is no such page"
	}
	return e
}

func task(n int) journal.Task {
	source := fmt.Sprintf("shop%d.example", n%3)
	t := tasks.Task{URL: fmt.Sprintf("https://%s/item?n=%d&x=1", source, n)}
	return journal.Task{ID: t.ID(), Source: source, Task: t}
}

func withMeta(t journal.Task, meta string) journal.Task {
	t.Meta = json.RawMessage(meta)
	return t
}

func (r *run) deliver(o Options) Summary {
	r.Helper()
	summary, err := Write(r.Context(), r.dir, r.store, job, o)
	check(r, err)
	return summary
}

func (r *run) read(name string) string {
	r.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	check(r, err)
	return string(data)
}

// lines reads a delivered file as a user's program would.
func lines[T any](r *run, name string) []T {
	r.Helper()
	var all []T
	for line := range strings.Lines(r.read(name)) {
		var v T
		check(r, json.Unmarshal([]byte(line), &v))
		all = append(all, v)
	}
	return all
}
