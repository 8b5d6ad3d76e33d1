package main

import (
	"fmt"
	"time"
)

func (l *lab) tinyCourse() course {
	return course{pages: tinyPages, hosts: 100, n: l.size(30_000, 200), inFlight: 100}
}

// forScrapy is a shorter course, which still takes Scrapy longer than the others take over theirs.
func (c course) forScrapy() course { return c.of(max(100, c.n/8)) }

// standings are the laps of heed and its peers on one course.
type standings struct{ heed, bare, colly, scrapy lap }

func (l *lab) raceAll(rounds int, c course) (standings, error) {
	var s standings
	err := l.race(rounds,
		entry{heedFleet(0), c, &s.heed}, entry{bareLoop, c, &s.bare}, entry{colly, c, &s.colly}, entry{scrapy, c.forScrapy(), &s.scrapy})
	if err != nil {
		return s, err
	}
	l.noteLap("heed", c, s.heed)
	l.noteLap("a bare loop that stores nothing", c, s.bare)
	l.noteLap("Colly", c, s.colly)
	l.noteLap("Scrapy", c.forScrapy(), s.scrapy)
	return s, nil
}

func tiny(l *lab) error {
	s, err := l.raceAll(3, l.tinyCourse())
	if err != nil {
		return err
	}
	heed := s.heed.pace
	l.judge("heed against Scrapy", fmt.Sprintf("%.1f×", heed/s.scrapy.pace), "10× or more", heed >= 10*s.scrapy.pace)
	l.judge("heed against Colly", percent(heed/s.colly.pace), "50% or more", heed >= 0.5*s.colly.pace)
	l.judge("heed against the bare loop", percent(heed/s.bare.pace), "15% or more", heed >= 0.15*s.bare.pace)
	l.judge("Redis CPU for one attempt", fmt.Sprintf("%d µs", s.heed.redisCPU.Microseconds()), "150 µs or less", s.heed.redisCPU <= 150*time.Microsecond)
	return nil
}

func realistic(l *lab) error {
	const hosts = 32 // at 8 each, as many in flight as a worker has slots
	p, err := l.realisticPages(hosts)
	if err != nil {
		return err
	}
	_, err = l.raceAll(1, course{pages: p, hosts: hosts, n: l.size(12_000, 100), inFlight: 8 * hosts})
	return err
}

func latency(l *lab) error {
	c := l.tinyCourse()
	var near, far lap
	if err := l.race(3, entry{heedFleet(0), c, &near}, entry{heedFleet(time.Millisecond), c, &far}); err != nil {
		return err
	}
	for _, r := range []lap{near, far} {
		l.noteLap(fmt.Sprintf("Redis %.2f ms away", r.redisRTT.Seconds()*1000), c, r)
	}
	l.judge("with 1 ms added, against loopback", percent(far.pace/near.pace), "70% or more", far.pace >= 0.7*near.pace)
	return nil
}

func builtin(l *lab) error {
	c := l.tinyCourse()
	var peer lap
	if err := l.race(1, entry{scrapy, c.forScrapy(), &peer}); err != nil {
		return err
	}
	after, window := l.size(100_000, 1000), l.size(15_000, 150)
	n := after + window + window/3 // the last pages, as the backlog runs out, are in neither window
	s, err := l.startListed(tinyPages, c.hosts, n)
	if err != nil {
		return err
	}
	if err := l.writeConfig(fullSpeed); err != nil {
		return err
	}
	l.env = append(l.env, "HEED_ENGINE=builtin")
	if _, err := l.run(l.heed(), "run", listFile, "--config", "heed.yaml", "--out", outDir, "--bodies", "none"); err != nil {
		return err
	}
	if err := checkDelivery(l.path(outDir), s, n); err != nil {
		return err
	}
	early, late := pace(s.log()[:window]), pace(s.log()[after:after+window])
	l.noteLap("Scrapy", c.forScrapy(), peer)
	l.judge("the first "+count(window)+" pages", count(early)+"/s", "as fast as Scrapy", early >= peer.pace)
	l.judge("as many after "+count(after), fmt.Sprintf("%s/s (%s)", count(late), percent(late/early)), "no slower, within 5%", late >= 0.95*early)
	return nil
}
