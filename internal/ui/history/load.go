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

// A Load sets the requests that a source rejected against how hard it was being asked.
type Load struct {
	Served, Rejected int
	// Bursts are the latest, oldest first.
	Bursts []Burst

	paces, concurrencies map[float64]Band // by requests a second, and by requests in flight
	run                  int              // requests served since the last that was rejected
	calmSince            time.Time        // when the first of those was sent
}

// A Band is the requests sent at one pace, or at one concurrency. It has only those that followed a
// served one, so the slow probes of a source that is already refusing are not held against a slow pace.
type Band struct {
	Level              float64
	Requests, Rejected int
}

// A Burst is requests rejected close together.
type Burst struct {
	Start, Last time.Time
	End         time.Time // when the next request to be served was sent; zero if none was
	Rejected    int
	Retries     int           // of those
	Among       int           // served between Start and Last
	Wait        time.Duration // the longest that was asked for

	Before int           // served in a row until Start
	Calm   time.Duration // how long that took
}

func (l Load) clone() Load {
	l.Bursts, l.paces, l.concurrencies = slices.Clone(l.Bursts), maps.Clone(l.paces), maps.Clone(l.concurrencies)
	return l
}

func (l *Load) add(r request, rejected bool) {
	if l.run > 0 {
		count(&l.concurrencies, float64(r.inFlight), rejected)
		count(&l.paces, r.pace, rejected)
	}
	if rejected {
		l.reject(r)
		return
	}
	l.Served++
	l.run++
	if l.run == 1 {
		l.calmSince = r.at
		if len(l.Bursts) > 0 {
			l.Bursts[len(l.Bursts)-1].End = r.at
		}
	}
}

func count(bands *map[float64]Band, level float64, rejected bool) {
	if level == 0 {
		return
	}
	if *bands == nil {
		*bands = map[float64]Band{}
	}
	b := (*bands)[level]
	b.Level, b.Requests = level, b.Requests+1
	if rejected {
		b.Rejected++
	}
	(*bands)[level] = b
}

func (l *Load) reject(r request) {
	if len(l.Bursts) == 0 || l.run >= calmRun {
		next := Burst{Start: r.at, Before: l.run}
		if l.run > 0 {
			next.Calm = r.at.Sub(l.calmSince)
		}
		l.Bursts, l.run = append(l.Bursts[max(0, len(l.Bursts)-mostBursts+1):], next), 0
	}
	b := &l.Bursts[len(l.Bursts)-1]
	b.Last, b.End, b.Among, b.Wait = r.at, time.Time{}, b.Among+l.run, max(b.Wait, r.wait)
	b.Rejected++
	if r.retry {
		b.Retries++
	}
	l.Rejected, l.run = l.Rejected+1, 0
}
