// Package history reads a job's journal for people: into a Digest of the whole job, or into the
// Story of one task.
//
// A digest takes one pass, in time linear in the journal. Its size has a bound, whatever the number
// of tasks and hosts; the pass itself keeps an id for each task, to tell news from repeats. It holds
// no password from a URL.
package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A Digest is the history of a job: of all its attempts together, and of the sources that matter
// most. The zero value is empty. It is not safe for concurrent use.
type Digest struct {
	Record

	topSources topSources
	sessions   recent
	failing    map[tasks.ID]lastFailure // tasks that have not ended, and whose last attempt failed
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
		weight := 1
		if !a.ok() {
			weight = troubleWeight
		}
		if s := d.topSources.note(a.Source, weight); s != nil {
			s.attempt(a)
		}
	case e.End != nil:
		last, weight := d.failing[e.End.Task.ID], 0
		delete(d.failing, e.End.Task.ID)
		if e.End.Outcome != tasks.Completed {
			weight = 1
		}
		d.end(e.End, last)
		if s := d.topSources.note(e.End.Task.Source, weight); s != nil {
			s.end(e.End, last)
		}
	case e.Change != nil:
		d.change(e.Change)
		if s := d.topSources.note(e.Change.Source, 1); s != nil {
			s.change(e.Change)
		}
	}
}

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
func (d *Digest) Source(name string) *Source { return d.topSources.sources[name] }

// Sources returns those that the digest has, the most troubled first, and then the busiest.
func (d *Digest) Sources() []*Source {
	return slices.SortedFunc(maps.Values(d.topSources.sources), func(a, b *Source) int {
		return cmp.Or(cmp.Compare(b.trouble(), a.trouble()), cmp.Compare(b.Attempts, a.Attempts), strings.Compare(a.Name, b.Name))
	})
}

// Crowded reports whether the job has more sources than the digest keeps.
func (d *Digest) Crowded() bool { return d.topSources.weights != nil }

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
