package simulation

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// These play, every time, faults that must meet within so short a moment that few seeds find it.

// folder and s3 are seeds that choose the kind of store.
const folder, s3 = 1, 4

// while runs a job and audits it, once meanwhile has returned.
func (j *job) while(meanwhile func()) {
	j.auditing.Lock()
	var running sync.WaitGroup
	running.Go(j.run)
	meanwhile()
	j.auditing.Unlock()
	running.Wait()
}

func (w *world) awaitRequest(url string) {
	for giveUp := time.Now().Add(time.Minute); w.web.timesAsked(url) == 0; time.Sleep(latency) {
		if time.Now().After(giveUp) {
			w.t.Errorf("%s was never asked for", url)
			return
		}
	}
}

func (j *job) addMany(n int, kind string) (last string) {
	for range n {
		last = j.add(0, kind)
	}
	return last
}

func TestAPostThatWaitedForTheStoreKeepsAPause(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		before := j.addMany(4, plainPage)
		j.add(0, orderPage)
		j.add(0, busyPage)
		j.while(func() {
			w.awaitRequest(before)
			w.disk.hung.begin(4 * time.Second)
		})
	})
}

// The store fails as the order is first claimed. It is sent later, and the journal never hears of that.
func TestAPostIsNotRepeatedAfterAClaimThatFailedBeforeACrash(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		before, order := j.addMany(4, plainPage), j.add(0, orderPage)
		j.addMany(12, slowPage)
		j.while(func() {
			w.awaitRequest(before)
			for _, p := range w.all()[schedulers:] {
				p.storeCut.begin(400 * time.Millisecond)
			}
			w.awaitRequest(order)
			w.leader().kill()
			w.redis.restart(0)
			w.redis.FlushAll()
		})
	})
}

// The order is sent, the journal never hears of it, and the store fails as it is claimed again.
func TestAPostIsNotRepeatedAfterAClaimThatFailedAfterACrash(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		order := j.add(0, orderPage)
		j.addMany(2, slowPage)
		j.while(func() {
			w.awaitRequest(order)
			w.leader().kill()
			w.redis.restart(0)
			w.redis.FlushAll()
			for _, p := range w.all()[schedulers:] {
				p.storeCut.begin(15 * time.Second)
			}
		})
	})
}

// The job's record has not been told of those segments yet, so it is as if they were never written.
func TestLosingTheJournalsEndWithItsWriterRepeatsNoPost(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		afterSeal := j.addMany(12, plainPage)
		j.addMany(6, orderPage)
		page := j.add(0, plainPage)
		j.addMany(8, slowPage)
		j.while(func() {
			w.awaitRequest(afterSeal)
			older := len(keys(w.disk, "jobs/job/journal/"))
			w.awaitRequest(page)
			time.Sleep(2 * time.Second)
			for _, p := range w.all()[:schedulers] {
				p.kill()
			}
			time.Sleep(time.Second)
			newer := keys(w.disk, "jobs/job/journal/")[older:]
			for _, key := range newer {
				_ = w.disk.Delete(w.ctx, key)
			}
			w.start(0)
			if len(newer) == 0 || !eventually(time.Minute, func() bool { return w.web.timesAsked(page) == 2 }) {
				t.Errorf("without %v, a page whose ending was lost is not fetched again", newer)
			}
		})
	})
}

func TestALostOrderToRetryIsNoticed(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.add(0, gonePage)
		j.run()
		ctx, leader, before := w.ctx, w.leader(), keys(w.disk, "jobs/job/journal/")
		if n, err := leader.scheduler.Load().Retry(ctx, j.name, scheduler.Filter{}); n != 1 || err != nil {
			t.Errorf("%d are retried: %v", n, err)
		}
		leader.kill()
		for _, key := range keys(w.disk, "jobs/job/journal/")[len(before):] {
			_ = w.disk.Delete(ctx, key)
		}
		if _, err := journal.Open(ctx, w.disk, j.name); !store.Damaged(err) {
			t.Errorf("the record opens with %v", err)
		}
	})
}

func TestAFinishedJobsCutSegmentIsFoundUnasked(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.addMany(4, plainPage)
		j.run()
		ctx, s := w.ctx, w.leader().scheduler.Load()
		w.configure(strings.Replace(settings, "retention: 10m", "retention: 2h", 1))
		for _, p := range w.all()[schedulers:] {
			p.kill() // idle workers would only take time
		}
		if err := store.PutBytes(ctx, w.disk, keys(w.disk, "jobs/job/journal/")[0], []byte("cut")); err != nil {
			t.Error(err)
		}
		time.Sleep(62 * time.Minute)
		if said, err := s.Job(ctx, j.name); said.State != status.Damaged {
			t.Errorf("after an hour it is %s (%v)", said.State, err)
		}
	})
}

func TestAJobThatIsCancelledWhileDamagedStaysSo(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.addMany(12, slowPage)
		j.submit()
		ctx, s, part := w.ctx, w.leader().scheduler.Load(), keys(w.disk, "jobs/job/input/")[0]
		backup, err := store.ReadAll(ctx, w.disk, part)
		if err := errors.Join(err, w.disk.Delete(ctx, part)); err != nil {
			t.Error(err)
		}
		if err := s.Flush(ctx, j.name); !errors.Is(err, scheduler.ErrDamaged) {
			t.Errorf("without its input, the job gave %v", err)
		}
		if err := errors.Join(s.Cancel(ctx, j.name), w.disk.Create(ctx, part, backup)); err != nil {
			t.Error(err)
		}
		// Nobody asks for it, so the leader must find by itself that it is whole again.
		time.Sleep(70 * time.Second)
		if said, err := s.Job(ctx, j.name); said.State != status.Cancelled || said.Excluded == 0 {
			t.Errorf("it is %s, with %+v (%v)", said.State, said.Counts, err)
		}
	})
}

// The workers can still store bodies, so only the leader can stop them.
func TestNothingIsFetchedWhileTheLeaderCannotSave(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		early := j.addMany(12, plainPage)
		j.addMany(40, plainPage)
		j.while(func() {
			w.awaitRequest(early)
			w.leader().storeCut.begin(15 * time.Second)
			time.Sleep(4 * time.Second) // for its next save to fail, and the released tickets to run out
			before := w.web.requests()
			time.Sleep(10 * time.Second)
			if more := w.web.requests() - before; more > 0 {
				w.broke(noFetching, "%d requests came while the leader could not save", more)
			}
		})
	})
}

// The operator puts back one lost object, and has yet to put back the journal's newest.
func TestADamagedJobWaitsForAllThatItHasLost(t *testing.T) {
	for lost, takeover := range map[string]bool{"jobs/job/input/": true, "jobs/job/job.json": false} {
		simulate(t, folder, func(w *world) {
			j := &job{world: w, name: "job"}
			j.addMany(12, slowPage)
			j.submit()
			time.Sleep(8 * time.Second)
			ctx, key := w.ctx, keys(w.disk, lost)[0]
			backup, err := store.ReadAll(ctx, w.disk, key)
			err = errors.Join(err, w.disk.Delete(ctx, key))
			if first := w.leader().scheduler.Load().Flush(ctx, j.name); !errors.Is(first, scheduler.ErrDamaged) {
				t.Errorf("without %s, the job gave %v", key, first)
			}
			segments := keys(w.disk, "jobs/job/journal/")
			if err := errors.Join(err, w.disk.Delete(ctx, segments[len(segments)-1]), w.disk.Create(ctx, key, backup)); err != nil {
				t.Error(err)
			}
			if takeover {
				w.crash(w.leader())
			}
			time.Sleep(70 * time.Second)
			if said, err := w.leader().scheduler.Load().Job(ctx, j.name); said.State != status.Damaged {
				t.Errorf("with %s back, it is %s (%v)", key, said.State, err)
			}
		})
	}
}
