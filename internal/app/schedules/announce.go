package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

const (
	// Jobs are listed once a second, or less often when a fleet keeps thousands.
	jobsEvery = time.Second
	perJob    = time.Millisecond

	// sinceKey holds the time from which jobs that end are announced, so that setting alerts.webhook does
	// not announce every old job. It reaches back by sinceSlack, for those that ended before the first look.
	sinceKey   = "announcing-since"
	sinceSlack = 10 * time.Second
)

// announcedKey holds the time of the job's end that was last announced.
func announcedKey(job string) string { return journal.Prefix(job) + "announced" }

// An announcer makes known how jobs have ended: in their status, and to the webhook.
type announcer struct {
	Options
	outbox *alert.Outbox
	posted background.Signal // something has gone into the outbox
	// scheduled reports whether a schedule will announce the job itself.
	scheduled func(ctx context.Context, job string) (bool, error)
}

// announce saves the comparison that a job's summary holds, if any, and with alerts set puts the job's
// alerts into the outbox.
func (a *announcer) announce(ctx context.Context, job status.Job, s delivery.Summary, alerts bool) error {
	if s.RecordChanges != nil {
		found := journal.Comparison{Finished: job.Finished, RecordChanges: *s.RecordChanges, Warnings: s.Warnings}
		if err := a.Scheduler.SaveComparison(ctx, job.Name, found); err != nil {
			return err
		}
	}
	if !alerts {
		return nil
	}
	c := a.Scheduler.Config()
	ending := alert.Ending{
		Job: job.Name, Schedule: job.Schedule, State: job.State, Counts: s.Counts, Records: s.Records, Warnings: s.Warnings, RecordChanges: s.RecordChanges,
	}
	if err := a.outbox.Add(ctx, c, ending.Alerts(c, job.Created, job.Finished)...); err != nil {
		return err
	}
	err := a.putTime(ctx, announcedKey(job.Name), job.Finished)
	a.posted.Raise()
	return err
}

// send empties the outbox until ctx ends.
func (a *announcer) send(ctx context.Context) {
	for a.outbox.Send(ctx, a.Scheduler.Config) == nil {
		select {
		case <-ctx.Done():
			return
		case <-a.posted:
		}
	}
}

// A watch is what one leader remembers of the jobs that it has looked at.
type watch struct {
	known bool                 // since is as the store has it
	since time.Time            // zero while there is no webhook
	dealt map[string]time.Time // the end of each job that needs nothing more
}

// watch announces the jobs that no schedule does, until ctx ends.
func (a *announcer) watch(ctx context.Context) {
	var w watch
	for pause := time.Duration(0); clock.Sleep(ctx, pause); {
		err := a.look(ctx, &w)
		pause = max(jobsEvery, time.Duration(len(w.dealt))*perJob)
		if err != nil && ctx.Err() == nil && !errors.Is(err, scheduler.ErrNotLeading) {
			a.Log.Warn("jobs that have ended wait to be compared and announced", "error", err)
			pause = retryAfter
		}
	}
}

func (a *announcer) look(ctx context.Context, w *watch) error {
	if err := a.followConfig(ctx, w); err != nil {
		return err
	}
	jobs, err := a.Scheduler.Jobs(ctx, "", 0)
	if err != nil {
		return err
	}
	dealt := make(map[string]time.Time, len(jobs))
	var errs []error
	for _, job := range jobs {
		if !hasEnded(job) {
			continue
		}
		if !w.dealt[job.Name].Equal(job.Finished) {
			alerts := !w.since.IsZero() && !job.Finished.Before(w.since)
			if done, err := a.announceOnce(ctx, job, alerts); !done {
				errs = append(errs, err)
				continue
			}
		}
		dealt[job.Name] = job.Finished
	}
	w.dealt = dealt
	return errors.Join(errs...)
}

// followConfig keeps sinceKey in step with alerts.webhook.
func (a *announcer) followConfig(ctx context.Context, w *watch) (err error) {
	if !w.known {
		w.since, err = a.getTime(ctx, sinceKey)
	}
	switch on := a.Scheduler.Config().Webhook != ""; {
	case err != nil:
	case on && w.since.IsZero():
		w.since = time.Now().Add(-sinceSlack)
		err = a.putTime(ctx, sinceKey, w.since)
	case !on && !w.since.IsZero():
		w.since = time.Time{}
		err = a.Store.Delete(ctx, sinceKey)
	}
	w.known = err == nil
	return err
}

// announceOnce reports whether the job needs nothing more. alerts says whether the webhook is to hear of it.
func (a *announcer) announceOnce(ctx context.Context, job status.Job, alerts bool) (done bool, err error) {
	// In this order: a schedule marks its job as announced before it moves on to the next.
	if scheduled, err := a.scheduled(ctx, job.Name); scheduled || err != nil {
		return false, err
	}
	if alerts {
		announced, err := a.getTime(ctx, announcedKey(job.Name))
		if err != nil {
			return false, err
		}
		alerts = !announced.Equal(job.Finished)
	}
	if !alerts && job.RecordChanges != nil {
		return true, nil
	}
	switch inSeries, err := delivery.HasBaseline(ctx, a.Store, job.Name); {
	case err != nil:
		return false, err
	case inSeries, alerts && a.Scheduler.Config().OnFinish:
	case alerts: // it can have no alert, so its journal need not be read
		err = a.putTime(ctx, announcedKey(job.Name), job.Finished)
		return err == nil, err
	default:
		return true, nil
	}
	err = a.inScratch(func(dir string) error {
		summary, err := delivery.Summarize(ctx, dir, a.Store, job.Name)
		if err != nil {
			return err
		}
		return a.announce(ctx, job, summary, alerts)
	})
	if store.Damaged(err) || errors.Is(err, changes.ErrDamaged) { // reading it again would not help
		a.Log.Error("a job cannot be compared or announced", "job", job.Name, "error", err)
		return true, nil
	}
	return err == nil, err
}

// getTime returns the zero time for an object that is missing, or holds none.
func (a *announcer) getTime(ctx context.Context, key string) (time.Time, error) {
	text, err := store.ReadAll(ctx, a.Store, key)
	if errors.Is(err, store.ErrNotFound) {
		return time.Time{}, nil
	}
	t, _ := time.Parse(time.RFC3339Nano, string(text))
	return t, err
}

func (a *announcer) putTime(ctx context.Context, key string, t time.Time) error {
	return store.PutBytes(ctx, a.Store, key, t.UTC().AppendFormat(nil, time.RFC3339Nano))
}
