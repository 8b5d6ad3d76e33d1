package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

func (l *lab) judgeMemory(who string, p *process, limit int) {
	l.judge("peak RSS of "+who, megabytes(p.memory()), "under "+megabytes(limit), p.memory() < limit)
}

func (f *fleet) judgeMemory(client string, p *process) {
	f.lab.judgeMemory("Redis", f.redis, 1000*megabyte)
	f.lab.judgeMemory("the scheduler", f.scheduler, 500*megabyte)
	f.lab.judgeMemory("the worker", f.workers[0], 500*megabyte)
	f.lab.judgeMemory(client, p, 500*megabyte)
}

// admit uses the default policy, so the fleet fetches while the list is read.
func admit(l *lab) error {
	n, hosts := l.size(10_000_000, 10_000), l.size(100_000, 100)
	s, err := l.startListed(tinyPages, hosts, n)
	if err != nil {
		return err
	}
	f, err := l.startFleet(fleetOptions{})
	if err != nil {
		return err
	}
	client, err := f.submit(n)
	if err != nil {
		return err
	}
	if err := f.awaitCompleted(0); err != nil {
		return err
	}
	rows, first := float64(n)/client.took.Seconds(), s.began.Add(s.log()[0]).Sub(client.began)
	l.judge(fmt.Sprintf("admitting %s URLs on %s hosts", count(n), count(hosts)), count(rows)+"/s", "100,000/s or more", rows >= 100_000)
	l.judge("time to the first page, robots.txt included", seconds(first), "10 s or less", first <= 10*time.Second)
	f.judgeMemory("`heed submit`", client)
	second, err := f.startStandby()
	if err == nil {
		err = f.kill(s, second)
	}
	if err != nil {
		return err
	}
	return f.deliverEarly(n)
}

// deliverEarly has `heed run` give the list again and leave, with a delivery of all its tasks.
func (f *fleet) deliverEarly(n int) error {
	const workIsLeft = 4
	p, err := f.lab.run(f.lab.heed(), "run", listFile, "--server", f.server, "--job", jobName, "--out", outDir, "--bodies", "none", "--max-time", "5s")
	if p == nil || err != nil && p.cmd.ProcessState.ExitCode() != workIsLeft {
		return err
	}
	delivered, err := readSummary(f.lab.path(outDir))
	if err == nil && delivered.Discovered != n {
		err = fmt.Errorf("the delivery has %d of %d tasks", delivered.Discovered, n)
	}
	if err == nil {
		f.lab.note("`heed run --max-time 5s`, with its delivery of that job", seconds(p.took))
		f.lab.judgeMemory("that `heed run`", p, 500*megabyte)
	}
	return err
}

func (f *fleet) awaitCompleted(above int) error {
	return f.lab.await("a page was completed", f.scheduler, func() bool {
		job, err := f.job()
		return err == nil && job.Completed > above
	})
}

// manyHosts ignores robots.txt, which would double the requests.
func manyHosts(l *lab) error {
	n := l.size(1_000_000, 500)
	s, err := l.startListed(tinyPages, n, n)
	if err != nil {
		return err
	}
	f, err := l.startFleet(fleetOptions{policy: "robots: ignore"})
	if err != nil {
		return err
	}
	client, err := f.fetch(s, n, "none")
	if err != nil {
		return err
	}
	l.judge(count(n)+" hosts with one URL each, robots.txt ignored", fmt.Sprintf("%s (%s/s while fetching)", seconds(client.took), count(pace(s.log()))), "finishes", true)
	f.judgeMemory("`heed run`", client)
	files := int(f.workers[0].peakFiles.Load())
	l.judge("peak open files of the worker", count(files), "bounded: under 10,000", files < 10_000)
	return nil
}

var tenfoldSteps = [...]string{
	"run",
	"resume: a new scheduler, and the same command",
	"export, as WARC",
	"report: an export with no bodies",
}

var tenfoldParts = [...]string{"the scheduler", "the worker", "`heed run`"}

// A growth is what one size of job takes.
type growth struct {
	took   [len(tenfoldSteps)]time.Duration
	memory [len(tenfoldParts)]int // during the run
}

func tenfold(l *lab) error {
	n := l.size(100_000, 200)
	var small, large growth
	if err := l.within(func(l *lab) error { return small.measure(l, n) }); err != nil {
		return err
	}
	if err := l.within(func(l *lab) error { return large.measure(l, 10*n) }); err != nil {
		return err
	}
	for i, step := range tenfoldSteps {
		a, b := small.took[i], large.took[i]
		l.judge(step, fmt.Sprintf("%s for %s pages, %s for %s: %.1f×", seconds(a), count(n), seconds(b), count(10*n), float64(b)/float64(a)), "11× or less", b <= 11*a)
	}
	for i, who := range tenfoldParts {
		a, b := small.memory[i], large.memory[i]
		l.judge("peak RSS of "+who, megabytes(a)+", then "+megabytes(b), "the same, within 20%", float64(b) <= 1.2*float64(a))
	}
	return nil
}

func (g *growth) measure(l *lab, n int) error {
	s, err := l.startListed(tinyPages, 100, n)
	if err != nil {
		return err
	}
	f, err := l.startFleet(fleetOptions{policy: fullSpeed})
	if err != nil {
		return err
	}
	p, err := f.fetch(s, n, "none")
	if err != nil {
		return err
	}
	g.took[0] = p.took
	g.memory = [...]int{f.scheduler.memory(), f.workers[0].memory(), p.memory()}

	asked := len(s.log())
	if err := errors.Join(f.scheduler.cmd.Process.Signal(syscall.SIGTERM), f.scheduler.wait()); err != nil {
		return err
	}
	began := time.Now()
	f.scheduler, f.server, err = f.startScheduler()
	if err != nil {
		return err
	}
	if p, err = f.fetch(s, n, "none"); err != nil {
		return err
	}
	g.took[1] = p.began.Sub(began) + p.took
	if again := len(s.log()) - asked; again > 0 {
		return fmt.Errorf("resuming a finished job fetched %d pages", again)
	}

	for i, bodies := range []string{"warc", "none"} {
		out := l.path("export")
		if p, err = l.run(l.heed(), "export", jobName, "--server", f.server, "--out", out, "--bodies", bodies); err != nil {
			return err
		}
		if err := errors.Join(checkDelivery(out, s, n), os.RemoveAll(out)); err != nil {
			return err
		}
		g.took[2+i] = p.took
	}
	return nil
}

// idle allows each source one request an hour, and measures once each has had it.
func idle(l *lab) error {
	n, hosts := l.size(1_000_000, 1000), l.size(1000, 10)
	s, err := l.startListed(tinyPages, hosts, n)
	if err != nil {
		return err
	}
	f, err := l.startFleet(fleetOptions{policy: "rate: 1/h, robots: ignore"})
	if err != nil {
		return err
	}
	if _, err := f.submit(n); err != nil {
		return err
	}
	if err := f.awaitCompleted(hosts - 1); err != nil {
		return err
	}
	window := time.Duration(l.size(20, 2)) * time.Second
	if err := l.sleep(window / 4); err != nil {
		return err
	}
	parts := []*process{f.redis, f.scheduler, f.workers[0]}
	asked := len(s.log())
	before, errBefore := cpu(parts...)
	errSleep := l.sleep(window)
	after, errAfter := cpu(parts...)
	job, errJob := f.job()
	if err := errors.Join(errBefore, errSleep, errAfter, errJob); err != nil {
		return err
	}
	if sent := len(s.log()) - asked; sent > 0 || job.Deferred != n-asked {
		return fmt.Errorf("the fleet was not idle with its backlog: it sent %d requests, and holds %d tasks", sent, job.Deferred)
	}
	share := float64(after-before) / float64(window)
	l.judge(fmt.Sprintf("CPU of Redis, scheduler and worker, with %s tasks on %s hosts", count(job.Deferred), count(hosts)),
		percent(share)+" of a core", "under 2%", share < 0.02)
	return nil
}
