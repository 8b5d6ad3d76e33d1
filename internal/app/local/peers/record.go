package peers

import (
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// A request that wakes late may catch up by one gap, within these bounds, as at a fleet's gate.
	minSlack, maxSlack = 20 * time.Millisecond, 50 * time.Millisecond
	// lineGrace is longer than the slowest poll for a slot.
	lineGrace = 150 * time.Millisecond
	// slowestRate, one request a year, stands in for a rate of 0.
	slowestRate = 1.0 / (365 * 24 * 60 * 60)
)

// A record is what the processes share of one source.
type record struct {
	Turn        time.Time           `json:"turn"` // the latest, as it would have been had none come early
	PausedUntil time.Time           `json:"paused_until"`
	Drained     time.Time           `json:"drained,omitzero"` // when the bytes so far are within the bandwidth
	Sent        int64               `json:"sent"`
	SentAt      time.Time           `json:"sent_at"`
	Windows     []*ratelimit.Window `json:"windows,omitempty"` // one for each span of a volume cap
	Members     []member            `json:"members"`
}

// A member is one process's limits at a source, and its use of them.
type member struct {
	ID        string        `json:"id"`
	Rate      float64       `json:"rate"`
	Slots     int           `json:"slots"`
	Bandwidth int64         `json:"bandwidth,omitzero"`
	Volume    int           `json:"volume,omitzero"`
	Span      time.Duration `json:"span,omitzero"`

	Busy    int       `json:"busy,omitzero"`
	AskedAt time.Time `json:"asked_at"`
	// InLine is since when it has waited. Until HoldTill, those that came later let it go first.
	InLine   time.Time `json:"in_line,omitzero"`
	HoldTill time.Time `json:"hold_till,omitzero"`
}

func gapAt(rate float64) time.Duration {
	return time.Duration(float64(time.Second) / max(rate, slowestRate))
}

// idleAfter is how long a process at some rate goes without asking before it counts as done with a source.
func idleAfter(rate float64) time.Duration { return 5*time.Second + 2*gapAt(rate) }

func (m member) active(now time.Time) bool {
	return m.Busy > 0 || now.Before(m.HoldTill) || now.Sub(m.AskedAt) < idleAfter(m.Rate)
}

// strictest returns the lowest rate and slots among the process id and the others that use the source
// now. A pace rises only in use, so that of an idle proxy would hold a run back for ever.
func (r *record) strictest(id string, now time.Time) (gap time.Duration, slots int) {
	slots = math.MaxInt
	for _, m := range r.Members {
		if m.ID == id || m.active(now) {
			gap, slots = max(gap, gapAt(m.Rate)), min(slots, m.Slots)
		}
	}
	return gap, slots
}

// refusal returns nil if the process id may send a request now.
func (r *record) refusal(id string, now time.Time) *ticket.Stop {
	gap, slots := r.strictest(id, now)
	turnDue := r.Turn.Add(gap - min(max(gap, minSlack), maxSlack))
	switch volumeDue := r.volumeDue(now); {
	case r.PausedUntil.After(now):
		return &ticket.Stop{Cause: ticket.Paused, Until: r.PausedUntil}
	case r.Drained.After(now):
		return &ticket.Stop{Cause: ticket.OverTraffic, Until: r.Drained}
	case volumeDue.After(now):
		return &ticket.Stop{Cause: ticket.OverVolume, Until: volumeDue}
	case turnDue.After(now):
		return &ticket.Stop{Cause: ticket.Paced, Until: turnDue}
	case r.busy() >= slots, r.anotherIsAhead(id, now):
		return &ticket.Stop{Cause: ticket.Full}
	}
	return nil
}

func (r *record) busy() (slots int) {
	for _, m := range r.Members {
		slots += m.Busy
	}
	return slots
}

// anotherIsAhead keeps a process that frees a slot from always being the one to fill it.
func (r *record) anotherIsAhead(id string, now time.Time) bool {
	since := now
	if own := r.Members[r.indexOf(id)]; now.Before(own.HoldTill) {
		since = own.InLine
	}
	return slices.ContainsFunc(r.Members, func(m member) bool { return now.Before(m.HoldTill) && m.InLine.Before(since) })
}

// volumeDue returns when every member's volume cap has room.
func (r *record) volumeDue(now time.Time) (due time.Time) {
	for _, m := range r.Members {
		w := r.window(m.Span)
		if m.Volume == 0 || w == nil || w.Count(now) < m.Volume {
			continue
		}
		// Room comes when the bucket leaves that, with all newer ones, fills the cap.
		newer := 0
		for _, b := range slices.Backward(w.Buckets()) {
			newer += b.Count
			if newer >= m.Volume {
				due = clock.Later(due, b.End.Add(m.Span))
				break
			}
		}
	}
	return due
}

// count takes in a request that the process id sends now.
func (r *record) count(id string, now time.Time) {
	gap, _ := r.strictest(id, now)
	// A request that went unasked, from a process that was alone, must not push the turn ahead.
	r.Turn = clock.Later(now, clock.Sooner(r.Turn.Add(gap), now.Add(maxSlack)))
	r.Sent, r.SentAt = r.Sent+1, now
	for _, w := range r.Windows {
		w.Add(now, 1)
	}
}

// countBytes takes in an answer that has just ended, as a leaky bucket that drains at the lowest bandwidth
// of the processes that use the source now.
func (r *record) countBytes(id string, now time.Time, bytes int64, took time.Duration) {
	from := clock.Later(r.Drained, now.Add(-took))
	for _, m := range r.Members {
		if m.Bandwidth > 0 && (m.ID == id || m.active(now)) {
			r.Drained = clock.Later(r.Drained, from.Add(time.Duration(float64(bytes)/float64(m.Bandwidth)*float64(time.Second))))
		}
	}
}

func (r *record) uncount() {
	for _, w := range r.Windows {
		w.Add(r.SentAt, -1)
	}
}

func (r *record) window(span time.Duration) *ratelimit.Window {
	for _, w := range r.Windows {
		if w.Span() == span {
			return w
		}
	}
	return nil
}

// startCounting adds a window of some span, unless there is one, with the volume that is already spent.
func (r *record) startCounting(span time.Duration, spent []ratelimit.Bucket) {
	if r.window(span) != nil {
		return
	}
	w := ratelimit.NewWindow(span)
	for _, b := range spent {
		w.Add(b.End.Add(-1), b.Count)
	}
	r.Windows = append(r.Windows, w)
}

// absorb takes in the record of a process that was alone. Its windows are the fuller ones.
func (r *record) absorb(own *record) {
	r.Turn, r.PausedUntil = clock.Later(r.Turn, own.Turn), clock.Later(r.PausedUntil, own.PausedUntil)
	r.Drained = clock.Later(r.Drained, own.Drained)
	r.Windows = slices.DeleteFunc(r.Windows, func(w *ratelimit.Window) bool { return own.window(w.Span()) != nil })
	r.Windows = append(r.Windows, own.Windows...)
}

func (r *record) indexOf(id string) int {
	return slices.IndexFunc(r.Members, func(m member) bool { return m.ID == id })
}

func (r *record) setMember(m member) {
	if i := r.indexOf(m.ID); i >= 0 {
		r.Members[i] = m
	} else {
		r.Members = append(r.Members, m)
	}
}

// dropMembers drops the processes that have ended, with their slots and limits.
func (r *record) dropMembers(ended func(id string) bool) {
	r.Members = slices.DeleteFunc(r.Members, func(m member) bool { return ended(m.ID) })
}
