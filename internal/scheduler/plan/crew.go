package plan

import (
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
)

const (
	rateMemory  = 500 * time.Millisecond
	firstRest   = time.Second
	longestRest = 10 * time.Second
	unfitFor    = 5 * time.Second
)

// crew is the workers, which take tickets in turn.
type crew struct {
	workers []*worker
	next    int
	aged    time.Time

	troubled bool // some worker is
}

type worker struct {
	dispatch.Member
	tickets, tabs int     // that it holds
	rate          float64 // reports a second, lately
	heardAt       time.Time

	answeredAt   time.Time // when a site last answered it
	failingSince time.Time // it has reached no site since
	faults       int

	// A worker that stands back gets one ticket after each rest, until a site answers it.
	rests   int
	resting *status.Wait

	unfit map[string]time.Time // the sources that it cannot serve, and until when
}

// muster replaces the list of workers, keeping what is known of those that stay.
func (c *crew) muster(members []dispatch.Member) {
	workers := make([]*worker, len(members))
	for i, m := range members {
		workers[i] = &worker{}
		if at := slices.IndexFunc(c.workers, func(w *worker) bool { return w.Holder == m.Holder }); at >= 0 {
			workers[i] = c.workers[at]
		}
		workers[i].Member = m
	}
	c.workers, c.troubled = workers, slices.ContainsFunc(workers, (*worker).troubled)
}

// asking counts the flights that may want or have one of a source's slots. Those of a troubled
// worker have left the gate, or are about to come back unsent.
func (c *crew) asking(s *source) int {
	n := len(s.flights)
	if c.troubled {
		for _, f := range s.flights {
			if f.worker != nil && f.worker.troubled() {
				n--
			}
		}
	}
	return n
}

func (c *crew) age(now time.Time) {
	fade := math.Exp(-max(0, now.Sub(c.aged).Seconds()) / rateMemory.Seconds())
	for _, w := range c.workers {
		w.rate *= fade
	}
	c.aged = now
}

func (c *crew) hasRoom(now time.Time) bool {
	return slices.ContainsFunc(c.workers, func(w *worker) bool { return w.hasRoom(now) })
}

// pick returns the next worker that suits an item: by preference, not the one it last failed on.
func (c *crew) pick(it *item, now time.Time) (second *worker) {
	for range c.workers {
		c.next = (c.next + 1) % len(c.workers)
		if w := c.workers[c.next]; w.suits(it, now) {
			if w != it.avoid {
				return w
			}
			second = w
		}
	}
	return second
}

func (w *worker) troubled() bool { return w.Trouble.Code != "" }

// wait says why a worker is not being given its share, or returns nil.
func (w *worker) wait() *status.Wait {
	switch {
	case w.troubled():
		return &status.Wait{Code: w.Trouble.Code, Reason: w.Trouble.Reason}
	case w.resting != nil:
		rest := *w.resting
		return &rest
	}
	return nil
}

// hasRoom lets a worker hold a little more than its slots: as much as it gets through while the
// next tickets are on their way.
func (w *worker) hasRoom(now time.Time) bool {
	if w.Draining || w.troubled() || w.Slots == 0 || w.resting != nil && now.Before(w.resting.Until) {
		return false
	}
	return w.tickets < w.Slots+min(3*w.Slots, burst+int(2*roundTrip.Seconds()*w.rate))
}

func (w *worker) suits(it *item, now time.Time) bool {
	return w.hasRoom(now) && (!it.browser || w.tabs < w.Tabs) && !now.Before(w.unfit[it.home.name])
}

func (w *worker) took(it *item, now time.Time) {
	w.tickets++
	if it.browser {
		w.tabs++
	}
	if w.resting != nil {
		w.resting.Until = now.Add(doubled(firstRest, w.rests, longestRest))
		w.rests++
	}
}

func (w *worker) gave(it *item) {
	w.tickets--
	if it.browser {
		w.tabs--
	}
}

func (w *worker) reported(now time.Time) {
	w.heardAt = now
	w.rate += 1 / rateMemory.Seconds()
}

func (w *worker) standBack(now time.Time, code, reason string) {
	if w.resting == nil {
		w.resting, w.rests = &status.Wait{Until: now.Add(firstRest)}, 1
	}
	w.resting.Code, w.resting.Reason = code, reason
}

func (w *worker) works(now time.Time) {
	w.answeredAt, w.failingSince, w.faults, w.resting = now, time.Time{}, 0, nil
}

func (w *worker) cannotServe(source string, now time.Time) {
	if w.unfit == nil {
		w.unfit = map[string]time.Time{}
	}
	for name, until := range w.unfit {
		if now.After(until) {
			delete(w.unfit, name)
		}
	}
	w.unfit[source] = now.Add(unfitFor)
}
