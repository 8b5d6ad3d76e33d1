package plan

import (
	"net/http"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/origin"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// An item is a task that has left its lane, a permit, or an errand: a request that heed makes for itself.
type item struct {
	journal.Task
	kind   ticket.Kind
	state  state
	flight *flight // while a ticket is out, which can be after the item has ended

	lane   *lane                // a task's
	permit *Permit              // a permit's
	done   func(*ticket.Report) // an errand's, if anyone waits for it

	home       *source  // the source of its own URL
	own        *url.URL // that URL
	carryTried bool     // see carry.go
	hop
	history
	identity
}

// A hop is an item's next request: its own, or a redirect's, which may belong to another source.
type hop struct {
	url      *url.URL
	at       *source
	chain    *ticket.Chain
	requests []observer.Request // of this attempt so far; kept only for observers
}

// history is what a task's attempts so far bear on its next.
type history struct {
	round    int
	progress tasks.Progress
	partial  *journal.Partial // what is kept of a body that was cut
	began    time.Time
	failedAt time.Time // when it first failed
	last     ending    // what it would end with now
	lastAt   time.Time
	retry    bool // its next attempt draws on the retry budget

	lostLeases   int
	freeAttempts int
	avoid        *worker   // the one that it last failed on
	noNetworkAt  time.Time // when a worker last failed it through a fault of the worker's own

	refund       *tasks.Charges // what it had been charged before its source's present run of failures
	secondChance bool           // it has had the one more try that a held task may get
}

// identity is who an item's requests go as.
type identity struct {
	session    *route.Session
	pinned     *route.Route // a probe must take this one
	generation int          // of the credential that this attempt began with
	renewed    bool         // it has caused a login already
	regrants   int          // tries that it has had because the grant was replaced while it was held
	anonymous  bool         // an errand that needs no credential
	browser    bool
}

// An ending is an outcome with its grounds.
type ending struct {
	outcome      tasks.Outcome
	class        classify.Class
	code, reason string
	answer       journal.Answer
	listingEnd   string
	crawled      journal.Crawled
	began        time.Time
	exhausted    bool
}

func endingOf(v classify.Verdict) ending {
	e := ending{outcome: tasks.Failed, class: v.Class, code: v.Code, reason: v.Reason}
	if v.Code == failure.CodeGuarded {
		e.outcome = tasks.Excluded
	}
	return e
}

// newErrand makes a request of home's own, for u. It is not queued yet.
func newErrand(kind ticket.Kind, home *source, task tasks.Task, u *url.URL) *item {
	return &item{Task: journal.Task{Task: task}, kind: kind, home: home, own: u, hop: hop{url: u, at: home}}
}

// newRobotsProbe asks for the robots.txt of u, only to see whether its host answers.
func newRobotsProbe(s *source, u *url.URL) *item {
	u = origin.RobotsURL(u)
	return newErrand(ticket.HealthCheck, s, tasks.Task{URL: u.String()}, u)
}

func (it *item) isTask() bool { return it.lane != nil }

func (it *item) repeatable() bool { return it.Repeatable(it.home.policy.Retry.Idempotent) }

// canProbe reports whether the item's next request is a plain GET.
func (it *item) canProbe() bool {
	return !it.ended() && (it.Method == "" || it.Method == http.MethodGet)
}

// policy is that of the item's own source and, for a task, under its job's rules.
func (it *item) policy() *config.Policy {
	if !it.isTask() {
		return it.home.policy
	}
	return it.home.policy.With(it.lane.job.rules.For(it.own))
}

// rules returns a task's policy under its kind of page or, for a sitemap, under the rules of its site.
func (it *item) rules() *config.Policy {
	if rules := content.SiteRules(it.home.Config, it.lane.job.rules, it.Trail); rules != nil {
		return it.home.policy.With(rules)
	}
	return it.policy().ForPage(it.URL, it.Trail.Sitemap)
}

// leaveSample gives the item's source a URL to be found by. That of a robots.txt may not be one.
func (it *item) leaveSample() {
	if it.url.Path != origin.RobotsPath || it.at.sample == nil && it.isTask() {
		it.at.sample = it.url
	}
}

// point makes u, behind the gate of s, the item's next request.
func (it *item) point(u *url.URL, s *source) {
	if it.at != it.home {
		it.home.away--
		it.at.countVisitor(it.lane, -1)
		it.home.touch()
	}
	it.url, it.at = u, s
	if it.at != it.home {
		it.home.away++
		it.at.countVisitor(it.lane, 1)
	}
}

// rewind forgets an attempt's redirects.
func (it *item) rewind() {
	it.chain, it.requests = nil, nil
	it.point(it.own, it.home)
}
