package plan

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/route"
)

// A state says where an item is. Before its first attempt a task is no item yet, only a row in its lane,
// and one that is backing off may become a row again; see retries.go.
//
//	lane ─► queued ─► in flight ─► ended
//	         ▲  │      │  │  │
//	         │  ▼      │  │  └─► held ─► queued, backing off or ended
//	        parked ◄───┘  └────► backing off ─► in flight
//
// An item can end in any state, as when its job is cancelled. It then stays where it was listed, and is
// dropped when its turn comes.
type state uint8

const (
	stateNew        state = iota // just made, and about to be put somewhere
	stateQueued                  // next in line, in its source's queues
	stateBackingOff              // among its source's retries
	stateParked                  // on a waitlist, until robots.txt, a credential or a route is there; or behind a broken contract
	stateInFlight                // released to a worker
	stateHeld                    // answered, with its verdict open until the source's health is known
	stateEnded
)

// moveTo is the one place where an item's state changes. An ending is final.
func (it *item) moveTo(next state) {
	if !it.ended() {
		it.state = next
	}
}

func (it *item) ended() bool { return it.state == stateEnded }

// enqueue puts an item in line for its next request.
func (it *item) enqueue() {
	switch {
	case it.ended():
	case it.isTask() && it.lane.job.ending != nil:
		it.end(*it.lane.job.ending)
	default:
		it.moveTo(stateQueued)
		it.at.queues.push(it)
		it.at.touch()
	}
}

// putBack returns an item to the head of the line.
func (it *item) putBack() {
	it.moveTo(stateQueued)
	it.at.queues.of(it).unpop(it)
}

// retryFree gives a held task another attempt, at no cost.
func (it *item) retryFree() {
	it.retry, it.failedAt = false, time.Time{}
	it.enqueue()
}

// backOff queues a task's next attempt for a time.
func (it *item) backOff(until time.Time) {
	if e := it.lane.job.ending; e != nil {
		it.end(*e)
		return
	}
	it.retry, it.last.answer = true, journal.Answer{} // the next attempt brings its own
	it.moveTo(stateBackingOff)
	it.at.queues.retries.add(until, it)
	it.at.touch()
}

// store returns a task that is backing off to its lane, with what its next attempt needs. The item is over.
func (it *item) store(last *journal.Attempt) {
	it.lane.job.backlog.PutBack(it.ID, last)
	it.discard()
}

// fly hands an item to a flight.
func (it *item) fly(f *flight) {
	it.moveTo(stateInFlight)
	it.flight = f
}

// hold keeps a task's verdict open at the source that gave it. A refusal is held by its route.
func (it *item) hold(at *source, via *route.Route) {
	it.moveTo(stateHeld)
	at.held.add(it, via.Name())
}

// setAside parks a task until its kind's contract lets it go.
func (it *item) setAside(c *contract) {
	it.moveTo(stateParked)
	c.aside.push(it)
}

// end gives a task its outcome, unless it has one.
func (it *item) end(e ending) {
	if it.ended() {
		return
	}
	j := it.lane.job
	e.began, e.answer.Kind = it.began, it.rules().Kind
	j.recordEnd(it.Task, it.round, it.progress.Attempts, e)
	it.discard()
}

// discard ends an item with nothing recorded, and takes back its ticket if one is out.
func (it *item) discard() {
	if it.flight != nil {
		it.flight.revoke()
	}
	it.moveTo(stateEnded)
	if it.isTask() {
		it.at.touch()
		it.lane.remove(it)
	}
	it.rewind()
}

// A waitlist holds the items that are parked for one thing.
type waitlist []parked

// parked remembers where an item is counted, since one that ends meanwhile goes home.
type parked struct {
	*item
	counted *source
}

func (w *waitlist) park(it *item) {
	it.moveTo(stateParked)
	*w = append(*w, parked{it, it.at})
	it.at.parked++
}

func (w *waitlist) unpark() {
	items := *w
	*w = nil
	for _, it := range items {
		s := it.counted
		s.parked--
		if s.parked == 0 {
			s.obstructed = false
		}
		s.touch()
		it.enqueue()
	}
}
