package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	rateMemory      = 500 * time.Millisecond
	firstCooldown   = time.Second
	longestCooldown = 10 * time.Second
	unfitFor        = 5 * time.Second
	faultsInRow     = 3 // of a worker's own, before it gets a cooldown
)

// workers is the fleet's workers, which take tickets in turn.
type workers struct {
	list  []*worker
	slots int // of all together
	next  int
	aged  time.Time

	troubled  bool // some worker is
	roundTrip roundTrip
}

type worker struct {
	dispatch.Member
	tickets, tabs int     // that it holds
	rate          float64 // reports a second, lately
	heardAt       time.Time

	answeredAt   time.Time // when a site last answered it
	failingSince time.Time // it has reached no site since
	faults       int

	// A worker that keeps failing gets one ticket after each cooldown, until a site answers it.
	cooldowns int
	cooldown  *status.Wait

	unfit map[string]time.Time // the sources that it cannot serve, and until when
}

// update replaces the list of workers, keeping what is known of those that stay.
func (ws *workers) update(members []dispatch.Member) {
	list := make([]*worker, len(members))
	ws.slots = 0
	for i, m := range members {
		ws.slots += m.Slots
		known := find(ws.list, func(w *worker) bool { return w.Holder == m.Holder })
		list[i] = cmp.Or(known, &worker{unfit: map[string]time.Time{}})
		list[i].Member = m
	}
	ws.list, ws.troubled = list, slices.ContainsFunc(list, (*worker).troubled)
}

// downloading adds up the large bodies of a job that the workers are receiving.
func (ws *workers) downloading(job string) (sum status.Downloading) {
	for _, w := range ws.list {
		for _, d := range w.Downloads {
			if d.Job == job {
				sum.Add(d.Received, d.Total)
			}
		}
	}
	return sum
}

// wantingSlots counts the flights that may want or have one of a source's slots. Those of a troubled
// worker have left the gate, or are about to come back unsent.
func (ws *workers) wantingSlots(flights []*flight) int {
	n := len(flights)
	if ws.troubled {
		for _, f := range flights {
			if f.worker != nil && f.worker.troubled() {
				n--
			}
		}
	}
	return n
}

// age fades each worker's rate, which is an exponentially weighted moving average.
func (ws *workers) age(now time.Time) {
	fade := math.Exp(-max(0, now.Sub(ws.aged).Seconds()) / rateMemory.Seconds())
	for _, w := range ws.list {
		w.rate *= fade
	}
	ws.aged = now
}

func (ws *workers) hasRoom(now time.Time) bool {
	return slices.ContainsFunc(ws.list, func(w *worker) bool { return w.hasRoom(now, ws.roundTrip) })
}

// pick returns the next worker that suits an item: by preference, not the one it last failed on.
func (ws *workers) pick(it *item, now time.Time) (second *worker) {
	for range ws.list {
		ws.next = (ws.next + 1) % len(ws.list)
		if w := ws.list[ws.next]; ws.canTake(w, it, now) {
			if w != it.avoid {
				return w
			}
			second = w
		}
	}
	return second
}

func (ws *workers) rate() float64 {
	return sum(ws.list, func(w *worker) float64 { return w.rate })
}

func (ws *workers) haveBrowser() bool {
	return slices.ContainsFunc(ws.list, func(w *worker) bool { return w.Tabs > 0 })
}

// stalled says why no worker can fetch anything, or returns nil.
func (ws *workers) stalled() *status.Wait {
	why := &status.Wait{Code: status.NoWorkers, Reason: "no worker is running"}
	for _, w := range ws.list {
		if w.Draining || w.Slots == 0 {
			continue
		}
		why = w.wait()
		if why == nil {
			return nil
		}
		why.Until = time.Time{}
	}
	return why
}

func (w *worker) troubled() bool { return w.Trouble.Code != "" }

// wait says why a worker is not being given its share, or returns nil.
func (w *worker) wait() *status.Wait {
	switch {
	case w.troubled():
		return &status.Wait{Code: w.Trouble.Code, Reason: w.Trouble.Reason}
	case w.cooldown != nil:
		return new(*w.cooldown)
	}
	return nil
}

// hasRoom lets a worker hold a little more than its slots: as much as it gets through while the
// next tickets are on their way.
func (w *worker) hasRoom(now time.Time, trip roundTrip) bool {
	if w.Draining || w.troubled() || w.Slots == 0 || w.cooldown != nil && now.Before(w.cooldown.Until) {
		return false
	}
	return w.tickets < w.Slots+min(3*w.Slots, burst+int(2*trip.seconds()*w.rate))
}

// canTake reports whether a worker has room for an item, and is able to serve it.
func (ws *workers) canTake(w *worker, it *item, now time.Time) bool {
	return w.hasRoom(now, ws.roundTrip) && (!it.browser || w.tabs < w.Tabs) && !now.Before(w.unfit[it.home.name])
}

func (w *worker) took(it *item, now time.Time) {
	w.tickets++
	if it.browser {
		w.tabs++
	}
	if w.cooldown != nil {
		w.cooldown.Until = now.Add(clock.Backoff(firstCooldown, w.cooldowns, longestCooldown))
		w.cooldowns++
	}
}

func (w *worker) gave(it *item) {
	w.tickets--
	if it.browser {
		w.tabs--
	}
}

// record takes in a report, and returns whose fault its failure is. A worker that fails where others
// succeed gets a cooldown. noNetworkAt is when a worker last failed this item through its own fault, and
// answeredAt is when the source last answered any worker.
func (w *worker) record(now time.Time, r *ticket.Report, noNetworkAt, answeredAt time.Time) classify.Scope {
	w.heardAt = now
	w.rate += 1 / rateMemory.Seconds()
	switch v := r.Verdict; {
	case v.Code == classify.CodeNoNetwork && !noNetworkAt.IsZero() && w.answeredAt.After(noNetworkAt):
		return classify.ScopeSource // this worker does reach other sites
	case v.Scope == classify.ScopeWorker:
		w.faults++
		if w.faults >= faultsInRow {
			w.coolDown(now, v.Code, v.Reason)
		}
	case r.Reached():
		w.answeredAt, w.failingSince, w.faults, w.cooldown = now, time.Time{}, 0, nil
	case v.Unreachable() && !w.failingSince.IsZero() && answeredAt.After(w.failingSince):
		w.coolDown(now, v.Code, "it cannot reach sites that other workers can: "+v.Reason)
		return classify.ScopeWorker
	case v.Unreachable():
		w.failingSince = clock.Sooner(w.failingSince, r.Sent)
	}
	return r.Verdict.Scope
}

func (w *worker) coolDown(now time.Time, code, reason string) {
	if w.cooldown == nil {
		w.cooldown, w.cooldowns = &status.Wait{Until: now.Add(firstCooldown)}, 1
	}
	w.cooldown.Code, w.cooldown.Reason = code, reason
}

func (w *worker) cannotServe(source string, now time.Time) {
	maps.DeleteFunc(w.unfit, func(_ string, until time.Time) bool { return now.After(until) })
	w.unfit[source] = now.Add(unfitFor)
}
