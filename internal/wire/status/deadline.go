package status

import "time"

// AtRisk reports whether a job is forecast to have work left at its deadline.
func (j Job) AtRisk(now time.Time) bool {
	return j.State == Running && j.Deferred > 0 && !j.Deadline.IsZero() && j.Forecast > j.Deadline.Sub(now)
}
