package plan

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
)

// Options are what a Planner is made from.
type Options struct {
	Config *config.Config
	Notes  []Note // what earlier terms learned
	Rand   *rand.Rand

	Term      string // makes tokens and session names unique
	Local     bool   // the private hosts that a list names may be fetched
	Traced    bool   // tasks get trace ids
	Observers []observer.Observer
}

// A Planner holds a fleet's unfinished work.
type Planner struct {
	*env
	workers    *workers
	flights    *flights
	origins    *origins
	network    *network
	dispatcher dispatcher
	pruned     bool // the ledger has been told which documents are needed
}

// env is what all the parts of one Planner share: the time, the config, the sources, and the orders so far.
type env struct {
	Options
	configKey string
	now       time.Time
	timers    timeHeap[func()]
	jobs      []*Job
	sources   *sources
	orders    Orders
	serial    int64
}

func (e *env) after(t time.Time, do func()) { e.timers.add(t, do) }

// unique returns a name that no term has used before.
func (e *env) unique() string {
	e.serial++
	return e.Term + "-" + strconv.FormatInt(e.serial, 36)
}

// Orders is what a Planner wants done: the ledger's part first, and then each worker's tickets sent.
type Orders struct {
	dispatch.Orders
	Tickets map[string][]ticket.Ticket // by holder
	Answers []Answer
}

// New returns a Planner with no jobs and no workers.
func New(now time.Time, o Options) *Planner {
	e := &env{Options: o, configKey: dispatch.DocumentKey(o.Config.Text()), now: now}
	e.sources, e.Notes = newSources(e), nil
	p := &Planner{env: e, workers: &workers{}, flights: &flights{bySerial: map[string]*flight{}}, network: &network{}}
	p.origins = &origins{env: e, network: p.network, byName: map[string][]*originState{}, trusted: map[string]struct{}{}}
	p.dispatcher = dispatcher{env: e, workers: p.workers, flights: p.flights, origins: p.origins}
	return p
}

// CanFollow reports whether a config leaves every source that is active, or has a note, all of its URLs. One
// that does not takes a new Planner, which can be given the same backlogs.
func (p *Planner) CanFollow(c *config.Config) bool {
	return c.SameSources(p.Config) || !slices.ContainsFunc(p.sources.names(), c.Regroups(p.Config))
}

// Configure puts a new config in force. It must be one that the Planner can follow.
// Whatever was shut for a reason that a config can fix is tried again; no pause is shortened.
func (p *Planner) Configure(now time.Time, c *config.Config) {
	p.now = now
	if c.UserAgent != p.Config.UserAgent || c.RobotsAgent != p.Config.RobotsAgent {
		p.origins.each((*originState).Expire)
	}
	p.Config, p.configKey, p.pruned = c, dispatch.DocumentKey(c.Text()), false
	p.origins.each((*originState).Revive)
	for _, j := range p.jobs {
		j.backlog.Configure(c)
	}
	for _, s := range p.sources.byName {
		s.configure(c.Policy(s.name))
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

// Err is the failure of a job's backlog. After one, tasks are missing from the Planner, and it must be rebuilt.
func (p *Planner) Err() error {
	for _, j := range p.jobs {
		if err := j.backlog.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Wake is when Plan should next be called if no news comes first. It is zero if only news or new
// work can change anything.
func (p *Planner) Wake() time.Time {
	chores := slices.ContainsFunc(p.jobs, func(j *Job) bool { return j.sweeping() || j.unfiled.len() > 0 })
	if chores || p.Wanting() && p.workers.hasRoom(p.now) {
		return p.now
	}
	return p.timers.next()
}

// Wanting reports whether there may be work for a worker with room.
func (p *Planner) Wanting() bool {
	pits := &p.sources.tarpits
	if p.sources.ready.len() > 0 || pits.wanting(p.workers.slots, p.now) {
		return true
	}
	// A dormant source is untried, so there is no point in activating one while those have no room.
	return pits.room(untried, p.workers.slots, p.now) > 0 && slices.ContainsFunc(p.jobs, func(j *Job) bool { return j.ending == nil && j.backlog.Dormant() > 0 })
}

// Flying is the number of tickets that are out.
func (p *Planner) Flying() int { return len(p.flights.bySerial) }
