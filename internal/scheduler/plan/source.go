package plan

import (
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/health"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/breaker"
)

const changesKept = 20

// A source is the hosts that share limits, while it is active.
type source struct {
	name      string
	lanes     []*lane
	*controls // nil once it has been evicted
}

// controls is the state of an active source.
type controls struct {
	*env
	policy    *config.Policy
	suspended bool // by an operator

	// What decides whether a request may go, and when.
	pace     pacer
	volume   volume
	gate     gate
	health   health.Health
	refusals refusal.Watch
	login    login
	routing  routing
	origins  []*originState

	standing   standing
	membership membership
	group      *group // set if this is no source of tasks, but the limits of a group

	// Where its items are.
	queues     queues
	flights    []*flight
	held       held
	prober     prober
	parked     int           // on waitlists
	obstructed bool          // some of those will be there for long
	away       int           // taken to other sources by a redirect
	visitors   map[*lane]int // the tasks that redirects have brought here
	twin       *source       // the same site with or without www., once a page has redirected there

	listed  listing
	sample  *url.URL // any of its URLs
	noted   Note
	changes []journal.Change
}

func (s *source) isActive() bool { return s.controls != nil }

// restore starts a source's controls from its note.
func (s *source) restore(e *env, n Note) {
	policy := e.Config.Policy(s.name)
	circuit := breaker.New(policy.Breaker)
	circuit.Restore(n.Circuit)
	n.counted = 0
	s.controls = &controls{
		env: e, policy: policy, suspended: n.Suspended, noted: n,
		pace:     newPacer(e.now, policy, n.Lessons),
		volume:   newVolume(policy.Volume, n),
		health:   health.New(circuit, n.Lessons != Lessons{Suspended: n.Suspended}),
		refusals: refusal.Restore(n.Block, n.LiftedAt),
		login:    login{source: s},
		routing:  routing{source: s, router: route.NewRouter(s.name, e.sources.routes)},
		queues:   queues{source: s},
		prober:   prober{source: s},

		membership: membership{source: s},
	}
	if config.IsGroup(s.name) {
		s.group, s.standing = &group{source: s, members: map[*source]bool{}}, answering
	}
	s.sample, _ = weburl.Parse(n.URL)
	restoreCause(s, n.Lessons)
}

func (s *source) configure(policy *config.Policy) {
	s.policy = policy
	s.health.Circuit.Configure(policy.Breaker)
	s.pace.configure(policy)
	obeyCrawlDelay(s)
	s.volume.configure(policy.Volume)
	s.routing.forgetSessions()
	s.membership.leaveDeclared() // its next request joins those that the config has now
	s.revokeAll()
	s.resume()
}

// resume tries again whatever only a person could have put right.
func (s *source) resume() {
	s.pace.clearStop()
	s.health.Revive()
	s.login.resume()
	for _, l := range s.lanes {
		l.retryContracts()
	}
	s.routing.router.TrialNow(s.now)
	s.routing.waiting.unpark()
	s.touch()
}

// hold says why a source is shut to all but probes, and when the next of those may go.
func (s *source) hold() (dispatch.Hold, time.Time) {
	switch circuit, r := s.health.Circuit, &s.refusals; {
	case s.suspended:
		return dispatch.HoldOperator, time.Time{}
	case circuit.State(s.now) != breaker.Closed:
		return dispatch.HoldCircuit, clock.Later(circuit.NextProbe(), r.Block().NextProbe)
	case r.Blocked():
		return dispatch.HoldBlocked, r.Block().NextProbe
	case r.Checking():
		return dispatch.HoldChecking, r.CheckAt()
	}
	return "", time.Time{}
}

func (s *source) shut() bool {
	hold, _ := s.hold()
	return hold != ""
}

// backlog counts the fresh tasks that are still in lanes.
func (s *source) backlog() int {
	return sum(s.lanes, func(l *lane) int { return l.tasks.Fresh() + l.setAside() })
}

// storedRetries counts the retries that wait in lanes, and not in memory.
func (s *source) storedRetries() int {
	return sum(s.lanes, func(l *lane) int { return l.tasks.Retries() })
}

// waiting counts the requests that have yet to take a turn. It is 0, for unknown, while programs ask for
// permits, since nothing says how many more they will want.
func (s *source) waiting() int {
	if len(s.queues.permits) > 0 {
		return 0
	}
	return s.backlog() + s.storedRetries() + s.queues.len() + s.parked
}

// busy reports whether the source has requests to come, whatever becomes of its held tasks.
func (s *source) busy() bool {
	return s.queues.len()+len(s.queues.permits)+len(s.flights)+s.parked > 0 || s.backlog()+s.storedRetries() > 0
}

func (s *source) hasWork() bool {
	return len(s.lanes) > 0 || s.away > 0 || s.busy() || s.held.len() > 0 || s.group != nil && len(s.group.members) > 0
}

// backedUp reports whether so many of the source's tasks wait where redirects took them that it should
// send no more after them. A twin is the same server, so its waits are kept almost at once.
func (s *source) backedUp() bool {
	if s.away < burst {
		return false
	}
	t := s.twin
	return s.away >= mostParked || t != nil && t.isActive() && t.queues.pages.len()+t.parked >= burst
}

// jobs lists those that have tasks at an active source, of their own or redirected there.
func (s *source) jobs() (jobs []*Job) {
	if s.group != nil {
		return s.group.jobs()
	}
	for _, l := range s.lanes {
		jobs = append(jobs, l.job)
	}
	for l := range s.visitors {
		if !slices.Contains(jobs, l.job) {
			jobs = append(jobs, l.job)
		}
	}
	return jobs
}

func (s *source) jobNames() (names []string) {
	for _, j := range s.jobs() {
		names = append(names, j.name)
	}
	slices.Sort(names)
	return names
}

// countVisitor counts a task that a redirect has brought here, or with -1 one that has left. l is nil for any other request.
func (s *source) countVisitor(l *lane, n int) {
	if l == nil || !s.isActive() {
		return
	}
	if s.visitors == nil {
		s.visitors = map[*lane]int{}
	}
	s.visitors[l] += n
	if s.visitors[l] <= 0 {
		delete(s.visitors, l)
	}
}

func (s *source) visitorsOf(j *Job) (tasks int) {
	for l, n := range s.visitors {
		if l.job == j {
			tasks += n
		}
	}
	return tasks
}

// revokeAll takes back what a source had planned, since the plan no longer holds.
func (s *source) revokeAll() {
	for _, f := range s.flights {
		f.revoke()
	}
}

// record puts a change in how the source is treated in the journal of every job that it concerns.
func (s *source) record(kind, reason string, until time.Time) {
	c := journal.Change{At: s.now, Source: s.name, Kind: kind, Reason: reason, Until: until, Rate: s.pace.State(s.now).Rate}
	s.changes = append(s.changes[max(0, len(s.changes)-changesKept+1):], c)
	for _, j := range s.jobs() {
		j.record(journal.Event{Change: &c})
	}
	for _, o := range s.Observers {
		o.Changed(c)
	}
	s.touch()
}
