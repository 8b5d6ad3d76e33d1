package delivery

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/heed/heed/internal/base/clock"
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
		links := newLinker(from, job, o)
		emit := func(e entry) error {
			if e.result == nil {
				return nil
			}
			if err := links.link(e); err != nil {
				return err
			}
			if !yield(*e.result, nil) {
				return errStopped
			}
			return nil
		}
		record, err := journal.Open(ctx, from, job)
		if err == nil {
			err = newWalk(nil).finish(ctx, record, o.Waits, emit)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Result{}, err)
		}
	}
}

var (
	// errStopped unwinds a walk whose caller has seen enough.
	errStopped = errors.New("stopped")
	// errOvertaken ends a walk that would now give something else for what it has passed.
	errOvertaken = errors.New("the journal has changed what was read of it")
)

// An entry is one thing to deliver. One of its first three fields is set.
type entry struct {
	attempt   *Attempt
	result    *Result
	volumeCap *journal.Change

	// end is what result was made from. A deferred task has none, and its result is good only until the next entry.
	end *journal.End
}

func (e entry) isDeferred() bool { return e.result != nil && e.end == nil }

// A walk is one pass over a job's record, in any number of steps. It emits the journal in order, with one
// result for each task: its End in its latest round. At last it emits the tasks that have none, as deferred.
type walk struct {
	observer Observer
	emit     func(entry) error // of the present step

	cursor   journal.Cursor
	rounds   map[tasks.ID]int // as of the first step
	tally    journal.Tally
	tried    map[tasks.ID]lastAttempt // of tasks without a result so far
	found    idset.Set                // found tasks without a result so far
	deferred idset.Set
	repeats  repeatCheck
	pending  Result // of the latest deferred task; there may be millions
}

type unobserved struct{}

func (unobserved) Add(journal.Event)      {}
func (unobserved) Supersede(*journal.End) {}

func newWalk(o Observer) *walk {
	return &walk{observer: cmp.Or(o, Observer(unobserved{})), tried: map[tasks.ID]lastAttempt{}}
}

// A lastAttempt is what a result needs of its task's latest attempt.
type lastAttempt struct {
	number, status int
	at             time.Time
	class          classify.Class
	traceID        string
	wait           Wait // empty if a new round has begun since
}

// events takes a step, to the end of a snapshot.
func (w *walk) events(ctx context.Context, snapshot *journal.Snapshot, emit func(entry) error) (err error) {
	w.emit = emit
	if !snapshot.Continues(&w.cursor) {
		return errOvertaken
	}
	if w.rounds == nil {
		w.rounds, err = snapshot.Rounds(ctx)
		if err != nil {
			return err
		}
	}
	for events, err := range snapshot.Unread(ctx, &w.cursor) {
		for i := 0; i < len(events) && err == nil; i++ {
			err = w.event(events[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finish takes the last step.
func (w *walk) finish(ctx context.Context, r *journal.Record, why Waits, emit func(entry) error) error {
	if err := w.events(ctx, r.Journal, emit); err != nil {
		return err
	}
	if err := w.deferListed(ctx, r.Input, why); err != nil {
		return err
	}
	return w.deferFound(ctx, r.Journal, why)
}

func (w *walk) event(e journal.Event) error {
	isNew := w.tally.Add(e)
	switch {
	case !isNew:
		return nil
	case e.Reopen != nil && e.Reopen.Round > w.rounds[e.Reopen.ID]:
		return errOvertaken
	case e.End != nil && e.End.Round != w.rounds[e.End.Task.ID]:
		w.found.Add(e.End.Task.ID) // it is reopened later, and may have been found without an event of its own
		w.observer.Supersede(e.End)
		return nil
	}
	w.observer.Add(e)
	switch {
	case e.Attempt != nil:
		a := AttemptOf(e.Attempt)
		last := lastAttempt{number: a.Attempt, status: a.Status, at: a.At, class: a.Class, traceID: e.Attempt.TraceID}
		if e.Attempt.Round == w.rounds[a.ID] {
			last.wait = Wait{Code: a.Code, Reason: a.Reason, Until: a.NextAt}
		}
		w.tried[a.ID] = last
		return w.emit(entry{attempt: &a})
	case e.End != nil:
		r := ResultOf(e.End)
		r.triedAt = w.tried[r.ID].at
		delete(w.tried, r.ID)
		w.found.Remove(r.ID)
		w.repeats.addEnded(&e.End.Task)
		return w.emit(entry{result: &r, end: e.End})
	case e.Change != nil && e.Change.Kind == journal.ChangeVolume:
		return w.emit(entry{volumeCap: e.Change})
	case e.Found != nil:
		if id := e.Found.ID; w.rounds[id] > 0 || !w.tally.Ended(id) {
			w.found.Add(id)
		}
	}
	return nil
}

// markDeferred counts a task as deferred. It returns false for one that has ended, or is counted already.
func (w *walk) markDeferred(id tasks.ID) (marked bool) {
	return !w.tally.Ended(id) && w.deferred.Add(id)
}

func (w *walk) deferListed(ctx context.Context, input journal.List, why Waits) error {
	for row, err := range input.Rows(ctx) {
		if err != nil {
			return err
		}
		marked := w.markDeferred(row.ID)
		if !marked {
			w.repeats.addSkipped(row.ID)
			continue
		}
		t, err := journal.DecodeTask(row.Raw)
		if err == nil {
			err = w.deferTask(t, why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deferFound reads the journal again, rather than keep a crawl's whole frontier in memory.
func (w *walk) deferFound(ctx context.Context, snapshot *journal.Snapshot, why Waits) error {
	if w.found.Len() == 0 {
		return nil
	}
	for e, err := range snapshot.Events(ctx) {
		t := e.Found
		if e.End != nil {
			t = &e.End.Task
		}
		if t != nil {
			if marked := w.markDeferred(t.ID); marked {
				err = w.deferTask(*t, why)
			}
		}
		if err != nil || w.found.Len() == 0 {
			return err
		}
	}
	return nil
}

func (w *walk) deferTask(t journal.Task, why Waits) error {
	w.found.Remove(t.ID)
	last := w.tried[t.ID]
	w.pending = Pending(t)
	r := &w.pending
	r.Class, r.Status, r.Attempts, r.TraceID, r.triedAt = last.class, last.status, last.number, last.traceID, last.at
	for _, wait := range []Wait{why.BySource[t.Source], last.wait, why.Default} {
		if wait.Code != "" {
			r.Code, r.Reason, r.NextAt = wait.Code, cmp.Or(wait.Reason, wait.Code), wait.Until.UTC()
			break
		}
	}
	r.NextAt = clock.Later(r.NextAt, last.wait.Until)
	return w.emit(entry{result: r})
}
