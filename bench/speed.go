package main

import (
	"fmt"
	"slices"
	"time"
)

func (l *lab) tinyCourse() course {
	return course{pages: tinyPages, hosts: 100, n: l.size(30_000, 200), inFlight: 100}
}

// short is for Scrapy and Crawlee, and still takes them longer than the others take over the whole.
func (c course) short() course { return c.of(max(100, c.n/8)) }

// standings are the laps of heed and its peers on one course. One that was left out is zero.
type standings struct{ heed, local, bare, colly, scrapy, crawlee lap }

// raceAll prints the laps of all who take part, and how heed's compare.
func (l *lab) raceAll(c course) (standings, error) {
	var s standings
	field := []struct {
		key, name string
		entry
	}{
		{"heed", "heed", entry{heedFleet(0), c, &s.heed}},
		{"local", "heed as a local run", entry{heedLocal, c, &s.local}},
		{"colly", "Colly", entry{colly, c, &s.colly}},
		{"scrapy", "Scrapy", entry{scrapy, c.short(), &s.scrapy}},
		{"crawlee", "Crawlee", entry{crawlee, c.short(), &s.crawlee}},
		{"bare", "a bare loop that stores nothing", entry{bareLoop, c, &s.bare}},
	}
	var entries []entry
	for _, who := range field {
		if slices.Contains(l.who, who.key) && (who.key != "bare" || !c.extract) {
			entries = append(entries, who.entry)
		}
	}
	if err := l.race(entries...); err != nil {
		return s, err
	}
	for _, who := range field {
		if who.result.pace > 0 {
			l.noteLap(who.name, who.course, *who.result)
		}
	}
	l.compare("heed against Colly", s.heed.pace, s.colly.pace, 1)
	l.compare("the same, over the whole command", s.heed.overall, s.colly.overall, 0.9)
	l.compare("a local run against the fleet", s.local.pace, s.heed.pace, 0.8)
	l.compare("the same, over the whole command", s.local.overall, s.heed.overall, 0.8)
	return s, nil
}

// compare judges one pace as a share of another, if both were measured.
func (l *lab) compare(measure string, pace, against, target float64) {
	if pace > 0 && against > 0 {
		l.judge(measure, percent(pace/against), percent(target)+" or more", pace >= target*against)
	}
}

func tiny(l *lab) error {
	s, err := l.raceAll(l.tinyCourse())
	if err != nil {
		return err
	}
	l.compare("heed against Scrapy", s.heed.pace, s.scrapy.pace, 10)
	return nil
}

// realisticHosts, at 8 each, have as many in flight as a worker has slots.
const realisticHosts = 32

func realistic(l *lab) error {
	p, err := l.realisticPages(realisticHosts, catalogue)
	if err != nil {
		return err
	}
	_, err = l.raceAll(course{pages: p, hosts: realisticHosts, n: l.size(12_000, 100), inFlight: 8 * realisticHosts})
	return err
}

func latency(l *lab) error {
	c := l.tinyCourse()
	var near, far lap
	if err := l.race(entry{heedFleet(0), c, &near}, entry{heedFleet(time.Millisecond), c, &far}); err != nil {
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
	l.note("the first "+count(window)+" pages", count(early)+"/s")
	l.judge("as many after "+count(after), fmt.Sprintf("%s/s (%s)", count(late), percent(late/early)), "no slower, within 5%", late >= 0.95*early)
	return nil
}
