package main

import (
	"fmt"
	"net/http"
	"sync"
	"time"
)

// workers gives each worker so few slots that they are the limit, until with
// eight the sources' ceilings are.
func workers(l *lab) error {
	const (
		hosts, slots         = 40, 32
		ceiling, concurrency = 30, 8
		slowness             = 200 * time.Millisecond
		allowed              = ceiling + 2 // in any second, as heed promises
	)
	previous := 0.0
	for _, size := range []int{1, 2, 4, 8} {
		err := l.within(func(l *lab) error {
			n := size * l.size(1000, 80)
			m := &meter{hosts: map[string]*hostLoad{}}
			s, err := l.startListed(tinyBehind(func(w http.ResponseWriter, r *http.Request) {
				m.enter(r.Host)
				time.Sleep(slowness)
				m.leave(r.Host)
				serveTiny(w, r)
			}), hosts, n)
			if err != nil {
				return err
			}
			f, err := l.startFleet(fleetOptions{policy: fmt.Sprintf("rate: %d/s, concurrency: %d", ceiling, concurrency), workers: size, slots: slots})
			if err != nil {
				return err
			}
			if _, err := f.fetch(s, n, "none"); err != nil {
				return err
			}
			got, ideal := pace(s.log()), min(float64(size*slots)/slowness.Seconds(), hosts*ceiling)
			measure, figure := fmt.Sprintf("%d × %d slots, on pages of %s", size, slots, slowness), fmt.Sprintf("%s/s of a possible %s", count(got), count(ideal))
			if previous == 0 {
				l.note(measure, figure)
			} else {
				l.judge(measure, figure, "more than with half as many", got > previous)
			}
			previous = got
			inSecond, inFlight := m.peaks()
			l.judge("the most that a source saw", fmt.Sprintf("%d in a second, %d in flight", inSecond, inFlight),
				fmt.Sprintf("%d and %d at most", allowed, concurrency), inSecond <= allowed && inFlight <= concurrency)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A meter finds the heaviest load that any one host has borne.
type meter struct {
	mu                 sync.Mutex
	hosts              map[string]*hostLoad
	inSecond, inFlight int
}

type hostLoad struct {
	lastSecond []time.Time
	inFlight   int
}

func (m *meter) enter(host string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.hosts[host]
	if h == nil {
		h = &hostLoad{}
		m.hosts[host] = h
	}
	now := time.Now()
	h.inFlight++
	h.lastSecond = append(h.lastSecond, now)
	for now.Sub(h.lastSecond[0]) > time.Second {
		h.lastSecond = h.lastSecond[1:]
	}
	m.inSecond, m.inFlight = max(m.inSecond, len(h.lastSecond)), max(m.inFlight, h.inFlight)
}

func (m *meter) leave(host string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hosts[host].inFlight--
}

func (m *meter) peaks() (inSecond, inFlight int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inSecond, m.inFlight
}
