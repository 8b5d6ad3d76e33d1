package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

const (
	sites    = 3
	jobTasks = 60
	// patience is how long a user waits for one call to succeed, or a job to finish.
	patience = 15 * time.Minute
)

var kinds = slices.Concat(
	slices.Repeat([]string{plainPage}, 14), slices.Repeat([]string{orderPage}, 8), slices.Repeat([]string{hubPage, movedPage, slowPage}, 2),
	[]string{flakyPage, busyPage, gonePage, refusedPage, privatePage},
)

// A job is what a user has asked for, and has been told so far.
type job struct {
	*world
	name      string
	list      []journal.Task
	cancelled bool
	retried   bool
	told      map[ending]tasks.Outcome
}

// newJob lists pages on the sites from first on. Their addresses are never dialled.
func (w *world) newJob(name string, draw *rand.Rand, first int) *job {
	j := &job{world: w, name: name}
	for range jobTasks {
		kind, site := kinds[draw.IntN(len(kinds))], first+draw.IntN(sites)
		j.add(site, kind)
	}
	j.cancelled = draw.IntN(8) == 0
	j.retried = draw.IntN(4) == 0 && !j.cancelled
	return j
}

// add lists one more page, and returns its URL.
func (j *job) add(site int, kind string) string {
	task := tasks.Task{URL: fmt.Sprintf("http://127.1.0.%d/%s/%s/%d", 1+site, j.name, kind, len(j.list))}
	if kind == orderPage {
		task.Method = http.MethodPost
	}
	j.list = append(j.list, journal.Task{Task: task})
	return task.URL
}

// run submits the job, sees it to its end and audits it.
func (j *job) run() {
	forget := j.web.track(j.name)
	defer forget()
	j.submit()
	if j.cancelled {
		j.call("cancel", func(ctx context.Context, s *scheduler.Scheduler) error { return s.Cancel(ctx, j.name) })
	}
	final := j.await()
	if j.retried {
		j.call("retry", func(ctx context.Context, s *scheduler.Scheduler) error {
			_, err := s.Retry(ctx, j.name, scheduler.Filter{})
			return err
		})
		final = j.await()
	}
	j.auditing.RLock()
	defer j.auditing.RUnlock()
	if !j.t.Failed() {
		j.audit(final)
	}
}

func (j *job) submit() {
	j.call("open", func(ctx context.Context, s *scheduler.Scheduler) error {
		_, _, err := s.Open(ctx, scheduler.Spec{Name: j.name})
		return err
	})
	for part := range slices.Chunk(j.list, jobTasks/3) {
		j.call("add to", func(ctx context.Context, s *scheduler.Scheduler) error {
			return s.Add(ctx, j.name, "list", slices.Clone(part))
		})
		time.Sleep(time.Second)
	}
	j.call("seal", func(ctx context.Context, s *scheduler.Scheduler) error { return s.Seal(ctx, j.name) })
}

func (j *job) remove() {
	j.call("delete", func(ctx context.Context, s *scheduler.Scheduler) error {
		if err := s.Delete(ctx, j.name); !errors.Is(err, scheduler.ErrNoJob) {
			return err
		}
		return nil
	})
}

// await returns the job's status once it has ended. Meanwhile it reads the results, as a user may at any time.
func (j *job) await() (s status.Job) {
	for giveUp := time.Now().Add(patience); !j.t.Failed(); time.Sleep(time.Second) {
		j.call("", func(ctx context.Context, leader *scheduler.Scheduler) (err error) {
			s, err = leader.Job(ctx, j.name)
			if s.State == status.Damaged {
				return leader.Flush(ctx, j.name) // as a download of its results does
			}
			return err
		})
		switch {
		case s.State == status.Finished || s.State == status.Cancelled:
			return s
		case time.Now().After(giveUp):
			j.broke(workGoesOn, "job %s does not finish: %+v", j.name, s)
		case j.chance(5):
			j.peek()
		}
	}
	return s
}

// call asks whoever leads until it succeeds, as the API's client does.
func (j *job) call(what string, do func(context.Context, *scheduler.Scheduler) error) {
	noted := ""
	for giveUp := time.Now().Add(patience); !j.t.Failed(); time.Sleep(250 * time.Millisecond) {
		err := scheduler.ErrNotLeading
		if p := j.leader(); p != nil {
			err = do(context.Background(), p.scheduler.Load())
			if p.dead.Load() {
				err = errors.New("the scheduler died before it answered")
			}
			if what != "" && fmt.Sprint(err) != noted {
				noted = fmt.Sprint(err)
				j.note("user: %s %s at %s: %v", what, j.name, p.name, err)
			}
		}
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			j.broke(workGoesOn, "a call on job %s (%s) keeps failing: %v", j.name, what, err)
		}
	}
}
