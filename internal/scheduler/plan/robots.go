package plan

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/origin"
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
	byName  map[string]*originState
	trusted map[string]struct{} // hosts with their ports, which a local run may fetch even if they are private
}

type originState struct {
	origin.Robots
	users   []*source
	waiting waitlist
}

// obey applies robots.txt to an item's next request. Unless that may go, it ends the item, or parks it
// until the file is read.
func (all *origins) obey(it *item) (ready bool) {
	if it.kind != ticket.Page && it.permit == nil || !it.at.policy.ObeyRobots {
		return true
	}
	o := all.join(it.at, it.url)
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
	it.done = func(r *ticket.Report) { all.read(o, s, r) }
	it.point(u, s)
	it.enqueue()
}

func (all *origins) read(o *originState, s *source, r *ticket.Report) {
	named := all.Config.Named(s.name)
	d := o.Read(all.now, r, origin.Patience{Policy: s.policy, Tasks: s.backlog() + len(o.waiting), Known: s.knownGood != "" && !named})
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
		o.obeyDelay(user)
	}
	o.waiting.unpark()
}

// obeyDelay keeps a source to the longest Crawl-delay among its origins.
func (o *originState) obeyDelay(s *source) {
	rules := o.Rules()
	if rules == nil || rules.Delay <= s.pace.crawlDelay {
		return
	}
	before := s.pace.maxRate()
	s.pace.setCrawlDelay(rules.Delay)
	if s.pace.maxRate() < before {
		s.revokeAll()
		s.record(journal.ChangePace, fmt.Sprintf("%s/robots.txt asks for %s between requests", o.Origin, rules.Delay), time.Time{})
	}
}

// join returns a URL's origin, with the source among its users.
func (all *origins) join(s *source, u *url.URL) *originState {
	name := weburl.Origin(u)
	o := all.byName[name]
	if o == nil {
		o = &originState{Robots: origin.Robots{Origin: name}}
		all.byName[name] = o
	}
	if !slices.Contains(o.users, s) {
		o.users, s.origins = append(o.users, s), append(s.origins, o)
		o.obeyDelay(s)
	}
	return o
}

func (all *origins) leave(s *source) {
	for _, o := range s.origins {
		o.users = slices.DeleteFunc(o.users, func(user *source) bool { return user == s })
		if len(o.users) == 0 {
			delete(all.byName, o.Origin)
		}
	}
}

// sitemaps lists those that the robots.txt of a URL's origin names.
func (all *origins) sitemaps(u *url.URL) []string {
	if o := all.byName[weburl.Origin(u)]; o != nil && o.Rules() != nil {
		return o.Rules().Sitemaps
	}
	return nil
}

func (all *origins) reviveAll() {
	for _, o := range all.byName {
		o.Revive()
	}
}

func (all *origins) expireAll() {
	for _, o := range all.byName {
		o.Expire()
	}
}

// trustListed trusts the host of a row that the user listed.
func (all *origins) trustListed(r *Row) {
	if r.Problem == "" && r.Parent == (tasks.ID{}) {
		all.trust(r.host)
	}
}

// trust lets a local run fetch a host, which the address guard may have barred before.
func (all *origins) trust(host string) {
	if _, known := all.trusted[host]; known || !all.Local {
		return
	}
	all.trusted[strings.Clone(host)] = struct{}{}
	for _, scheme := range [...]string{"http://", "https://"} {
		if o := all.byName[scheme+host]; o != nil {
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
