package ledger

import (
	"strconv"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
)

// visitMark starts the name of every visit, and of no token.
const visitMark = "+"

// A Visit is a request that has passed the gate without a ticket. It takes a turn, a slot and its
// share of the source's volume, and the scheduler hears nothing of it. Its slot is held under the
// lease, so it is freed if the worker dies.
type Visit struct{ name string }

// WalkIn asks source's gate for a turn and a slot. With no Stop and no error, the request must be
// sent now, and the visit must end with WalkOut. A probe's visits may pass a hold, one at a time.
func (l *Lease) WalkIn(source string, probe bool) (Visit, *ticket.Stop, error) {
	v, flags := Visit{visitMark + strconv.FormatInt(l.visits.Add(1), 36)}, ""
	if probe {
		flags = "p"
	}
	l.hold(v.name, true)
	stop, err := l.call("walk_in", v.name, source, flags, "")
	if stop != nil || err != nil {
		l.hold(v.name, false) // if it got in unheard, the next renewal ends it
		return Visit{}, stop, err
	}
	l.use(v.name, true)
	return v, nil, nil
}

// WalkOut frees a visit's slot, and counts its bytes. It returns at once; should it fail, the
// lease's next renewal frees the slot.
func (l *Lease) WalkOut(v Visit, bytes int64, took time.Duration) {
	l.use(v.name, false)
	l.send(&step{args: [5]any{"walk_out", v.name, bytes, took.Milliseconds(), ""}})
	l.hold(v.name, false)
}
