package plan

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
)

// Options are what a Planner is made from.
type Options struct {
	Config *config.Config
	Notes  []Note // what earlier terms learned
	Spool  *backlog.Spool
	Rand   *rand.Rand

	Term      string // makes tokens and session names unique
	Local     bool   // the private hosts that a list names may be fetched
	Traced    bool   // tasks get trace ids
	Observers []observer.Observer
}

// A Planner holds a fleet's unfinished work.
type Planner struct {
	Options
	configKey string
	now       time.Time
	serial    int64
	err       error

	jobs    []*Job
	sources map[string]*source
	awake   map[*source]struct{}
	askers  map[*source]struct{} // those that may have permits waiting
	origins map[string]*origin
	routes  map[string]*route
	trusted map[string]struct{} // hosts, with their ports
	crew    crew
	network network

	ready    queue[*source] // those that may have something to send
	touched  []*source      // those whose gate or note may be out of date
	idle     queue[idling]
	timers   agenda[func()]
	flights  map[string]*flight // by serial
	expiring queue[*flight]

	notes   map[string]Note // of the sources that are not awake
	unsaved map[string]Note
	urgent  bool
	pruned  bool // the ledger has been told which documents are needed
	orders  Orders
}

// Orders is what a Planner wants done: the ledger's part first, and then each worker's tickets sent.
type Orders struct {
	dispatch.Orders
	Tickets map[string][]ticket.Ticket // by holder
	Answers []Answer
}

// New returns a Planner with no jobs and no workers.
func New(now time.Time, o Options) *Planner {
	p := &Planner{
		Options: o, configKey: dispatch.DocumentKey(o.Config.Text()), now: now,
		sources: map[string]*source{}, awake: map[*source]struct{}{}, origins: map[string]*origin{},
		routes: map[string]*route{}, trusted: map[string]struct{}{}, flights: map[string]*flight{},
		askers: map[*source]struct{}{}, notes: FileNotes(now, o.Config, o.Notes), unsaved: map[string]Note{},
	}
	p.Notes = nil
	return p
}

// Configure puts a new config in force. It must give every URL the same source as the old one.
// Whatever was shut for a reason that a config can mend is tried again; no pause is shortened.
func (p *Planner) Configure(now time.Time, c *config.Config) {
	p.now = now
	if c.UserAgent != p.Config.UserAgent {
		for _, o := range p.origins {
			o.expires = now
		}
	}
	p.Config, p.configKey, p.pruned = c, dispatch.DocumentKey(c.Text()), false
	p.pardonOrigins()
	for s := range p.awake {
		s.policy = c.Policy(s.name)
		s.circuit.Configure(s.policy.Breaker)
		s.pace.Configure(s.paceSettings())
		s.fitVolume()
		s.sessions = nil
		p.recallAll(s)
		p.mend(s)
	}
}

// documents lists the keys that a new ticket could name. One that is out may name an older key; a
// worker that cannot read that hands the ticket back.
func (p *Planner) documents() []string {
	keys := []string{p.configKey}
	for _, j := range p.jobs {
		if j.rulesKey != "" {
			keys = append(keys, j.rulesKey)
		}
	}
	return keys
}

// Err is the first failure to read the spool. After one, tasks are missing from the Planner, and it
// must be rebuilt.
func (p *Planner) Err() error { return p.err }

// Wake is when Plan should next be called if no news comes first. It is zero if only news or new
// work can change anything.
func (p *Planner) Wake() time.Time {
	if slices.ContainsFunc(p.jobs, (*Job).sweeping) {
		return p.now
	}
	if p.Wanting() && p.crew.hasRoom(p.now) {
		return p.now
	}
	return p.timers.next()
}

// Wanting reports whether there may be work for a worker with room.
func (p *Planner) Wanting() bool {
	return p.ready.len() > 0 || slices.ContainsFunc(p.jobs, func(j *Job) bool { return j.dormant.len() > 0 })
}

// Flying is the number of tickets that are out.
func (p *Planner) Flying() int { return len(p.flights) }

func (p *Planner) after(t time.Time, do func()) { p.timers.add(t, do) }

// doubled is first after n doublings, and no more than most.
func doubled(first time.Duration, n int, most time.Duration) time.Duration {
	for ; n > 0 && first < most; n-- {
		first *= 2
	}
	return min(first, most)
}
