package simulation

import (
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler"
)

// whileDeleting runs a job, and calls meanwhile once its deletion has taken it off the list of names.
func (w *world) whileDeleting(meanwhile func(*job)) {
	j := &job{world: w, name: "job"}
	j.addMany(4, plainPage)
	j.run()
	var deleting sync.WaitGroup
	deleting.Go(j.remove)
	for len(keys(w.disk, "names/")) > 0 && !w.t.Failed() {
		time.Sleep(latency / 4)
	}
	meanwhile(j)
	deleting.Wait()
}

func TestTheNextLeaderFinishesADeletion(t *testing.T) {
	simulate(t, folder, func(w *world) {
		w.whileDeleting(func(*job) {
			w.crash(w.leader())
			time.Sleep(time.Second)
			if len(keys(w.disk, "jobs/")) == 0 {
				t.Error("the leader died too late to leave anything")
			}
		})
		if !eventually(time.Minute, func() bool { return len(w.jobObjects()) == 0 }) {
			t.Errorf("the store still holds %v", w.jobObjects())
		}
	})
}

func TestAJobWaitsForTheNameOfOneThatIsBeingDeleted(t *testing.T) {
	simulate(t, folder, func(w *world) {
		w.whileDeleting(func(j *job) {
			said, created, err := w.leader().scheduler.Load().Open(w.ctx, scheduler.Spec{Name: j.name})
			if !created || said.Discovered != 0 || err != nil {
				t.Errorf("created is %t, with %+v (%v)", created, said.Counts, err)
			}
		})
	})
}

func TestABodyThatIsStoredAfterItsJobWasDeletedGoesToo(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		page := j.add(0, slowPage)
		defer w.web.track(j.name)()
		j.submit()
		w.awaitRequest(page)
		if err := w.leader().scheduler.Load().Cancel(w.ctx, j.name); err != nil {
			t.Error(err)
		}
		j.remove()
		w.checkIdle()
		if len(w.jobObjects()) == 0 {
			t.Error("the page was stored too soon to be left behind")
		}
		w.checkRoomIsFreed()
	})
}

// Both jobs are past their retention, and one is retried while the other is being deleted.
func TestRetentionSparesAJobThatRunsAgain(t *testing.T) {
	simulate(t, folder, func(w *world) {
		for _, name := range []string{"one", "other"} {
			j := &job{world: w, name: name}
			j.add(0, gonePage)
			j.run()
		}
		time.Sleep(2 * time.Minute)
		w.configure(strings.Replace(settings, "retention: 10m", "retention: 1m", 1))
		for len(keys(w.disk, "names/")) == 2 {
			time.Sleep(latency)
		}
		s, left := w.leader().scheduler.Load(), path.Base(keys(w.disk, "names/")[0])
		if n, err := s.Retry(w.ctx, left, scheduler.Filter{}); n != 1 || err != nil {
			t.Errorf("%d are retried: %v", n, err)
		}
		time.Sleep(10 * time.Second)
		if _, err := s.Job(w.ctx, left); err != nil {
			t.Errorf("after its retry: %v", err)
		}
	})
}

// A full store cannot take the mark that tells the next leader to finish the deletion.
func TestADeletionThatIsCutShortOnAFullStoreCanBeRepeated(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.addMany(4, plainPage)
		j.run()
		w.disk.full.begin(time.Minute)
		var deleting sync.WaitGroup
		deleting.Go(j.remove)
		for len(keys(w.disk, "jobs/job/job.json")) > 0 && !t.Failed() {
			time.Sleep(latency / 4)
		}
		w.crash(w.leader())
		deleting.Wait()
		if left := w.jobObjects(); len(left) > 0 {
			t.Errorf("the store holds %v", left)
		}
	})
}
