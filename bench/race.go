package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// A course is a list to fetch as fast as possible, with up to 8 requests in flight for each host.
type course struct {
	pages
	hosts, n int
	inFlight int // in all, for the bare loop and Scrapy
}

// A lap is one contestant's run of a course.
type lap struct {
	pace     float64 // pages a second, from the site's first request to its last
	overall  float64 // the same over the whole command, with its start-up and its delivery
	redisCPU time.Duration
	redisRTT time.Duration
}

// A contestant fetches the lab's list, and checks what it got. It leaves the pace to its caller.
type contestant func(l *lab, s *site, c course) (lap, error)

// An entry is a contestant on a course. Its result is the lap of median pace.
type entry struct {
	contestant contestant
	course     course
	result     *lap
}

// race runs the entries in turn, round after round, so that a slow spell of the machine is shared.
func (l *lab) race(rounds int, entries ...entry) error {
	laps := make([][]lap, len(entries))
	for range rounds {
		for i, e := range entries {
			err := l.within(func(l *lab) error {
				s, err := l.startListed(e.course.pages, e.course.hosts, e.course.n)
				if err != nil {
					return err
				}
				result, err := e.contestant(l, s, e.course)
				if err != nil {
					return err
				}
				if asked := len(s.log()); asked < e.course.n {
					return fmt.Errorf("the site was asked for %d of %d pages", asked, e.course.n)
				}
				result.pace = pace(s.log()) * float64(e.course.n) / float64(len(s.log())) // a retry is no page
				laps[i] = append(laps[i], result)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	for i, e := range entries {
		slices.SortFunc(laps[i], func(a, b lap) int { return cmp.Compare(a.pace, b.pace) })
		*e.result = laps[i][rounds/2]
	}
	return nil
}

func (l *lab) noteLap(who string, c course, r lap) {
	l.note(fmt.Sprintf("%s, %s pages", who, count(c.n)), fmt.Sprintf("%s/s (%s/s over the whole command)", count(r.pace), count(r.overall)))
}

func (c course) of(n int) course {
	c.n = n
	return c
}

func (c course) lapOf(p *process) lap { return lap{overall: float64(c.n) / p.took.Seconds()} }

// heedFleet delivers a file for each page, as the peers do.
func heedFleet(delay time.Duration) contestant {
	return func(l *lab, s *site, c course) (lap, error) {
		f, err := l.startFleet(fleetOptions{policy: fullSpeed, delay: delay})
		if err != nil {
			return lap{}, err
		}
		trip, err := ping(f.redisAddr, 101)
		if err != nil {
			return lap{}, err
		}
		before, err := cpu(f.redis)
		if err != nil {
			return lap{}, err
		}
		p, err := f.fetch(s, c.n, "files")
		if err != nil {
			return lap{}, err
		}
		after, err := cpu(f.redis)
		if err != nil {
			return lap{}, err
		}
		h, err := haulOfDelivery(l.path(outDir), c.size)
		result := c.lapOf(p)
		result.redisCPU, result.redisRTT = (after-before)/time.Duration(len(s.log())), trip
		return result, cmp.Or(err, h.whole(c.n))
	}
}

func bareLoop(l *lab, _ *site, c course) (lap, error) {
	p, err := l.run(filepath.Join(l.peers, "bare"), "-list", listFile, "-parallel", strconv.Itoa(c.inFlight), "-size", strconv.Itoa(c.size))
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), nil
}

func colly(l *lab, _ *site, c course) (lap, error) {
	p, h, err := l.runColly(c.size, "-parallel", "8")
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), h.whole(c.n)
}

func scrapy(l *lab, _ *site, c course) (lap, error) {
	p, h, err := l.runScrapy(c.size, "CONCURRENT_REQUESTS="+strconv.Itoa(c.inFlight), "CONCURRENT_REQUESTS_PER_DOMAIN=8")
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), h.whole(c.n)
}

func (l *lab) runColly(size int, flags ...string) (*process, haul, error) {
	return l.runPeer(size, filepath.Join(l.peers, "colly"), append(flags, "-list", listFile, "-out", outDir)...)
}

func (l *lab) runScrapy(size int, settings ...string) (*process, haul, error) {
	spider, err := filepath.Abs("peers/scrapy/spider.py")
	if err != nil {
		return nil, haul{}, err
	}
	args := []string{"runspider", spider, "-a", "urls=" + listFile, "-a", "out=" + outDir}
	for _, setting := range settings {
		args = append(args, "-s", setting)
	}
	return l.runPeer(size, "scrapy", args...)
}

func (l *lab) runPeer(size int, program string, args ...string) (*process, haul, error) {
	if err := os.Mkdir(l.path(outDir), 0o700); err != nil {
		return nil, haul{}, err
	}
	p, err := l.run(program, args...)
	if err != nil {
		return nil, haul{}, err
	}
	h, err := haulOfFolder(l.path(outDir), size)
	return p, h, err
}
