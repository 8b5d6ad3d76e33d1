package status

import (
	"cmp"

	"github.com/heed/heed/internal/record/journal"
)

// The kinds of Trouble, and codes of a Wait, that are not also kinds of journal.Change.
const (
	Throttled         = "throttled"
	RobotsUnavailable = "robots_unavailable"
	DeadlineAtRisk    = "deadline_at_risk"
	JobDamaged        = "job_damaged"
	PausedByOperator  = "paused_by_operator"
	NoHealthyRoute    = "no_healthy_route"
)

// A meaning is what every view says of one kind of incident or code of a wait.
type meaning struct {
	headline string // follows the name of the source or the job
	advice   string // empty where waiting is all that is needed
	// openEnded says that nobody knows when it ends. Its time, if it has one, is only that of the next probe.
	openEnded bool
}

var meanings = map[string]meaning{
	journal.ChangeCircuitOpen: {"keeps failing, so its requests are stopped", "Its circuit is open: heed probes it now and then, and goes on by itself once it recovers.", true},
	journal.ChangeBlocked:     {"is blocking requests", "It is probed after each cooldown. If you have fixed the cause, resume it to probe now.", true},
	journal.ChangeContract:    {"serves pages that fail expect", "Read the evidence. If the site has changed, change the source's expect.", true},
	journal.ChangeAuthFailed:  {"has no working credential", "Fix the credential, then resume the source.", true},
	journal.ChangeQuarantine:  {"has a route in quarantine", "Check the proxy and its password.", false},
	Throttled:                 {"is throttling requests", "Nothing shortens the wait. If it recurs, lower max_rate.", false},
	RobotsUnavailable:         {"does not give its robots.txt", "Nothing is fetched from it until robots.txt can be read. Check that the site is up.", true},
	DeadlineAtRisk:            {"may miss its deadline", "Fix what it waits for, raise max_rate, or submit it again with a later --deadline.", false},
	JobDamaged:                {"is damaged, and has stopped", "Restore that object from a backup, or delete the job and submit it again.", true},

	PausedByOperator: {advice: "It stays paused until it is resumed, on the dashboard or by heed source resume.", openEnded: true},
	NoHealthyRoute:   {advice: "Fix the pool's proxies, or add others.", openEnded: true},
	"misconfigured":  {openEnded: true},
	"no_browser":     {openEnded: true},
	"no_network":     {openEnded: true},
	NoWorkers:        {advice: "Start a worker with the scheduler's --redis and --store."},
	StoreFull:        {advice: "Make room in the store, or delete a finished job."},
}

// Advice says what to do about a kind of incident or the code of a wait. It is empty if there is nothing to do.
func Advice(code string) string { return meanings[code].advice }

// Headline says what a kind of incident is, in words that follow the name of its source or job.
func Headline(kind string) string { return cmp.Or(meanings[kind].headline, "is in trouble") }

// OpenEnded reports whether nobody can know when the wait ends.
func (w Wait) OpenEnded() bool { return meanings[w.Code].openEnded }
