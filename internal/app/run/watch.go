package run

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

const (
	// A young run is polled often, so that a short one ends promptly.
	firstPoll, lastPoll = 10 * time.Millisecond, 200 * time.Millisecond
	// pollTimeout keeps a scheduler that has frozen from holding a run past its time.
	pollTimeout = 5 * time.Second
	// feedGrace is how long a run that has stopped goes on reading its list, so as to account for it all.
	feedGrace = 2 * time.Second
)

// watch feeds the job and follows it until it ends or there is reason to stop.
func (r *runner) watch(ctx context.Context) (Result, error) {
	feeding, stopFeeding := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFeeding()
	fed := make(chan error, 1)
	go func() { fed <- r.send(feeding) }()

	result := Result{Job: status.Job{Name: r.Spec.Name, State: status.Running}, Unread: true}
	rule := stopRule{began: r.began, maxTime: r.MaxTime, patience: r.Patience, local: r.local, moved: time.Now()}
	for result.Stopped == "" {
		select {
		case <-ctx.Done():
			result.Stopped = Interrupted
			continue
		case err := <-fed:
			fed, result.Unread = nil, err != nil
			switch {
			case store.Full(err):
				result.Stopped = StoreFull
				continue
			case err != nil:
				return Result{}, err
			}
		case <-time.After(min(max(time.Since(r.began)/50, firstPoll), lastPoll)):
		}
		if err := r.poll(ctx, &result.Job); err != nil {
			return Result{}, err
		}
		r.Watcher.Progress(result.Job)
		if !result.Unread && result.Job.State != status.Running {
			return result, nil
		}
		rule.observe(result.Job, result.Unread, time.Now())
		result.Stopped = rule.decide(result.Job, result.Unread, time.Now())
	}
	r.Watcher.Notice("Stopping: " + result.Stopped.Reason() + ".")
	if fed != nil {
		defer time.AfterFunc(feedGrace, stopFeeding).Stop()
		result.Unread = <-fed != nil
	}
	return result, nil
}

// poll brings job up to date. While the scheduler is out of reach, that shows as a stall.
func (r *runner) poll(ctx context.Context, job *status.Job) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	latest, err := r.fleet.Job(ctx, r.Spec.Name)
	switch {
	case err == nil:
		*job = latest
	case errors.Is(err, scheduler.ErrNotLeading), ctx.Err() != nil:
		job.State, job.InFlight = status.Running, 0
		job.Stalled = &status.Wait{Code: status.NoScheduler, Reason: err.Error()}
	default:
		return err
	}
	return nil
}

// A stopRule decides when to leave a job that has not ended.
type stopRule struct {
	began             time.Time
	maxTime, patience time.Duration
	local             bool // so nobody can fix a credential while it runs

	progress time.Time // the job's LastProgress, by the fleet's clock
	moved    time.Time // when it was last seen to move, by ours
}

func (s *stopRule) observe(job status.Job, reading bool, now time.Time) {
	if reading || !job.LastProgress.Equal(s.progress) {
		s.progress, s.moved = job.LastProgress, now
	}
}

// decide counts no probe as progress, or a source that stays down would keep a run for ever. A probe
// that is in flight may still shorten a long wait.
func (s *stopRule) decide(job status.Job, reading bool, now time.Time) Stop {
	switch {
	case job.Stalled != nil && job.Stalled.Code == status.StoreFull:
		return StoreFull
	case s.local && !reading && lockedOut(job):
		return LoginFailed
	case s.maxTime > 0 && now.Sub(s.began) >= s.maxTime:
		return OutOfTime
	case s.maxTime > 0, reading, job.InFlight > job.Probes:
		return ""
	case now.Sub(s.moved) >= s.patience, job.InFlight == 0 && job.NextTry.Sub(now) > s.patience:
		return OutOfPatience
	}
	return ""
}

// lockedOut reports whether every task that is left waits for a login that only a person can fix.
func lockedOut(job status.Job) bool {
	locked := 0
	for _, w := range job.Waits {
		if w.Code == journal.ChangeAuthFailed && w.Until.IsZero() {
			locked += w.Tasks
		}
	}
	return locked > 0 && locked == job.Deferred && job.InFlight == 0
}
