package simulation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// These check what a leader must pass on to the next through the store alone.

const firstSite = "127.1.0.1"

// loseAllButTheStore excuses no wait.
func (w *world) loseAllButTheStore() {
	leader := w.leader()
	leader.kill()
	w.redis.restart(0)
	w.redis.FlushAll()
	w.start(leader.place)
}

func (j *job) command(source string, c scheduler.Command) {
	j.call(string(c), func(ctx context.Context, s *scheduler.Scheduler) error { return s.Command(ctx, source, c) })
}

func (j *job) wantWait(code string) {
	j.call("", func(ctx context.Context, s *scheduler.Scheduler) error {
		waits, err := s.Waits(ctx, j.name)
		if err == nil && (len(waits) != 1 || waits[0].Code != code) {
			j.t.Errorf("the waits are %+v, want %s", waits, code)
		}
		return err
	})
}

func (j *job) troubles() (all []status.Trouble) {
	j.call("", func(ctx context.Context, s *scheduler.Scheduler) (err error) {
		all, err = s.Troubles(ctx)
		return err
	})
	return all
}

// The wait is longer than the time for which a term in an emptied Redis sends nothing anyway.
func TestAWaitOutlivesRedisTheLeaderAndItsSourcesName(t *testing.T) {
	simulate(t, folder, func(w *world) {
		w.web.retryAfter = 3 * time.Minute
		j := &job{world: w, name: "job"}
		busy := j.add(0, busyPage)
		j.addMany(4, plainPage)
		wantThrottled := func() {
			time.Sleep(40 * time.Second)
			j.wantWait("paused")
			if all := j.troubles(); len(all) != 1 || all[0].Kind != "throttled" {
				t.Errorf("the troubles are %+v", all)
			}
		}
		j.while(func() {
			w.awaitRequest(busy)
			time.Sleep(time.Second)
			w.loseAllButTheStore()
			wantThrottled()
			w.configure(settings + "sources: {renamed: {hosts: [" + firstSite + "]}}")
			time.Sleep(5 * time.Second)
			j.command("renamed", scheduler.Forget)
			wantThrottled()
		})
		if all := j.troubles(); len(all) > 0 {
			t.Errorf("at the end, the troubles are %+v", all)
		}
	})
}

// The leader that hears the answer is not the one that sent for it. It has no worker to learn of the wait at the gate.
func TestAWaitInTheAnswerForRobotsOutlivesRedis(t *testing.T) {
	simulate(t, folder, func(w *world) {
		w.web.retryAfter, w.web.busyRobots = 3*time.Minute, true
		j := &job{world: w, name: "job"}
		j.addMany(3, plainPage)
		j.while(func() {
			for w.web.requests() == 0 {
				time.Sleep(time.Millisecond)
			}
			leader := w.leader()
			leader.kill()
			time.Sleep(time.Second)
			for _, p := range w.all()[schedulers:] {
				p.kill()
			}
			time.Sleep(10 * time.Second)
			w.start(leader.place)
			w.loseAllButTheStore()
			w.start(schedulers)
			time.Sleep(2 * time.Minute)
			if asked := w.web.requests(); asked != 1 {
				t.Errorf("%d requests have come", asked)
			}
		})
	})
}

func TestAnOperatorsPauseOutlivesRedisAndTheLeader(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		first := j.add(0, plainPage)
		j.addMany(10, plainPage)
		j.while(func() {
			w.awaitRequest(first)
			j.command(firstSite, scheduler.Pause)
			time.Sleep(publishing)
			before := w.web.requests()
			time.Sleep(time.Minute)
			w.loseAllButTheStore()
			time.Sleep(time.Minute)
			j.wantWait("paused_by_operator")
			if during := w.web.requests() - before; during > 0 {
				t.Errorf("%d requests came during the pause", during)
			}
			j.command(firstSite, scheduler.Resume)
		})
	})
}

func TestLostLeasesAreCountedAcrossTakeovers(t *testing.T) {
	for kind, want := range map[string]struct {
		requests int
		code     string
	}{plainPage: {3, ticket.CodeLeaseLost}, orderPage: {1, tasks.CodeOutcomeUnknown}} {
		simulate(t, folder, func(w *world) {
			j := &job{world: w, name: "job"}
			url := j.add(0, kind)
			w.web.deadly = []string{url}
			defer w.web.track(j.name)()
			j.submit()
			for n := range want.requests {
				eventually(time.Minute, func() bool { return w.web.timesAsked(url) > n })
				time.Sleep(2 * time.Second) // for the loss before this one to be saved
				w.crash(w.leader())
			}
			j.await()
			results, err := j.results()
			if end := results[url]; err != nil || end == nil || end.Code != want.code || w.web.timesAsked(url) != want.requests {
				t.Errorf("after %d requests, %s ended with %+v (%v)", w.web.timesAsked(url), url, end, err)
			}
		})
	}
}

// Reading their records takes longer than the pause that is allowed.
func TestFinishedJobsHoldUpNoTakeover(t *testing.T) {
	simulate(t, s3, func(w *world) {
		w.configure(strings.Replace(settings, "retention: 10m", "", 1))
		for n := range 2000 {
			if err := journal.SaveJob(w.ctx, w.disk, journal.Job{Name: fmt.Sprint("old-", n), Finished: time.Now()}); err != nil {
				t.Fatal(err)
			}
		}
		j := &job{world: w, name: "job"}
		late := j.addMany(50, plainPage) // by then the standby has seen the job
		j.addMany(30, plainPage)
		j.while(func() {
			w.awaitRequest(late)
			leader := w.leader()
			leader.stop()
			<-leader.exited
			before := w.web.requests()
			if !eventually(2*time.Second, func() bool { return w.web.requests() >= before+3 }) {
				t.Error("fetching has not gone on within 2 s")
			}
		})
	})
}

// Redis has not been told that the job runs, and no ticket of it is out.
func TestAJobThatWasRetriedJustBeforeATakeoverRunsAgain(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		url := j.add(0, gonePage)
		j.run()
		time.Sleep(10 * time.Second)
		defer w.web.track(j.name)()
		leader := w.leader()
		leader.redisCut.begin(time.Second)
		if n, err := leader.scheduler.Load().Retry(w.ctx, j.name, scheduler.Filter{}); n != 1 || err != nil {
			t.Errorf("%d are retried: %v", n, err)
		}
		leader.kill()
		j.await()
		if asked := w.web.timesAsked(url); asked != 1 {
			t.Errorf("the job is said to have finished after %d more requests", asked)
		}
	})
}

// The standby has no reason to read a finished job's record, unless it is told that the job runs.
func TestAStandbyFollowsAFinishedJobThatIsRetried(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		j.addMany(60, gonePage)
		j.run()
		time.Sleep(10 * time.Second)
		standby := w.all()[1-w.leader().place]
		if _, err := w.leader().scheduler.Load().Retry(w.ctx, j.name, scheduler.Filter{}); err != nil {
			t.Error(err)
		}
		before := standby.inputReads.Load()
		if !eventually(6*time.Second, func() bool { return standby.inputReads.Load() > before }) {
			t.Error("the standby has not read the job's list")
		}
	})
}

// The term has begun to fetch by the time that it reads a finished job's record.
func TestALeaderThatCannotReadAFinishedJobMakesWay(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.add(0, plainPage)
		j.run()
		time.Sleep(10 * time.Second)
		leader := w.leader()
		standby := w.all()[1-leader.place]
		standby.unreadable.Store(new("jobs/job/job.json"))
		leader.stop()
		<-leader.exited
		time.Sleep(time.Second)
		w.start(leader.place)
		if !eventually(4*time.Second, func() bool { return w.leader() != nil }) {
			t.Errorf("nobody leads: %v", standby.scheduler.Load().WhyNotLeading())
		}
	})
}

func TestASchedulerThatCannotStartATermBacksOff(t *testing.T) {
	simulate(t, s3, func(w *world) {
		w.all()[1].kill()
		w.disk.down.begin(time.Minute)
		time.Sleep(time.Minute)
		if why := w.all()[0].scheduler.Load().WhyNotLeading(); !errors.Is(why, errStoreDown) {
			t.Errorf("the cause is given as %v", why)
		}
		if calls := w.disk.calls.Load(); calls > 25 {
			t.Errorf("the store had %d calls in a minute", calls)
		}
		if !eventually(5*time.Second, func() bool { return w.leader() != nil }) {
			t.Error("nobody leads once the store is back")
		}
	})
}
