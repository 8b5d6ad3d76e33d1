package delivery

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Results yields the lines of results.jsonl as they stand now, and writes nothing: bodies are
// given as under None. Ended tasks come first, in the order they ended. An error ends it.
func Results(ctx context.Context, from store.Reader, job string, o Options) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		r, err := openRecord(ctx, from, job, o)
		if err != nil {
			yield(Result{}, err)
			return
		}
		links := newLinker(from, job, o)
		for e, err := range r.entries(ctx) {
			if err == nil && e.result != nil {
				err = links.link(e)
			}
			if err != nil {
				yield(Result{}, err)
				return
			}
			if e.result != nil && !yield(*e.result, nil) {
				return
			}
		}
	}
}

// A record is a job's journal and input at one moment.
type record struct {
	job     journal.Job
	journal *journal.Snapshot
	input   journal.List
	lists   []journal.List
	options Options
}

func openRecord(ctx context.Context, from store.Reader, job string, o Options) (*record, error) {
	stored, err := journal.Open(ctx, from, job)
	if err != nil {
		return nil, err
	}
	return &record{job: stored.Job, journal: stored.Journal, input: stored.Input, lists: stored.Lists, options: o}, nil
}

// errStopped unwinds a walk whose caller has seen enough.
var errStopped = errors.New("stopped")

// entries yields the journal in order, with one result for each task: its End in its latest
// round. Then it yields the tasks that have none, as deferred.
func (r *record) entries(ctx context.Context) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		w := &walk{record: r, yield: yield, tried: map[tasks.ID]lastAttempt{}}
		for _, step := range []func(context.Context) error{w.events, w.deferListed, w.deferFound} {
			if err := step(ctx); err != nil {
				if !errors.Is(err, errStopped) {
					yield(entry{}, err)
				}
				return
			}
		}
	}
}

// A walk is one pass over a record.
type walk struct {
	*record
	yield func(entry, error) bool

	tally    journal.Tally
	tried    map[tasks.ID]lastAttempt // of tasks without a result so far
	found    idset.Set                // found tasks without a result so far
	deferred idset.Set
}

// A lastAttempt is what a result needs of its task's latest attempt.
type lastAttempt struct {
	number, status int
	at             time.Time
	class          classify.Class
	traceID        string
	wait           Wait // empty if a new round has begun since
}

func (w *walk) emit(e entry) error {
	if !w.yield(e, nil) {
		return errStopped
	}
	return nil
}

func (w *walk) events(ctx context.Context) error {
	rounds, err := w.journal.Rounds(ctx)
	if err != nil {
		return err
	}
	for e, err := range w.journal.Events(ctx) {
		if err != nil {
			return err
		}
		isNew := w.tally.Add(e)
		if !isNew {
			continue
		}
		if err := w.event(e, rounds); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) event(e journal.Event, rounds map[tasks.ID]int) error {
	switch {
	case e.Attempt != nil:
		a := AttemptOf(e.Attempt)
		last := lastAttempt{number: a.Attempt, status: a.Status, at: a.At, class: a.Class, traceID: e.Attempt.TraceID}
		if e.Attempt.Round == rounds[a.ID] {
			last.wait = Wait{Code: a.Code, Reason: a.Reason, Until: a.NextAt}
		}
		w.tried[a.ID] = last
		return w.emit(entry{attempt: &a})
	case e.End != nil && e.End.Round == rounds[e.End.Task.ID]:
		r := ResultOf(e.End)
		r.triedAt = w.tried[r.ID].at
		delete(w.tried, r.ID)
		w.found.Remove(r.ID)
		return w.emit(entry{result: &r, end: e.End})
	case e.End != nil: // it is reopened later, and may have been found without an event of its own
		w.found.Add(e.End.Task.ID)
	case e.Change != nil && e.Change.Kind == journal.ChangeVolume:
		return w.emit(entry{volumeCap: e.Change})
	case e.Found != nil:
		if id := e.Found.ID; rounds[id] > 0 || !w.tally.Ended(id) {
			w.found.Add(id)
		}
	}
	return nil
}

// needsResult reports whether a task has neither ended nor been yielded as deferred.
func (w *walk) needsResult(id tasks.ID) bool { return !w.tally.Ended(id) && !w.deferred.Has(id) }

func (w *walk) deferListed(ctx context.Context) error {
	for row, err := range w.input.Rows(ctx) {
		if err != nil {
			return err
		}
		if !w.needsResult(row.ID) {
			continue
		}
		t, err := journal.DecodeTask(row.Raw)
		if err == nil {
			err = w.deferTask(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deferFound reads the journal again, rather than keep a crawl's whole frontier in memory.
func (w *walk) deferFound(ctx context.Context) error {
	if w.found.Len() == 0 {
		return nil
	}
	for e, err := range w.journal.Events(ctx) {
		t := e.Found
		if e.End != nil {
			t = &e.End.Task
		}
		if t != nil && w.needsResult(t.ID) {
			err = w.deferTask(*t)
		}
		if err != nil || w.found.Len() == 0 {
			return err
		}
	}
	return nil
}

func (w *walk) deferTask(t journal.Task) error {
	w.found.Remove(t.ID)
	w.deferred.Add(t.ID)
	last := w.tried[t.ID]
	var source Wait
	if w.options.Wait != nil {
		if wait, waiting := w.options.Wait(t.Source); waiting {
			source = wait
		}
	}
	r := Pending(t)
	r.Class, r.Status, r.Attempts, r.TraceID, r.triedAt = last.class, last.status, last.number, last.traceID, last.at
	for _, why := range []Wait{source, last.wait, w.options.Default} {
		if why.Code != "" {
			r.Code, r.Reason, r.NextAt = why.Code, cmp.Or(why.Reason, why.Code), why.Until.UTC()
			break
		}
	}
	if last.wait.Until.After(r.NextAt) {
		r.NextAt = last.wait.Until
	}
	return w.emit(entry{result: &r})
}
