package history

import (
	"fmt"

	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const enoughGivenUp, enoughWins = 10, 5

// retries finds a class whose number of attempts is too high or too low.
func retries(r Retries) (Finding, bool) {
	wins := r.Succeeded - r.WonAfter[0]
	if r.GaveUp >= enoughGivenUp && 50*wins <= r.GaveUp {
		return Finding{
			Pattern: FutileRetries, Title: fmt.Sprintf("Retries of class %s do not succeed", r.Class),
			Evidence: fmt.Sprintf("%s used up %d attempts each, and a retry saved %s.", progress.Plural(r.GaveUp, "task"), r.Allowed, progress.Plural(wins, "task")),
			Advice:   "These pages fail every time. Stop asking twice, and retry them another day.",
			Setting:  fmt.Sprintf("retry: {%s: {attempts: 1}}", r.Class),
		}, true
	}
	allowed := r.Allowed
	if allowed == 0 { // no task has shown how many there are
		allowed = defaultAttempts(r.Class)
	}
	if allowed < 3 || wins < enoughWins || !most(r.WonAfter[allowed-1], wins) {
		return Finding{}, false
	}
	f := Finding{
		Pattern: LateRetries, Tentative: r.GaveUp == 0, Title: fmt.Sprintf("Retries of class %s succeed only on the last attempt", r.Class),
		Evidence: fmt.Sprintf("%s tasks that a retry saved needed attempt %d", of(r.WonAfter[allowed-1], wins), allowed),
		Advice:   "The pages need longer to recover than the attempts last. Allow more.",
		Setting:  fmt.Sprintf("retry: {%s: {attempts: %d}}", r.Class, allowed+2),
	}
	if f.Tentative {
		f.Evidence += ", the last that the default allows."
	} else {
		f.Evidence += fmt.Sprintf(", and %s more failed at that one.", progress.Count(r.GaveUp))
	}
	return f, true
}

func defaultAttempts(class classify.Class) int {
	p := tasks.DefaultPolicy()
	allowed := tasks.Charges{Transport: p.Transport.Attempts, Server: p.Server.Attempts, Corrupt: p.Corrupt.Attempts, Throttled: p.Throttled.Attempts}
	return charges(allowed, class)
}
