package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// huge needs about 50 GB of disk: the list, the store, and a backlog for each scheduler. The list names each
// host ten times in a row. The worker has few slots, to leave the cores to admission.
func huge(l *lab) error {
	n := l.size(100_000_000, 20_000)
	hosts := min(1_000_000, n/10)
	s, err := l.startListedBy(tinyPages, n, func(page int) int { return page / 10 % hosts })
	if err != nil {
		return err
	}
	f, standby, err := l.startWithStandby(fleetOptions{slots: 4})
	if err != nil {
		return err
	}
	client, err := f.submit(n)
	if err != nil {
		return err
	}
	l.note(fmt.Sprintf("admitting %s URLs on %s hosts, with a standby following", count(n), count(hosts)), count(float64(n)/client.took.Seconds())+"/s")
	l.judge("pages fetched meanwhile", count(len(s.log())), "some", len(s.log()) > 0)
	f.judgeMemory("`heed submit`", client)
	return f.kill(s, standby)
}

// late slows the job down near its end, so that there is time for each interruption.
func late(l *lab) error {
	n := l.size(1_000_000, 60_000)
	s, err := l.startListed(tinyPages, 100, n)
	if err != nil {
		return err
	}
	f, standby, err := l.startWithStandby(fleetOptions{policy: fullSpeed})
	if err != nil {
		return err
	}
	if _, err := f.submit(n); err != nil {
		return err
	}
	const slow = "rate: 5/s"
	if err := errors.Join(f.awaitCompleted(n-55_000), l.writeConfig(slow), l.sleep(3*time.Second)); err != nil {
		return err
	}
	job, err := f.job()
	if err != nil {
		return err
	}
	l.note("a job that is nearly finished", fmt.Sprintf("%s of %s pages", count(job.Completed), count(n)))
	l.judgeMemory("the scheduler", f.scheduler, 500*megabyte)

	err = f.interrupt(s, "a config that gains a source", time.Second, func() error {
		text := "allow_networks: [127.0.0.0/8]\ndefaults: {" + slow + "}\nsources: {other: {hosts: [other.example]}}\n"
		return os.WriteFile(l.path("heed.yaml"), []byte(text), 0o600)
	})
	if err != nil {
		return err
	}
	leader := f.scheduler
	f.scheduler, f.server = standby.process, standby.server
	if err := f.interrupt(s, "SIGTERM of the leader", 2*time.Second, func() error { return leader.cmd.Process.Signal(syscall.SIGTERM) }); err != nil {
		return err
	}
	standby, err = f.startStandby()
	if err != nil {
		return err
	}
	return f.kill(s, standby)
}

type standby struct {
	*process
	server string
}

func (f *fleet) startStandby() (standby, error) {
	p, server, err := f.startScheduler()
	return standby{p, server}, err
}

func (l *lab) startWithStandby(o fleetOptions) (*fleet, standby, error) {
	f, err := l.startFleet(o)
	if err != nil {
		return nil, standby{}, err
	}
	second, err := f.startStandby()
	return f, second, err
}

// kill has a standby take over from a leader that dies, once the standby has caught up.
func (f *fleet) kill(s *site, second standby) error {
	before, err := f.job()
	if err := errors.Join(err, f.awaitCaughtUp(second)); err != nil {
		return err
	}
	leader := f.scheduler
	f.scheduler, f.server = second.process, second.server
	if err := f.interrupt(s, "`kill -9` of the leader", 7*time.Second, func() error { leader.kill(); return nil }); err != nil {
		return err
	}
	after, err := f.job()
	if err == nil && (after.Discovered != before.Discovered || after.Completed <= before.Completed) {
		err = fmt.Errorf("the job was at %+v before the takeover, and at %+v after it", before, after)
	}
	f.lab.judgeMemory("that standby", second.process, 500*megabyte)
	return err
}

// awaitCaughtUp waits until a standby takes under a fifth of a core, which it does not while it reads a backlog.
func (f *fleet) awaitCaughtUp(second standby) error {
	const window = 6 * time.Second
	for {
		before, errBefore := cpu(second.process)
		errSleep := f.lab.sleep(window)
		after, errAfter := cpu(second.process)
		if err := errors.Join(errBefore, errSleep, errAfter); err != nil || after-before < window/5 {
			return err
		}
	}
}

// interrupt judges the longest silence at the site, from an interruption until fetching has gone on after it.
func (f *fleet) interrupt(s *site, what string, limit time.Duration, do func() error) error {
	last, from := time.Since(s.began), len(s.log())
	if err := errors.Join(do(), f.lab.sleep(limit+3*time.Second)); err != nil {
		return err
	}
	if job, err := f.job(); err == nil && job.Deferred == 0 {
		return errors.New("the job finished before " + what)
	}
	asked := len(s.log())
	if err := f.lab.await("it fetched", f.scheduler, func() bool { return len(s.log()) > asked }); err != nil {
		return err
	}
	var longest time.Duration
	for _, at := range s.log()[from:] {
		longest, last = max(longest, at-last), at
	}
	f.lab.judge("fetching stops, after "+what, seconds(longest), "under "+seconds(limit), longest < limit)
	return nil
}
