package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A course is a list to fetch as fast as possible, with up to 8 requests in flight for each host.
type course struct {
	pages
	hosts, n int
	inFlight int  // in all, for the peers that have no limit for each host
	extract  bool // the products on each page are wanted, and not the page
}

// A lap is one contestant's run of a course.
type lap struct {
	pace     float64 // pages a second, from the site's first request to its last
	overall  float64 // the same over the whole command, with its start-up and its delivery
	cpu      costs
	redisRTT time.Duration
}

// Costs are the CPU time that each process took for one page, over the whole command.
type costs struct{ site, command, scheduler, worker, redis time.Duration }

func (c costs) String() string {
	text := fmt.Sprintf("%d µs: the site %d, the command %d",
		(c.site + c.command + c.scheduler + c.worker + c.redis).Microseconds(), c.site.Microseconds(), c.command.Microseconds())
	if c.worker > 0 {
		text += fmt.Sprintf(", scheduler %d, worker %d, Redis %d", c.scheduler.Microseconds(), c.worker.Microseconds(), c.redis.Microseconds())
	}
	return text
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
func (l *lab) race(entries ...entry) error {
	laps := make([][]lap, len(entries))
	for range l.rounds {
		for i, e := range entries {
			err := l.within(func(l *lab) error {
				result, err := l.runLap(e)
				laps[i] = append(laps[i], result)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	for i, e := range entries {
		slices.SortFunc(laps[i], func(a, b lap) int { return cmp.Compare(a.pace, b.pace) })
		*e.result = laps[i][l.rounds/2]
	}
	return nil
}

func (l *lab) runLap(e entry) (lap, error) {
	n := e.course.n
	s, err := l.startListed(e.course.pages, e.course.hosts, n)
	if err != nil {
		return lap{}, err
	}
	syscall.Sync() // so that no lap pays for writing out the one before
	result, err := e.contestant(l, s, e.course)
	if err != nil {
		return lap{}, err
	}
	if asked := len(s.log()); asked < n {
		return lap{}, fmt.Errorf("the site was asked for %d of %d pages", asked, n)
	}
	result.pace = pace(s.log()) * float64(n) / float64(len(s.log())) // a retry is no page
	return result, nil
}

func (l *lab) noteLap(who string, c course, r lap) {
	l.note(fmt.Sprintf("%s, %s pages", who, count(c.n)), fmt.Sprintf("%s/s (%s/s over the whole command)", count(r.pace), count(r.overall)))
	l.note(who+", CPU for a page", r.cpu.String())
}

func (c course) of(n int) course {
	c.n = n
	return c
}

func (c course) lapOf(p *process) lap {
	n := time.Duration(c.n)
	return lap{overall: float64(c.n) / p.took.Seconds(), cpu: costs{site: p.labCPU / n, command: p.usedCPU() / n}}
}

// policy is the defaults of heed's config.
func (c course) policy() string {
	if c.extract {
		return fullSpeed + ", " + productRules
	}
	return fullSpeed
}

// bodies has heed deliver what the peers keep: a file for each page, or else only the records. It stores
// the pages either way.
func (c course) bodies() string {
	if c.extract {
		return "none"
	}
	return "files"
}

// checkHeed fails unless heed's delivery has what the course asks for.
func (c course) checkHeed(l *lab) error {
	if c.extract {
		return checkProducts(l.path(filepath.Join(outDir, "records.jsonl")), c.n)
	}
	h, err := haulOfDelivery(l.path(outDir), c.size)
	return cmp.Or(err, h.whole(c.n))
}

// heedFleet is a scheduler and a worker, with delay added to each round trip to Redis.
func heedFleet(delay time.Duration) contestant {
	return func(l *lab, s *site, c course) (lap, error) {
		f, err := l.startFleet(fleetOptions{policy: c.policy(), delay: delay})
		if err != nil {
			return lap{}, err
		}
		trip, err := ping(f.redisAddr, 101)
		if err != nil {
			return lap{}, err
		}
		before, err := f.cpu()
		if err != nil {
			return lap{}, err
		}
		p, err := f.fetch(s, c.n, c.bodies())
		if err != nil {
			return lap{}, err
		}
		after, err := f.cpu()
		if err != nil {
			return lap{}, err
		}
		result, n := c.lapOf(p), time.Duration(c.n)
		result.cpu.scheduler = (after.scheduler - before.scheduler) / n
		result.cpu.worker = (after.worker - before.worker) / n
		result.cpu.redis = (after.redis - before.redis) / n
		result.redisRTT = trip
		return result, c.checkHeed(l)
	}
}

// heedLocal is a local run as it is with nothing installed: on the built-in engine.
func heedLocal(l *lab, s *site, c course) (lap, error) {
	if err := l.writeConfig(c.policy()); err != nil {
		return lap{}, err
	}
	l.env = append(l.env, "HEED_ENGINE=builtin")
	p, err := l.run(l.heed(), "run", listFile, "--config", "heed.yaml", "--out", outDir, "--bodies", c.bodies())
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), cmp.Or(checkDelivery(l.path(outDir), s, c.n), c.checkHeed(l))
}

func bareLoop(l *lab, _ *site, c course) (lap, error) {
	p, err := l.run(filepath.Join(l.peers, "bare"), "-list", listFile, "-parallel", strconv.Itoa(c.inFlight), "-size", strconv.Itoa(c.size))
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), nil
}

func colly(l *lab, _ *site, c course) (lap, error) {
	if c.extract {
		return collyExtracting(l, c)
	}
	p, h, err := l.runColly(c.size, "-parallel", "8")
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), h.whole(c.n)
}

func scrapy(l *lab, _ *site, c course) (lap, error) {
	if c.extract {
		return scrapyExtracting(l, c)
	}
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
