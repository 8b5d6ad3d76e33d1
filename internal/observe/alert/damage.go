package alert

import (
	"time"

	"github.com/heed/heed/internal/wire/status"
)

// lookAtDamage keeps an incident open for each job that is damaged. A local run repairs its own.
func (a *Alerter) lookAtDamage(jobs []status.Job, now time.Time) {
	if a.opts.Local {
		return
	}
	states := map[string]status.State{}
	for _, j := range jobs {
		states[j.Name] = j.State
		if j.State == status.Damaged {
			a.see(subject{Kind: status.JobDamaged, Job: j.Name}, j.DamageTrouble(), now)
		}
	}
	for s, i := range a.open {
		switch state, listed := states[s.Job]; {
		case s.Kind != status.JobDamaged:
		case !listed:
			a.close(i, "the job was deleted")
		case state != status.Damaged && now.Sub(i.Alert.LastSeen) > soundFor:
			a.close(i, "the job is sound again")
		}
	}
}

// soundFor is how long a job must seem sound, since a new leader takes a while to check those that have finished.
const soundFor = time.Minute
