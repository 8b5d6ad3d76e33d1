// Package crowd notices when different sources are throttled together, which shows that they share a limit.
//
// It watches places: an address, or a registered domain. Sharing a place is no evidence by itself, since
// a CDN's customers share both. The evidence is a CUSUM over the answers from that place: each source that
// is newly throttled adds one, and each other answer takes a little away. Three at once reach the alarm,
// and so does a steady share above one in eight, while stray throttles and one strict host never do.
package crowd

import (
	"maps"
	"slices"
	"time"
)

const (
	alarm     = 2.8
	allowance = 0.15 // what an answer that is no throttle takes away
	mostScore = 2 * alarm
	memory    = 2 * time.Second // throttles further apart than this are not together
)

// A Watch holds the evidence for each place where a source was throttled of late. The zero value is empty.
type Watch struct {
	places  map[string]*evidence
	sweptAt time.Time
}

type evidence struct {
	score   float64
	last    time.Time
	sources []string // throttled, and not yet returned
}

// Idle reports whether there is no evidence at all, so that Answered need not be called.
func (w *Watch) Idle() bool { return len(w.places) == 0 }

// Answered takes in an answer that was no throttle.
func (w *Watch) Answered(place string) {
	if e := w.places[place]; e != nil {
		e.score -= allowance
		if e.score <= 0 {
			delete(w.places, place)
		}
	}
}

// Throttled takes in a throttle, and returns the sources that it shows to share a limit at that place: none,
// or this one with any before it that have not been returned yet.
func (w *Watch) Throttled(now time.Time, place, source string) (together []string) {
	w.sweep(now)
	e := w.places[place]
	if e == nil || now.Sub(e.last) > memory {
		e = &evidence{}
		w.places[place] = e
	}
	e.last = now
	if !slices.Contains(e.sources, source) {
		e.sources = append(e.sources, source)
		e.score = min(e.score+1, mostScore)
	}
	if e.score >= alarm {
		together, e.sources = e.sources, nil
	}
	return together
}

func (w *Watch) sweep(now time.Time) {
	if w.places == nil {
		w.places = map[string]*evidence{}
	}
	if now.Sub(w.sweptAt) > memory {
		w.sweptAt = now
		maps.DeleteFunc(w.places, func(_ string, e *evidence) bool { return now.Sub(e.last) > memory })
	}
}
