package alert

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/heed/heed/internal/wire/status"
)

const (
	// Jobs are listed once a second, or less often when a fleet keeps thousands.
	jobsEvery = time.Second
	perJob    = time.Millisecond

	// A forecast must keep to its side of the deadline for a tenth of the time left, within these bounds.
	leastSteady = time.Second
	mostSteady  = time.Minute
	// A job is safe again once it is forecast to need no more than this share of the time left.
	safeShare = 0.9
)

// deadlines follows the forecasts, which waver, so that alerts do not.
type deadlines struct {
	next    time.Time             // when to list the jobs again
	turning map[subject]time.Time // since when a job's forecast has disagreed with what the hook was told
}

func (a *Alerter) lookAtJobs(ctx context.Context, now time.Time, last bool) {
	if !last && now.Before(a.deadlines.next) {
		return
	}
	jobs, err := a.scheduler.Jobs(ctx, "", 0)
	if err != nil {
		return
	}
	a.lookAtDamage(jobs, now)
	before := a.deadlines.turning
	a.deadlines = deadlines{now.Add(max(jobsEvery, time.Duration(len(jobs))*perJob)), map[subject]time.Time{}}
	listed := map[subject]bool{}
	for _, j := range jobs {
		s := subject{Kind: DeadlineAtRisk, Job: j.Name, Created: j.Created.UnixMicro()}
		i, left := a.open[s], j.Deadline.Sub(now)
		if i != nil {
			i.Alert.Queued = j.Deferred
		}
		turning := i == nil && j.AtRisk(now) || i != nil && j.Forecast > 0 && j.Forecast.Seconds() <= safeShare*left.Seconds()
		if turning {
			a.deadlines.turning[s] = cmp.Or(before[s], now)
		}
		steady := turning && now.Sub(a.deadlines.turning[s]) >= min(max(left/10, leastSteady), mostSteady)
		switch {
		case i == nil && steady:
			trouble := j.DeadlineTrouble(now)
			trouble.Since = a.deadlines.turning[s]
			a.see(s, trouble, now)
			delete(a.deadlines.turning, s)
		case i == nil:
		case j.State == status.Cancelled:
			a.close(i, "the job was cancelled")
		case j.State == status.Damaged:
			a.close(i, "the job is damaged, and has stopped")
		case j.State != status.Running || j.Deferred == 0:
			a.close(i, fmt.Sprintf("the job has ended, with %d of %d tasks completed", j.Completed, j.Discovered))
		case j.Deadline.IsZero():
			a.close(i, "the job no longer has a deadline")
		case steady:
			a.close(i, "the job is now forecast to finish in time")
			delete(a.deadlines.turning, s)
		case j.AtRisk(now):
			a.see(s, j.DeadlineTrouble(now), now)
		}
		if a.open[s] != nil {
			listed[s] = true
		}
	}
	for s, i := range a.open {
		if s.Kind == DeadlineAtRisk && !listed[s] && !a.opts.Local {
			a.close(i, "the job was deleted")
		}
	}
}
