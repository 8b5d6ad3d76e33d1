// Package history reads a job's journal for people: into a Digest of the whole job, or into the
// Story of one task. Diagnose names the patterns in a source's part of a digest.
//
// A digest takes one pass, in time linear in the journal. It keeps five counts for each source,
// and the history of a few hundred; the pass itself keeps an id for each task, to tell news from repeats. It holds
// no password from a URL.
package history

import (
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A Digest is the history of a job: of all its attempts together, and of the sources that matter
// most. The zero value is empty. It is not safe for concurrent use.
type Digest struct {
	Record
	Audit audit.Audit
	// Kinds counts the tasks that have ended by their kind of page, which is "" for those that have none.
	Kinds map[string]journal.Counts

	top      topSources
	groups   groups
	sessions recent
	failing  map[tasks.ID]lastFailure // tasks that have not ended, and whose last attempt failed
}

// A lastFailure is what the next attempt at a task needs to know of the last.
type lastFailure struct {
	class   classify.Class
	charges int // of that class; 0 if this failure was not charged
	charged tasks.Charges
	session string
}

// An attempt is one from the journal, with what only its past can tell.
type attempt struct {
	*journal.Attempt
	after      lastFailure // zero unless it is a retry
	newSession bool
}

func (a attempt) retry() bool { return a.after.class != "" }

func (a attempt) ok() bool { return a.Verdict.Class == classify.OK }

// refused leaves out a 401 that a new credential is to fix.
func (a attempt) refused() bool {
	return a.Verdict.Class == classify.Refused || a.Verdict.Class == classify.Auth && a.Decision != "retry"
}

// Add takes in the next event. The caller has dropped repeats.
func (d *Digest) Add(e journal.Event) {
	switch {
	case e.Attempt != nil:
		a := d.place(e.Attempt)
		d.attempt(a)
		more := Totals{Attempts: 1}
		if a.ok() {
			more.OK = 1
		}
		for _, name := range [...]string{a.Source, a.Target} {
			if s := d.top.add(name, more); s != nil {
				s.attempt(a)
			}
		}
	case e.End != nil:
		last := d.failing[e.End.Task.ID]
		delete(d.failing, e.End.Task.ID)
		d.end(e.End, last)
		d.Audit.Add(e.End)
		d.countKind(e.End)
		var one journal.Counts
		one.Add(e.End.Outcome, 1)
		if s := d.top.add(e.End.Task.Source, Totals{Completed: one.Completed, Failed: one.Failed, Excluded: one.Excluded}); s != nil {
			s.end(e.End, last)
		}
	case e.Change != nil:
		d.change(e.Change)
		d.fileChange(e.Change)
	}
}

func (d *Digest) countKind(e *journal.End) {
	if d.Kinds == nil {
		d.Kinds = map[string]journal.Counts{}
	}
	counts := d.Kinds[e.Answer.Kind]
	counts.Add(e.Outcome, 1)
	d.Kinds[strings.Clone(e.Answer.Kind)] = counts
}

// fileChange gives a change to the group or the source that it is about.
func (d *Digest) fileChange(c *journal.Change) {
	switch {
	case c.Kind == journal.ChangeMember:
		d.groups.named(c.Group).join(c.Source)
	case config.IsGroup(c.Source):
		d.groups.named(c.Source).Latest = *c
	default:
		if s := d.top.add(c.Source, Totals{}); s != nil {
			s.change(c)
		}
	}
}

// Supersede takes the place of Add for the ending of a task that is reopened later.
func (d *Digest) Supersede(e *journal.End) { delete(d.failing, e.Task.ID) }

// place sets an attempt after its task's last one.
func (d *Digest) place(from *journal.Attempt) attempt {
	a := attempt{Attempt: from, after: d.failing[from.ID]}
	if a.Sticky {
		a.newSession = d.sessions.add(a.Session)
	} else {
		a.newSession = a.Session != "" && a.Session != a.after.session
	}
	if a.ok() {
		return a
	}
	next := lastFailure{class: a.Verdict.Class, charged: a.Progress.Charged, session: a.Session}
	if next.charged != a.after.charged {
		next.charges = charges(next.charged, next.class)
	}
	if d.failing == nil {
		d.failing = map[tasks.ID]lastFailure{}
	}
	d.failing[a.ID] = next
	return a
}

// Source returns the history of one source, or nil if the digest has none.
func (d *Digest) Source(name string) *Source { return d.top.sources[name] }

// Sources returns those whose history the digest has, the most troubled first, and then the busiest.
func (d *Digest) Sources() []*Source { return d.top.ranked() }

// SourceCount counts all the sources, with those whose history is not kept.
func (d *Digest) SourceCount() int { return len(d.top.totals) }

// Totals returns the exact totals of any source.
func (d *Digest) Totals(name string) Totals { return d.top.totalsOf(name) }

// Lacks reports whether the job has more history of a source than the digest holds.
func (d *Digest) Lacks(name string) bool {
	if s := d.Source(name); s != nil {
		return s.Partial
	}
	_, seen := d.top.totals[nameKey(name)]
	return seen
}

// recentNames is how many sticky sessions can be in use at once before some are counted twice.
const recentNames = 8192

// recent is a set that forgets the names that it has not met for longest.
type recent struct{ young, old map[string]bool }

// add reports whether name is new.
func (r *recent) add(name string) bool {
	if r.young[name] {
		return false
	}
	known := r.old[name]
	if r.young == nil || len(r.young) == recentNames {
		r.young, r.old = map[string]bool{}, r.young
	}
	r.young[name] = true
	return !known
}
