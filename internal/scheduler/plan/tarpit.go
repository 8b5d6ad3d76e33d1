package plan

import (
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// A standing is how far a source can be trusted with workers' slots. A tarpit takes each request and never
// answers, so a few hundred of them would hold every slot of a fleet.
type standing uint8

const (
	untried   standing = iota // it has answered no page yet, and gets one slot
	answering                 // it gets its concurrency
	stalling                  // its latest page timed out, and it gets one slot
)

const (
	stallingShare = 0.25 // of the fleet's slots
	unprovenShare = 0.75 // for untried and stalling sources together, while others have work
	busyWithin    = 5 * time.Second
)

// standingAfter is a source's standing after an answer. robots.txt proves nothing, since it may be a static file.
func standingAfter(old standing, kind ticket.Kind, r *ticket.Report) standing {
	switch {
	case r.Verdict.Code == classify.CodeTimeout && r.Answer.Status == 0 && !ticket.OurFault(r.Verdict):
		return stalling
	case r.Reached() && kind != ticket.Robots:
		return answering
	case r.Reached() && old == stalling:
		return untried
	}
	return old
}

// tarpits bounds the slots of the sources that have not shown that they answer.
type tarpits struct {
	out         [stalling + 1]int           // tickets, by their source's standing
	waiting     [stalling + 1]fifo[*source] // for room among those
	answeringAt time.Time                   // when a source that answers was last given a ticket
}

// room is how many more tickets sources of a standing may have. Untried sources may fill the fleet unless
// sources that answer are at work too. Stalling ones never get more than their share.
func (t *tarpits) room(of standing, slots int, now time.Time) int {
	room := max(1, slots)
	if now.Sub(t.answeringAt) < busyWithin {
		room = max(1, int(unprovenShare*float64(slots))) - t.out[untried] - t.out[stalling]
	}
	if of == stalling {
		room = min(room, max(1, int(stallingShare*float64(slots)))-t.out[stalling])
	}
	return room
}

func (t *tarpits) launch(of standing, now time.Time) {
	t.out[of]++
	if of == answering {
		t.answeringAt = now
	}
}

func (t *tarpits) land(of standing) { t.out[of]-- }

func (t *tarpits) enqueue(s *source) {
	if !s.listed.forSlot {
		s.listed.forSlot = true
		t.waiting[s.standing].push(s)
	}
}

// call lists as many of the waiting sources for a visit as there is room for, the untried first.
func (t *tarpits) call(slots int, now time.Time) {
	for _, of := range [...]standing{untried, stalling} {
		for room := t.room(of, slots, now); room > 0 && t.waiting[of].len() > 0; room-- {
			if s := t.waiting[of].pop(); s.isActive() {
				s.listed.forSlot = false
				s.markReady()
			}
		}
	}
}

// wanting reports whether call would list any source.
func (t *tarpits) wanting(slots int, now time.Time) bool {
	return t.waiting[untried].len() > 0 && t.room(untried, slots, now) > 0 || t.waiting[stalling].len() > 0 && t.room(stalling, slots, now) > 0
}
