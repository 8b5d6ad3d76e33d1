package plan

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/origin"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// CodeRobots is the code of a task that robots.txt forbids.
const CodeRobots = "robots_disallowed"

// origins fetches each origin's robots.txt, and parks the requests that wait for it. Sources that share
// an origin share the file.
type origins struct {
	*env
	network *network
	byName  map[string][]*originState // one for each agent
	trusted map[string]struct{}       // hosts with their ports, which a local run may fetch even if they are private
}

type originState struct {
	origin.Robots
	agent   agent
	users   []*source
	waiting waitlist
}

// holdsUp reports whether requests are parked for a file that cannot be read.
func (o *originState) holdsUp() bool { return len(o.waiting) > 0 && o.Wait() != nil }

// An agent stands for the requests to which a robots.txt says the same. A worker reads the file for
// the User-Agent that it sent, so each agent has its own copy. The zero agent is the config's.
type agent struct {
	name   string
	ofTask bool // a task has its own User-Agent
}

func agentOf(it *item) agent {
	if own := it.Header.Get("User-Agent"); own != "" && it.at.Config.RobotsAgent == "" {
		return agent{name: robots.Name(own), ofTask: true}
	}
	return sourceAgent(it.at)
}

// sourceAgent goes by the header as it is written, since only a worker can expand it.
func sourceAgent(s *source) agent { return agent{name: string(s.policy.Headers["User-Agent"])} }

// obey applies robots.txt to an item's next request. Unless that may go, it ends the item, or parks it
// until the file is read.
func (all *origins) obey(it *item) (ready bool) {
	if it.kind != ticket.Page && it.permit == nil || !it.at.policy.ObeyRobots {
		return true
	}
	o := all.join(it)
	switch action, v := o.Check(all.now, it.url); action {
	case origin.Allow:
		return true
	case origin.Wait:
		o.waiting.park(it)
	case origin.Fetch:
		o.waiting.park(it)
		all.fetch(o)
	case origin.Fail:
		if it.permit != nil {
			return true // its sender will find out, or may reach what the fleet cannot
		}
		it.end(endingOf(v))
	case origin.Exclude:
		if it.chain != nil {
			v.Reason = "it redirects to a page of which " + v.Reason
		}
		if it.permit != nil {
			it.permit.disallow(v.Reason)
		} else {
			it.end(ending{outcome: tasks.Excluded, code: CodeRobots, reason: v.Reason})
		}
	}
	return false
}

// fetch sends for an origin's file, as the first request that waits for it would go.
func (all *origins) fetch(o *originState) {
	i := slices.IndexFunc(o.waiting, func(it parked) bool { return !it.ended() })
	if i < 0 {
		o.CancelFetch()
		o.waiting.unpark()
		return
	}
	first := o.waiting[i]
	s, u := first.at, origin.RobotsURL(first.url)
	it := newErrand(ticket.Robots, first.home, tasks.Task{URL: u.String(), Location: first.Location}, u)
	if o.agent.ofTask {
		it.Header = http.Header{"User-Agent": {first.Header.Get("User-Agent")}}
	}
	it.done = func(r *ticket.Report) { all.read(o, s, r) }
	it.point(u, s)
	it.enqueue()
}

func (all *origins) read(o *originState, s *source, r *ticket.Report) {
	named := all.Config.Named(s.name)
	d := o.Read(all.now, r, origin.Patience{Policy: s.policy, Tasks: s.backlog() + len(o.waiting), Known: s.health.ServedEarlier() && !named})
	if d.Dead {
		online := all.network.verify(s, o.FailingSince())
		if online {
			reason := o.GiveUp(all.now, r.Verdict)
			s.record(journal.ChangeUnreachable, reason, time.Time{})
			d = origin.Decision{}
		}
	}
	if d.Failed && (named || s.health.Answered() && !o.Answered()) {
		s.obstructed = true // the source may have other origins, which work
	}
	if !d.RetryAt.IsZero() {
		all.after(d.RetryAt, func() { all.fetch(o) })
		return
	}
	for _, user := range o.users {
		if user.pace.crawlDelay > 0 || o.Rules() != nil && o.Rules().Delay > 0 {
			obeyCrawlDelay(user)
		}
	}
	o.waiting.unpark()
}

// obeyCrawlDelay keeps a source to the longest Crawl-delay that its origins now ask of it.
func obeyCrawlDelay(s *source) {
	var delay time.Duration
	reason := "robots.txt no longer limits the pace"
	for _, o := range s.origins {
		applies := s.policy.ObeyRobots && (o.agent.ofTask || o.agent == sourceAgent(s))
		if rules := o.Rules(); applies && rules != nil && rules.Delay > delay {
			delay, reason = rules.Delay, fmt.Sprintf("%s/robots.txt asks for %s between requests", o.Origin, rules.Delay)
		}
	}
	if delay == s.pace.crawlDelay {
		return
	}
	before := s.pace.maxRate()
	s.pace.setCrawlDelay(delay)
	if s.pace.maxRate() != before {
		s.revokeAll()
		s.record(journal.ChangePace, reason, time.Time{})
	}
}

// join returns the origin of an item's next request as its agent sees it, with its source among the users.
func (all *origins) join(it *item) *originState {
	s, name, sender := it.at, weburl.Origin(it.url), agentOf(it)
	o := find(all.byName[name], func(o *originState) bool { return o.agent == sender })
	if o == nil {
		o = &originState{Robots: origin.Robots{Origin: name}, agent: sender}
		all.byName[name] = append(all.byName[name], o)
	}
	if !slices.Contains(o.users, s) {
		o.users, s.origins = append(o.users, s), append(s.origins, o)
		if o.Rules() != nil && o.Rules().Delay > s.pace.crawlDelay {
			obeyCrawlDelay(s)
		}
	}
	return o
}

func (all *origins) leave(s *source) {
	for _, o := range s.origins {
		o.users = slices.DeleteFunc(o.users, func(user *source) bool { return user == s })
		all.byName[o.Origin] = slices.DeleteFunc(all.byName[o.Origin], func(o *originState) bool { return len(o.users) == 0 })
		if len(all.byName[o.Origin]) == 0 {
			delete(all.byName, o.Origin)
		}
	}
}

// sitemaps lists those that the robots.txt of a URL's origin names.
func (all *origins) sitemaps(u *url.URL) []string {
	for _, o := range all.byName[weburl.Origin(u)] {
		if o.Rules() != nil {
			return o.Rules().Sitemaps
		}
	}
	return nil
}

// each applies a method such as Revive to every origin.
func (all *origins) each(do func(*originState)) {
	for _, copies := range all.byName {
		for _, o := range copies {
			do(o)
		}
	}
}

// trust lets a local run fetch a host, which the address guard may have barred before.
func (all *origins) trust(host string) {
	if _, known := all.trusted[host]; known || !all.Local {
		return
	}
	all.trusted[strings.Clone(host)] = struct{}{}
	for _, scheme := range [...]string{"http://", "https://"} {
		for _, o := range all.byName[scheme+host] {
			o.Revive()
		}
	}
}

// trusts reports whether the user named the host of an item's next request, in a local run's list
// or as a place to log in.
func (all *origins) trusts(it *item) bool {
	if !all.Local {
		return false
	}
	host := weburl.Host(it.url)
	_, listed := all.trusted[host]
	return listed || it.kind == ticket.Login && host == weburl.Host(it.own)
}
