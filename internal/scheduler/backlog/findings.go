package backlog

import (
	"cmp"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// addFindings takes in what a task's ending has found.
func (b *Backlog) addFindings(t *Task, s journal.Step) {
	f := s.Findings
	b.audit.Add(&journal.End{Task: t.Task, Outcome: s.Outcome, Code: f.Code, ListingEnd: f.ListingEnd, Answer: journal.Answer{Coverage: f.Coverage}})
	for _, id := range f.Cut {
		b.Cut(id)
	}
	b.AddFingerprints(t.ID, f.Fingerprints)
	if f.Joins == nil {
		return
	}
	if own, other := cmp.Or(t.Trail.Listing, t.ID), b.LastJoined(*f.Joins); own != other {
		b.joined[own] = other
	}
}

// LastJoined returns the listing in which one goes on in the end: itself, unless it has joined
// another. A listing is known by its first page.
func (b *Backlog) LastJoined(listing tasks.ID) tasks.ID {
	last := listing
	for next, joins := b.joined[last]; joins; next, joins = b.joined[last] {
		last = next
	}
	for listing != last { // so that a long chain is walked only once
		next := b.joined[listing]
		b.joined[listing] = last
		listing = next
	}
	return last
}

// AddFingerprints makes a task the Row of each fingerprint that has none yet.
func (b *Backlog) AddFingerprints(id tasks.ID, fingerprints []tasks.ID) {
	at := b.table.get(id).ref
	for _, fingerprint := range fingerprints {
		if b.table.get(fingerprint).ref == 0 {
			b.table.put(fingerprint, entry{ref: at})
		}
	}
}

// Warnings lists what the job may have missed so far. sealed says that no more input will come.
func (b *Backlog) Warnings(sealed bool) []journal.Warning {
	return b.audit.Warnings(sealed && b.counts.Deferred == 0)
}

// Row returns a task of the job, or the first that completed with a fingerprint.
func (b *Backlog) Row(id tasks.ID) (t journal.Task, found bool) {
	e := b.table.get(id)
	if e.ref == 0 {
		return t, false
	}
	row, _ := b.read(e.ref)
	return row.Task, true
}

// IsCut reports whether a limit has left a link out, and nothing has reached it since.
func (b *Backlog) IsCut(id tasks.ID) bool {
	e := b.table.get(id)
	return e.is(flagCut) && !e.is(flagsTask|flagAlias)
}
