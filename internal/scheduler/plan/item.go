package plan

import (
	"net/http"
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// An item is a task that has left its lane, or an errand: a request that heed makes for itself.
type item struct {
	journal.Task
	kind   ticket.Kind
	lane   *lane                // a task's
	done   func(*ticket.Report) // an errand's, if anyone waits for it
	permit *Permit
	home   *source
	own    *url.URL

	// The next request: the item's own, or a redirect's, which may belong to another source.
	url   *url.URL
	at    *source
	chain *ticket.Chain
	hops  []observer.Request // kept only for observers

	// ended is set once. An item that ends while it is queued is dropped when its turn comes.
	ended       bool
	flight      *flight
	progress    tasks.Progress
	began       time.Time
	failedAt    time.Time // when it first failed
	retry       bool      // its next attempt draws on the retry budget
	last        ending    // what it would end with now
	lastAt      time.Time
	losses      int
	excuses     int
	avoid       *worker
	noNetworkAt time.Time

	refund   *tasks.Charges // what it had been charged before its source's present streak
	pardoned bool

	session   *session
	route     *route // an errand that must take this one
	grant     int    // the generation of the credential that this attempt began with
	renewed   bool   // it has caused a login already
	retrials  int    // that it has had because its grant was replaced while it was a suspect
	mendable  bool   // a new credential or another route will cure its latest refusal
	browser   bool
	anonymous bool // an errand that needs no credential
}

// An ending is an outcome with its grounds.
type ending struct {
	outcome      tasks.Outcome
	class        classify.Class
	code, reason string
	answer       journal.Answer
	listingEnd   string
	linksCut     int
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

func (it *item) isTask() bool { return it.lane != nil }

func (it *item) repeatable() bool { return it.Repeatable(it.home.policy.Retry.Idempotent) }

// probeworthy reports whether the item's next request is a plain GET.
func (it *item) probeworthy() bool {
	return !it.ended && (it.Method == "" || it.Method == http.MethodGet)
}

// leaveSample gives the item's source a URL to be found by. That of a robots.txt may not be one.
func (it *item) leaveSample() {
	if it.url.Path != robotsPath || it.at.sample == nil && it.isTask() {
		it.at.sample = it.url
	}
}

// errand makes a request of home's own. It is not queued yet.
func (p *Planner) errand(kind ticket.Kind, home *source, task tasks.Task, u *url.URL, done func(*ticket.Report)) *item {
	it := &item{Task: journal.Task{Task: task}, kind: kind, done: done, home: home, own: u}
	p.point(it, u, home)
	return it
}

// point makes u, behind the gate of s, the item's next request.
func (p *Planner) point(it *item, u *url.URL, s *source) {
	if it.at != nil && it.at != it.home {
		it.home.away--
		p.touch(it.home)
	}
	if it.url, it.at = u, s; s != it.home {
		it.home.away++
	}
}

// rewind forgets an attempt's redirects.
func (p *Planner) rewind(it *item) {
	it.chain, it.hops = nil, nil
	p.point(it, it.own, it.home)
}

// enqueue puts an item next in line for its next request.
func (p *Planner) enqueue(it *item) {
	switch s := it.at; {
	case it.ended:
	case it.isTask() && it.lane.job.ending != nil:
		p.end(it, *it.lane.job.ending)
	case it.permit != nil:
		if s.probe == it {
			s.probe = nil
		}
		s.permits, p.askers[s] = append(s.permits, it), struct{}{}
		p.touch(s)
	case it.kind == ticket.Page && s.probe != it:
		s.front.push(it)
		p.touch(s)
	default:
		s.errands.push(it)
		p.touch(s)
	}
}

// postpone queues a task's next attempt.
func (p *Planner) postpone(it *item, until time.Time) {
	if e := it.lane.job.ending; e != nil {
		p.end(it, *e)
		return
	}
	it.retry = true
	it.at.retries.add(until, it)
	p.touch(it.at)
}

// A waitlist holds the items that are parked for one thing.
type waitlist []parked

// parked remembers where an item is counted, since one that ends meanwhile goes home.
type parked struct {
	*item
	counted *source
}

func (w *waitlist) park(it *item) {
	*w = append(*w, parked{it, it.at})
	it.at.parked++
}

func (p *Planner) unpark(w *waitlist) {
	items := *w
	*w = nil
	for _, it := range items {
		s := it.counted
		if s.parked--; s.parked == 0 {
			s.obstructed = false
		}
		p.touch(s)
		p.enqueue(it.item)
	}
}
