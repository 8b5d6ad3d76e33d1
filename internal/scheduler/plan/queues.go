package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
)

// queues has the items that wait for a turn at one source, and decides which gets the next.
type queues struct {
	source  *source
	errands fifo[*item] // and the probe; these go first
	pages   fifo[*item]
	retries timeHeap[*item]
	permits []*item

	permitsTurn bool
	nextLane    int
	retriesKept int // in memory, by the last storeRetries
}

// len counts the items that need a worker.
func (q *queues) len() int { return q.errands.len() + q.pages.len() + len(q.retries) }

func (q *queues) of(it *item) *fifo[*item] {
	if it.kind == ticket.Page && !q.source.prober.is(it) {
		return &q.pages
	}
	return &q.errands
}

func (q *queues) push(it *item) {
	if it.permit == nil {
		q.of(it).push(it)
		return
	}
	s := q.source
	s.prober.clear(it)
	q.permits = append(q.permits, it)
	s.sources.withPermits[s] = struct{}{}
}

// next takes the item that should have the turn at a time. Permits and tasks alternate.
func (q *queues) next(at time.Time) *item {
	if q.errands.len() > 0 {
		return q.errands.pop()
	}
	if hold, _ := q.source.hold(); hold != "" {
		return q.source.prober.choose(hold)
	}
	q.permitsTurn = !q.permitsTurn
	if q.permitsTurn {
		if it := q.nextPermit(at); it != nil {
			return it
		}
	}
	if it := q.nextTask(at); it != nil {
		return it
	}
	return q.nextPermit(at)
}

// nextTask puts retries that are due before fresh tasks, but only within their budget, so that
// neither can starve the other. With nothing to give, it has the source touched when there may be.
func (q *queues) nextTask(at time.Time) *item {
	s := q.source
	if q.pages.len() > 0 {
		return q.pages.pop()
	}
	var wake time.Time
	if len(q.retries) > 0 {
		wake = clock.Later(q.retries.next(), s.pace.retryDue(s.now))
		if !wake.After(at) || q.retries.peek().ended() {
			return q.retries.pop()
		}
	}
	if s.parked < q.mayPark() && !s.backedUp() {
		it, until := q.nextFresh()
		if it != nil {
			return it
		}
		wake = clock.Sooner(wake, until)
	}
	s.touchAt(wake)
	return nil
}

// mayPark is how many of a source's items may be parked before it stops taking more. One is enough
// to set an errand going; more let the tasks behind pass those that are stuck.
func (q *queues) mayPark() int {
	switch s := q.source; {
	case s.obstructed:
		return mostParked
	case s.Config.Named(s.name):
		return burst
	}
	return 1
}

// nextFresh takes a task from a lane that has one to give: of the job with the highest priority, and among equals
// of the next in turn. Failing that, it says when one may.
func (q *queues) nextFresh() (it *item, wake time.Time) {
	s := q.source
	order := make([]int, 0, 8)
	for i := range s.lanes {
		order = append(order, (q.nextLane+1+i)%len(s.lanes))
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.lanes[b].job.priority, s.lanes[a].job.priority) })
	for _, i := range order {
		l := s.lanes[i]
		if l.job.ending != nil {
			continue
		}
		it, until := l.next()
		if it != nil {
			q.nextLane = i
			return it, time.Time{}
		}
		wake = clock.Sooner(wake, until)
	}
	return nil, wake
}

// nextPermit takes the first permit that the retry budget lets have the turn at a time.
func (q *queues) nextPermit(at time.Time) *item {
	if len(q.permits) == 0 {
		return nil
	}
	due := q.source.pace.retryDue(q.source.now)
	it := takeFirst(&q.permits, func(it *item) bool { return !it.retry || !due.After(at) })
	if it == nil {
		q.source.touchAt(due)
	}
	return it
}

// takeFirst removes the first item that fits from a list, and returns it or nil.
func takeFirst(items *[]*item, fits func(*item) bool) *item {
	i := slices.IndexFunc(*items, fits)
	if i < 0 {
		return nil
	}
	it := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return it
}
