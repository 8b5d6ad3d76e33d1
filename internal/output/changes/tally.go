package changes

import (
	"slices"

	"github.com/heed/heed/internal/base/idset"
)

// A loss is taken for a redesign when it is of at least leastLoss records, and of this part of those
// that could be checked.
const (
	leastLoss     = 10
	fadedOneIn    = 5
	vanishedOneIn = 2
	// A rule that looks in a new place reads the same value as before if fewer than this part of its values differ.
	movedOneIn = 5
)

// A tally counts what the records of one scope have lost.
type tally struct {
	found    int // known records that were found again
	vanished int
	lacking  int            // known records that were not found, and lacked a field when they last were
	replaced int            // records that were found with none of their values left (notice.go)
	notice   []byte         // the last of those
	lost     map[string]int // by field, or member of one
	moved    map[string]int // values that differ, by the field whose rule looks in a new place
}

func newTally() *tally { return &tally{lost: map[string]int{}, moved: map[string]int{}} }

func (t *tally) fell() bool {
	return t != nil && t.vanished >= leastLoss && t.vanished*vanishedOneIn >= t.vanished+t.found
}

func (t *tally) faded(field string) bool {
	return t != nil && t.lost[field] >= leastLoss && t.lost[field]*fadedOneIn >= t.found+t.lacking
}

func (t *tally) readsOtherwise(field string) bool {
	return t != nil && t.moved[field] > 0 && t.moved[field]*movedOneIn >= t.found
}

// matters reports whether anything is withheld because of the tally.
func (t *tally) matters() bool {
	for field := range t.lost {
		if t.faded(field) {
			return true
		}
	}
	return t.fell() || len(t.moved) > 0
}

// tallies has a tally for each kind. It has one for each of a kind's hosts too, since among many sites
// the redesign of one is a small share.
type tallies struct {
	*Comparison
	of      map[scope]*tally
	current scope // the host being counted
	// emptied are the pages that were one record each, and have lost it.
	emptied idset.Set
}

func newTallies(c *Comparison) *tallies { return &tallies{Comparison: c, of: map[scope]*tally{}} }

func (t *tallies) add(p *pair) error {
	if p.before == nil {
		return nil
	}
	if p.scope != t.current {
		t.finish()
		t.current = p.scope
	}
	var differing []difference
	if p.now != nil {
		differing = differences(p.before.Data, p.now.Data)
	}
	for _, s := range []scope{p.scope, {kind: p.kind}} {
		if t.of[s] == nil {
			t.of[s] = newTally()
		}
		if p.now == nil {
			t.addMissing(t.of[s], p.before)
		} else {
			t.addFound(t.of[s], p, differing)
		}
	}
	return nil
}

func (t *tallies) addFound(to *tally, p *pair, differing []difference) {
	to.found++
	if t.isReplaced(p, differing) {
		to.replaced++
		to.notice = p.now.Data
	}
	for _, d := range differing {
		edit := editOf(d.name, t.rules.numbered[p.before.Rules], t.rules.numbered[p.now.Rules])
		if edit != otherRule {
			for _, name := range d.losses() {
				to.lost[name]++
			}
		}
		if edit == movedRule {
			to.moved[d.name]++
		}
	}
}

func (t *tallies) addMissing(to *tally, r *record) {
	made := t.rules.numbered[r.Rules]
	switch absence := t.proof.absence(r, made); {
	case absence == proven, absence == obscured, absence == unproven && r.Vanished:
		to.vanished++
		if !made.Rows {
			t.emptied.Add(r.Task)
		}
	case absence == unproven && len(r.Faded) > 0:
		to.lacking++
		for _, field := range r.Faded {
			to.lost[field]++
		}
	}
}

// finish ends the count of the current host.
func (t *tallies) finish() {
	if last := t.of[t.current]; last != nil && t.current.host != "" && !last.matters() {
		delete(t.of, t.current)
	}
}

// fell reports whether the records that are missing from a scope are to be withheld.
func (t *tallies) fell(s scope) bool {
	return !t.accept && (t.of[s].fell() || t.of[scope{kind: s.kind}].fell())
}

// fadedIn names the losses of one field of a record that are to be withheld.
func (t *tallies) fadedIn(s scope, d difference) []string {
	return slices.DeleteFunc(d.losses(), func(name string) bool { return !t.faded(s, name) })
}

// faded reports whether the loss of a field in a scope is to be withheld.
func (t *tallies) faded(s scope, field string) bool {
	return !t.accept && (t.of[s].faded(field) || t.of[scope{kind: s.kind}].faded(field))
}
