package backlog

import (
	"cmp"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

var outcomeFlags = map[tasks.Outcome]flags{tasks.Completed: flagCompleted, tasks.Failed: flagFailed, tasks.Excluded: flagExcluded}

// Apply takes the journal's next step. It drops the same repeats as a journal.Tally. The rows that a step
// refers to must have been added.
func (b *Backlog) Apply(s journal.Step) {
	b.lanes.evict()
	if s.Found != nil {
		found := *s.Found
		File(b.config, &found)
		if found.Trail.Shortcut {
			b.shorten(&found)
		}
		b.Add(&found, found.Encode())
		return
	}
	e := b.table.get(s.ID)
	if s.Reopened && s.Round > e.round {
		b.reopen(s, e)
	}
	if s.Reopened || s.Round != e.round || e.is(flagsEnded) {
		return
	}
	before, isNew := e, s.Attempt > e.attempts
	if isNew {
		e.attempts = s.Attempt
		b.attempts++
	}
	if s.Outcome != "" {
		e.flags = e.flags&^flagOpen | outcomeFlags[s.Outcome]
		b.counts.Add(s.Outcome, 1)
	}
	b.table.put(s.ID, e)

	_, taken := b.taken[s.ID]
	switch {
	case !before.is(flagOpen): // its row is lost, and a repair has kept what became of it
	case s.Outcome != "":
		b.end(b.unlink(e.ref), e.ref, s)
	case !isNew || s.Waiting == nil:
	case taken:
		b.taken[s.ID] = s.Waiting
	default:
		b.PutBack(s.ID, s.Waiting)
	}
}

func (b *Backlog) end(t *Task, at ref, s journal.Step) {
	l := b.lanes.of(t.Source)
	l.addOpen(t, -1)
	b.counts.Add(tasks.Deferred, -1)
	if s.Findings != nil {
		b.addFindings(t, s)
	}
	heldBack := b.foreign.remove(t.ID)
	if heldBack != "" && b.Queued != nil {
		b.Queued(heldBack)
	}
	if s.Outcome != tasks.Completed {
		return
	}
	l.completed++
	if t.plainGet() {
		l.knownGood = at
	}
	if s.FinalURL == "" && t.Parent != (tasks.ID{}) {
		return // it is spelt as links spell it
	}
	if answered, err := weburl.Parse(cmp.Or(s.FinalURL, t.URL)); err == nil {
		b.Alias(&t.Task, answered)
	}
}

func (b *Backlog) reopen(s journal.Step, e entry) {
	for outcome, f := range outcomeFlags {
		if e.is(f) {
			b.counts.Add(outcome, -1)
		}
	}
	returns := e.is(flagsEnded) && e.ref != 0
	e.round, e.flags = s.Round, e.flags&^flagsEnded
	if returns {
		e.flags |= flagOpen
	}
	b.table.put(s.ID, e)
	if returns {
		t, _ := b.read(e.ref)
		t.Last = nil
		b.counts.Add(tasks.Deferred, 1)
		b.lanes.of(t.Source).addOpen(t, 1)
		b.foreign.add(b.config, &t.Task)
		b.audit.Reopen(t.ID)
		b.requeue(t)
	}
}
