package plan

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// CodeRobots is the code of a task that robots.txt forbids.
const CodeRobots = "robots_disallowed"

const (
	robotsPath = "/robots.txt"
	robotsLife = 24 * time.Hour
)

// An origin is what is known of one robots.txt. Sources that share the origin share it.
type origin struct {
	name    string
	users   []*source
	rules   *robots.Rules
	expires time.Time
	waiting waitlist
	asking  bool

	answered bool
	failures int
	since    time.Time // the first of those
	trouble  string
	retryAt  time.Time

	bar *ending // until expires, what every task for this origin ends with
}

func robotsURL(u *url.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: robotsPath}
}

func (p *Planner) originOf(s *source, u *url.URL) *origin {
	name := weburl.Origin(u)
	o := p.origins[name]
	if o == nil {
		o = &origin{name: name}
		p.origins[name] = o
	}
	if !slices.Contains(o.users, s) {
		o.users, s.origins = append(o.users, s), append(s.origins, o)
		p.obeyDelay(s, o)
	}
	return o
}

func (p *Planner) leaveOrigins(s *source) {
	for _, o := range s.origins {
		if o.users = slices.DeleteFunc(o.users, func(user *source) bool { return user == s }); len(o.users) == 0 {
			delete(p.origins, o.name)
		}
	}
}

// pardonOrigins has every barred origin asked again.
func (p *Planner) pardonOrigins() {
	for _, o := range p.origins {
		o.pardon()
	}
}

func (o *origin) pardon() {
	if o.bar != nil {
		o.bar, o.expires = nil, time.Time{}
	}
}

// allowed reports whether robots.txt allows a task's next request. If not, the task has been ended,
// or parked until the file is read.
func (p *Planner) allowed(it *item) bool {
	if it.kind != ticket.Page && it.permit == nil || !it.at.policy.ObeyRobots {
		return true
	}
	o := p.originOf(it.at, it.url)
	switch {
	case !p.now.Before(o.expires):
		o.waiting.park(it)
		if !o.asking {
			o.asking, o.bar = true, nil
			p.askRobots(o)
		}
		return false
	case o.bar != nil && it.permit != nil:
		return true // its sender will find out, or may reach what the fleet cannot
	case o.bar != nil:
		p.end(it, *o.bar)
		return false
	}
	ok, rule := o.rules.Allows(it.url)
	if ok {
		return true
	}
	reason := fmt.Sprintf("%s/robots.txt says %q", o.name, rule)
	if it.chain != nil {
		reason = "it redirects to a page of which " + reason
	}
	if it.permit != nil {
		p.disallow(it, reason)
	} else {
		p.end(it, ending{outcome: tasks.Excluded, code: CodeRobots, reason: reason})
	}
	return false
}

// askRobots sends for an origin's file, as the first task that waits for it would go.
func (p *Planner) askRobots(o *origin) {
	i := slices.IndexFunc(o.waiting, func(it parked) bool { return !it.ended })
	if i < 0 {
		o.asking, o.failures = false, 0
		p.unpark(&o.waiting)
		return
	}
	first := o.waiting[i]
	s, u := first.at, robotsURL(first.url)
	it := p.errand(ticket.Robots, first.home, tasks.Task{URL: u.String(), Location: first.Location}, u, nil)
	it.done = func(r *ticket.Report) { p.readRobots(o, s, r) }
	p.point(it, u, s)
	p.enqueue(it)
}

// readRobots follows RFC 9309: a file is obeyed, a 4xx allows everything, and a server that cannot
// say is waited for.
func (p *Planner) readRobots(o *origin, s *source, r *ticket.Report) {
	v, status := r.Verdict, r.Answer.Status
	o.answered = o.answered || status != 0 && v.Class != classify.Route
	unwell := status >= 500 && status < 600 || v.Class == classify.Throttled || v.Class == classify.Corrupt || failed(v)
	switch {
	case v.Class == classify.Route || v.Scope == classify.ScopeWorker:
		p.after(p.now.Add(lead), func() { p.askRobots(o) })
	case o.rules != nil && (unwell || status == 0) && r.Robots == nil:
		p.settleRobots(o, time.Hour) // the old copy serves meanwhile
	case r.Robots != nil, !unwell && o.answered:
		o.rules = r.Robots
		p.settleRobots(o, robotsLife)
	case !unwell:
		e := endingOf(v)
		o.bar = &e
		p.settleRobots(o, deadFor)
	default:
		p.robotsFailed(o, s, r)
	}
}

func (p *Planner) settleRobots(o *origin, life time.Duration) {
	o.asking, o.failures, o.trouble, o.expires = false, 0, "", p.now.Add(life)
	for _, s := range o.users {
		p.obeyDelay(s, o)
	}
	p.unpark(&o.waiting)
}

// robotsFailed waits longer after each failure. A host that has never answered gets a task's usual
// attempts and, if many tasks depend on it, the circuit's probes too; then they all fail.
func (p *Planner) robotsFailed(o *origin, s *source, r *ticket.Report) {
	if o.failures++; o.failures == 1 {
		o.since = r.Sent
	}
	o.trouble = r.Verdict.Reason
	quick, circuit := s.policy.Retry.Transport, s.policy.Breaker
	tries := quick.Attempts
	if s.backlog()+len(o.waiting) >= circuit.Failures {
		tries += probesToDie
	}
	known := o.answered || s.known != "" && !p.Config.Named(s.name)
	if !known && o.failures >= tries && p.online(s, o.since) {
		e := unreachable(r.Verdict)
		o.bar = &e
		p.change(s, journal.ChangeUnreachable, o.name+": "+e.reason, time.Time{})
		p.settleRobots(o, deadFor)
		return
	}
	wait := doubled(quick.Base, o.failures-1, quick.Cap)
	if o.failures >= quick.Attempts {
		wait = doubled(circuit.Cooldown, o.failures-quick.Attempts, circuit.MaxCooldown)
	}
	s.obstructed = s.obstructed || s.health.answered && !o.answered || p.Config.Named(s.name)
	o.retryAt = p.now.Add(wait)
	p.after(o.retryAt, func() { p.askRobots(o) })
}

// obeyDelay makes the longest Crawl-delay among a source's origins its ceiling.
func (p *Planner) obeyDelay(s *source, o *origin) {
	if o.rules == nil || o.rules.Delay <= s.crawlDelay {
		return
	}
	before := s.ceiling()
	s.crawlDelay = o.rules.Delay
	s.pace.Configure(s.paceSettings())
	if s.ceiling() < before {
		p.recallAll(s)
		p.change(s, journal.ChangePace, fmt.Sprintf("%s/robots.txt asks for %s between requests", o.name, s.crawlDelay), time.Time{})
	}
}
