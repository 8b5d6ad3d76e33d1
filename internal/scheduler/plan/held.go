package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// visitorsWait is how long a source holds the verdict on a task that a redirect brought, in case
	// more are coming that would show whether it works.
	visitorsWait = 30 * time.Second
	// mostRegrants bounds how often one task's 401 is put down to a grant that has since been
	// replaced. Where no grant is used twice, a private page would otherwise never fail.
	mostRegrants = 2
)

// held has the tasks whose verdicts are open at one source. One bad answer cannot tell a bad page from a
// bad source, so the task waits for the source's next answers. If those are good its verdict is
// confirmed, and if not it is tried again at no cost.
type held struct {
	failed  []*item            // out of attempts, with nothing served since they first failed
	refused map[string][]*item // by route
	charged []*item            // not held, but charged since the source last served a request
}

func (h *held) len() int {
	n := len(h.failed)
	for _, items := range h.refused {
		n += len(items)
	}
	return n
}

func (h *held) add(it *item, route string) {
	if !ticket.Refused(classify.Verdict{Class: it.last.class}) {
		h.failed = append(h.failed, it)
		return
	}
	if h.refused == nil {
		h.refused = map[string][]*item{}
	}
	h.refused[route] = append(h.refused[route], it)
}

func (h *held) takeFailed() (items []*item) {
	items, h.failed = h.failed, nil
	return items
}

func (h *held) takeRefused(route string) []*item {
	items := h.refused[route]
	delete(h.refused, route)
	return items
}

// takeProbe gives up the oldest refused task that could serve as a probe, if there is one.
func (h *held) takeProbe() *item {
	for route, items := range h.refused {
		if it := takeFirst(&items, (*item).canProbe); it != nil {
			h.refused[route] = items
			return it
		}
	}
	return nil
}

// noteCharge remembers what a task would be refunded if its failures turn out to be an outage.
func (h *held) noteCharge(it *item, before tasks.Charges) {
	if it.refund == nil {
		it.refund = new(before)
		h.charged = append(h.charged, it)
	}
}

func (h *held) keepCharges() {
	for _, it := range h.charged {
		it.refund = nil
	}
	h.charged = nil
}

// sourceIsUp confirms the failures before a request that was served. A task gets one more try if it was
// only throttled, or if several were failing together and a real page suggests that the trouble has passed.
func (h *held) sourceIsUp(page bool) {
	together := len(h.charged) > 1
	h.keepCharges()
	for _, it := range h.takeFailed() {
		if !it.secondChance && (page && together || it.last.class == classify.Throttled) {
			it.secondChance = true
			it.retryFree()
		} else {
			it.end(it.last)
		}
	}
}

// sourceIsDown refunds the failures that led up to an outage, and has their tasks wait for its end.
func (h *held) sourceIsDown(now time.Time) {
	for _, it := range h.charged {
		it.progress.Charged = *it.refund
	}
	h.keepCharges()
	for _, it := range h.takeFailed() {
		if !it.ended() {
			it.backOff(now)
		}
	}
}

// confirm lets the verdicts stand: of the failed tasks, and of those refused on one route.
func (h *held) confirm(route string) {
	h.keepCharges()
	for _, it := range append(h.takeFailed(), h.takeRefused(route)...) {
		confirmVerdict(it)
	}
}

// confirmRefusedBefore lets stand the refusals that came before a request that the same route served.
func (h *held) confirmRefusedBefore(route string, sent time.Time) {
	for _, it := range h.takeRefused(route) {
		switch {
		case it.lastAt.Before(sent):
			confirmVerdict(it)
		case !it.ended():
			h.add(it, route)
		}
	}
}

// confirmVerdict ends a held task with the verdict that it got. But if that was a 401 or 403 for a grant that has
// since been replaced, what the source serves to the new one says nothing of it, and it is tried again.
func confirmVerdict(it *item) {
	if it.ended() {
		return
	}
	oldGrant := (it.last.class == classify.Auth || ticket.Forbidden(it.last.code)) && it.home.policy.Auth != nil && it.generation != it.home.login.Generation()
	if oldGrant && it.regrants < mostRegrants {
		it.regrants++
		it.retryFree()
		return
	}
	it.end(it.last)
}

// retryRefused tries again what was refused on a route, since it was not refused for itself.
func (h *held) retryRefused(route string) {
	for _, it := range h.takeRefused(route) {
		it.retryFree()
	}
}

// group returns tasks to be decided together: the failed ones, or else those refused on one route.
func (h *held) group() (items []*item, route string) {
	if len(h.failed) > 0 {
		return h.failed, ""
	}
	for route, items := range h.refused {
		if len(items) > 0 {
			return items, route
		}
	}
	return nil, ""
}

// resolveHeld decides the open verdicts of a source that has run out of other work, so that no further
// answer will come by itself. It takes one group at a time, and goes by the group's latest task. Each
// case looks for a reason not to blame the pages; with none, the verdicts stand.
func resolveHeld(s *source, n *network) {
	items, route := s.held.group()
	if len(items) == 0 || s.shut() || s.busy() || s.login.Failure() != nil {
		return
	}
	it := items[len(items)-1]
	noConnection := it.last.class == classify.Transport && it.last.code != classify.CodeTimeout && it.last.code != classify.CodeReset
	badCredential := it.last.class == classify.Auth && s.policy.Auth != nil
	maybeLapsed := ticket.Forbidden(it.last.code) && s.login.Accepted() && s.policy.Auth != nil
	suspicious := len(items) > 1 || route != "" || noConnection || badCredential || maybeLapsed

	switch {
	case !slices.ContainsFunc(items, func(it *item) bool { return !it.ended() }):
		// Their job has ended them, and there is only the list to clear.
	case it.home != s && it.home.isActive() && it.home.busy() && s.now.Sub(it.lastAt) < visitorsWait:
		// A redirect brought it here, and may bring more requests, which would settle it for free.
		s.touchAt(s.now.Add(time.Second))
		return
	case suspicious && s.health.KnownGood != nil:
		// One probe of the known-good URL tells the pages from the source.
		s.prober.startCheck(route)
		return
	case badCredential && !s.login.Accepted():
		// No page has ever opened with this grant, so the grant is what is wrong.
		s.login.fail(s.refusals.Sample, "the source refuses the credential: "+it.last.reason, time.Time{})
		return
	case noConnection:
		// It may be the fleet that is offline: wait until some other site has answered since.
		online := n.verify(s, it.failedAt)
		if !online {
			s.touchAt(s.now.Add(time.Second))
			return
		}
		// If that took a while, the network was probably away, and they get one more try.
		if !it.secondChance && s.now.Sub(it.lastAt) > networkProbeEvery {
			for _, it := range s.held.takeFailed() {
				it.secondChance = true
				it.retryFree()
			}
			return
		}
	}
	s.held.confirm(route)
	s.touch()
}
