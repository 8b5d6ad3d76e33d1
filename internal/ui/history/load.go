package history

import (
	"maps"
	"slices"
	"time"
)

const (
	// calmRun is how many requests must be served in a row to end a burst.
	calmRun    = 5
	mostBursts = 64
)

// A Load sets the requests that a source turned away against how hard it was being asked.
type Load struct {
	Served, Turned int
	// Bursts are the latest, oldest first.
	Bursts []Burst

	paces, crowds map[float64]Band
	run           int       // requests served since the last that was turned away
	calmSince     time.Time // when the first of those was sent
}

// A Band is the requests sent at one pace, or at one concurrency. It has only those that followed a
// served one, so the slow probes of a source that is already shut are not held against a slow pace.
type Band struct {
	Level            float64
	Requests, Turned int
}

// A Burst is requests turned away close together.
type Burst struct {
	Start, Last time.Time
	End         time.Time // when the next request to be served was sent; zero if none was
	Turned      int
	Throttled   int           // of those
	Retries     int           // of those
	Among       int           // served between Start and Last
	Wait        time.Duration // the longest that was asked for

	Before int           // served in a row until Start
	Calm   time.Duration // how long that took
	Pace   float64       // at Start, a second; 0 if too few went before to tell
}

// ByPace returns the bands of pace, in requests a second, the slowest first.
func (l Load) ByPace() []Band { return sorted(l.paces) }

// ByConcurrency returns the bands of requests in flight, the fewest first.
func (l Load) ByConcurrency() []Band { return sorted(l.crowds) }

func sorted(bands map[float64]Band) (list []Band) {
	for _, level := range slices.Sorted(maps.Keys(bands)) {
		list = append(list, bands[level])
	}
	return list
}

func (l Load) clone() Load {
	l.Bursts, l.paces, l.crowds = slices.Clone(l.Bursts), maps.Clone(l.paces), maps.Clone(l.crowds)
	return l
}

func (l *Load) add(r request, turned bool) {
	if l.run > 0 {
		count(&l.crowds, float64(r.crowd), turned)
		count(&l.paces, r.pace, turned)
	}
	if turned {
		l.turn(r)
		return
	}
	l.Served++
	if l.run++; l.run == 1 {
		if l.calmSince = r.at; len(l.Bursts) > 0 {
			l.Bursts[len(l.Bursts)-1].End = r.at
		}
	}
}

func count(bands *map[float64]Band, level float64, turned bool) {
	if level == 0 {
		return
	}
	if *bands == nil {
		*bands = map[float64]Band{}
	}
	b := (*bands)[level]
	if b.Level, b.Requests = level, b.Requests+1; turned {
		b.Turned++
	}
	(*bands)[level] = b
}

func (l *Load) turn(r request) {
	if len(l.Bursts) == 0 || l.run >= calmRun {
		next := Burst{Start: r.at, Before: l.run, Pace: r.pace}
		if l.run > 0 {
			next.Calm = r.at.Sub(l.calmSince)
		}
		l.Bursts, l.run = append(l.Bursts[max(0, len(l.Bursts)-mostBursts+1):], next), 0
	}
	b := &l.Bursts[len(l.Bursts)-1]
	b.Last, b.End, b.Among, b.Wait = r.at, time.Time{}, b.Among+l.run, max(b.Wait, r.wait)
	b.Turned++
	if r.answer == throttled {
		b.Throttled++
	}
	if r.retry {
		b.Retries++
	}
	l.Turned, l.run = l.Turned+1, 0
}
