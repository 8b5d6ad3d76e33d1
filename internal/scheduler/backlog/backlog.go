// Package backlog says where each of a job's tasks stands, and keeps those that wait in the order of their
// turns. It lives in three temporary files, so a job of any size takes little memory, and gives all its room
// back when it is closed.
//
// A Backlog is derived from the job's record alone: a standby Follows the record as it grows, and
// the leader gives it the same rows and steps as it makes them, so both hold the same thing,
// and a takeover only hands it to a new planner.
//
// It is written by hand, and is no embedded database, because it needs only a hash table and linked lists:
// nothing is read in the order of its keys, and nothing need outlive the process, so there is no log.
package backlog

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// A Backlog is one job's tasks. Each that is open either waits in a Lane, or has been taken by a planner.
// After a failure of its files it does nothing, and Err says why. It is not safe for concurrent use.
type Backlog struct {
	// Queued, unless nil, is told the source of each task that joins a lane.
	Queued func(source string)
	// OwnRules says that the job has rules besides the config's, so any of its pages may have a next page.
	OwnRules bool

	config      *config.Config
	regroupings []func(source string) bool // for each change of config, the sources that may have lost URLs

	cursor   journal.Cursor
	table    *table
	spool    spool
	lanes    lanes
	taken    map[tasks.ID]*journal.Attempt // with the last attempt of each, if any
	counts   journal.Counts
	attempts int
	foreign  foreignSitemaps
	audit    audit.Audit
	joined   map[tasks.ID]tasks.ID // for a listing that has joined another, one that it leads to
}

// New returns an empty Backlog, which files tasks under c. The caller must call Close.
func New(disk *Disk, c *config.Config) *Backlog {
	b := &Backlog{config: c, table: newTable(disk), spool: spool{file: newFile(disk, spoolPages)}, taken: map[tasks.ID]*journal.Attempt{}}
	b.joined = map[tasks.ID]tasks.ID{}
	b.lanes = lanes{backlog: b, bySource: map[string]*Lane{}}
	return b
}

// Close frees the backlog's room. Only its counts can be asked for afterwards.
func (b *Backlog) Close() error {
	clear(b.lanes.bySource)
	return errors.Join(b.table.index.close(), b.table.entries.close(), b.spool.file.close())
}

// Err is the first failure of its files. After one, it must be rebuilt from the record.
func (b *Backlog) Err() error {
	return cmp.Or(b.spool.file.err, b.table.entries.err, b.table.index.runs.file.err)
}

// Counts reconciles the job's tasks. All that have not ended are Deferred.
func (b *Backlog) Counts() journal.Counts { return b.counts }

// Attempts counts the attempts at all its tasks.
func (b *Backlog) Attempts() int { return b.attempts }

// Configure files tasks under c from now on. A lane that loses tasks by that finds out when it is next
// attached, so it must not be attached now.
func (b *Backlog) Configure(c *config.Config) {
	if !c.SameSources(b.config) {
		b.regroupings = append(b.regroupings, c.Regroups(b.config))
	}
	b.config = c
}

// Round is a task's latest.
func (b *Backlog) Round(id tasks.ID) int { return b.table.get(id).round }

// Add queues a task that is filed already, unless the job has it, and reports which. row is its encoding.
func (b *Backlog) Add(t *journal.Task, row []byte) (added bool) {
	e := b.table.get(t.ID)
	if e.is(flagsTask) || b.Err() != nil {
		return false
	}
	e.flags |= flagOpen
	e.ref = b.spool.add(row)
	b.table.put(t.ID, e)
	b.counts.Add(tasks.Deferred, 1)

	b.lanes.evict()
	task, l := &Task{Task: *t}, b.lanes.of(t.Source)
	l.addOpen(task, 1)
	b.foreign.add(b.config, t)
	l.pages += task.pages()
	b.enqueue(l, task, e.ref)
	return true
}

func (b *Backlog) enqueue(l *Lane, t *Task, r ref) {
	l.queueOf(t, r).push(&b.spool, r, t.priority())
	if b.Queued != nil && l.source != "" {
		b.Queued(l.source)
	}
}

// requeue writes a new record for an open task that is in no queue, and queues that where it now belongs.
func (b *Backlog) requeue(t *Task) {
	from := b.lanes.of(t.Source)
	File(b.config, &t.Task)
	to := b.lanes.of(t.Source)
	if to != from {
		from.move(t, to)
	}
	e := b.table.get(t.ID)
	e.ref = b.spool.add(t.encode())
	b.table.put(t.ID, e)
	b.enqueue(to, t, e.ref)
}

// unlink takes an open task out of its queue, or back from the planner.
func (b *Backlog) unlink(at ref) *Task {
	t, r := b.read(at)
	if last, taken := b.taken[t.ID]; taken {
		t.Last = last
		delete(b.taken, t.ID)
	} else if b.Err() == nil {
		b.lanes.of(t.Source).queueOf(t, at).remove(&b.spool, r)
	}
	return t
}

func (b *Backlog) take(at ref) *Task {
	t := b.unlink(at)
	e := b.table.get(t.ID)
	if b.Err() != nil {
		return nil
	}
	t.Round, t.Attempts = e.round, e.attempts
	b.taken[t.ID] = t.Last
	return t
}

// Take takes one task that waits, if its last attempt's number is below next. Otherwise it returns nil. The
// caller must attach the task's lane.
func (b *Backlog) Take(id tasks.ID, next int) *Task {
	e := b.table.get(id)
	if _, taken := b.taken[id]; taken || !e.is(flagOpen) || e.attempts >= next {
		return nil
	}
	b.requeue(b.unlink(e.ref)) // its source may have changed
	moved := b.table.get(id).ref
	if b.Err() != nil {
		return nil
	}
	return b.take(moved)
}

// TakeUnusable takes a line of the input that is no task, and so can only fail. It returns nil if there is none.
func (b *Backlog) TakeUnusable() *Task {
	if l := b.lanes.find(""); l != nil {
		return l.Take()
	}
	return nil
}

// PutBack lets a task that was taken wait in its lane again, for the retry that last asks for.
func (b *Backlog) PutBack(id tasks.ID, last *journal.Attempt) {
	if e := b.table.get(id); e.is(flagOpen) {
		t := b.unlink(e.ref)
		t.Last = last
		b.requeue(t)
	}
}

// Reset undoes all that a planner did without recording it: every task is put back, and every lane detached.
func (b *Backlog) Reset() {
	b.Queued = nil
	for id, last := range maps.Clone(b.taken) {
		b.PutBack(id, last)
	}
	for _, source := range slices.Sorted(maps.Keys(b.lanes.bySource)) {
		b.lanes.bySource[source].Detach()
	}
}

// Alias keeps links from leading to a page again under the address that it answered from: where it
// redirected to, or the same one as links spell it. It reports whether a link to that had been cut.
func (b *Backlog) Alias(t *journal.Task, answered *url.URL) (wasCut bool) {
	if weburl.HashRoute(t.URL) != "" {
		return false // without its route, the address is another page's
	}
	u, err := weburl.Resolve(answered, answered.RequestURI())
	if err != nil || u.String() == t.URL {
		return false
	}
	id := tasks.Task{URL: u.String(), Header: t.Header, Location: t.Location}.ID()
	wasCut = b.IsCut(id)
	b.mark(id, flagAlias)
	return wasCut
}

// Reached reports whether an id is that of a task, or of an alias.
func (b *Backlog) Reached(id tasks.ID) bool { return b.table.get(id).is(flagsTask | flagAlias) }

// Cut notes that a limit has left a link out.
func (b *Backlog) Cut(id tasks.ID) { b.mark(id, flagCut) }

func (b *Backlog) mark(id tasks.ID, f flags) {
	if e := b.table.get(id); !e.is(f) {
		e.flags |= f
		b.table.put(id, e)
	}
}
