package journal

import (
	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/pkg/tasks"
)

// A Tally follows a journal's events and tells news from repeats, which a takeover can leave.
// A task that has ended costs it only an id. The zero value is ready to use.
type Tally struct {
	ended   idset.Set        // in their current round
	rounds  map[tasks.ID]int // above 0
	numbers map[tasks.ID]int // the last attempt of each task that is still open
}

// Add takes the next event, and reports whether it counts. These do not: an End or Attempt in
// a round that has ended, an Attempt whose Number has been seen, and a Reopen of a round that
// has begun. Found and Change always count.
func (t *Tally) Add(e Event) bool {
	if t.rounds == nil {
		t.rounds, t.numbers = map[tasks.ID]int{}, map[tasks.ID]int{}
	}
	switch {
	case e.Attempt != nil:
		a := e.Attempt
		if last, tried := t.numbers[a.ID]; a.Round != t.rounds[a.ID] || t.ended.Has(a.ID) || tried && a.Number <= last {
			return false
		}
		t.numbers[a.ID] = a.Number
	case e.End != nil:
		id := e.End.Task.ID
		if e.End.Round != t.rounds[id] || t.ended.Has(id) {
			return false
		}
		t.ended.Add(id)
		delete(t.numbers, id)
	case e.Reopen != nil:
		r := e.Reopen
		if r.Round <= t.rounds[r.ID] {
			return false
		}
		t.rounds[r.ID] = r.Round
		t.ended.Remove(r.ID)
	default:
		return e.Found != nil || e.Change != nil
	}
	return true
}

// Ended reports whether a task has an End in its latest round so far.
func (t *Tally) Ended(id tasks.ID) bool { return t.ended.Has(id) }
