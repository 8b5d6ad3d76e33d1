package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	// breaksInRow is how many pages in a row must break a contract to show that the site has changed.
	breaksInRow = 10
	// mostSetAside bounds the tasks of a held kind that wait in memory while other kinds pass them.
	mostSetAside = 20_000
)

// A contract is a lane's run of pages of one kind that broke its rules. It holds that kind in that
// lane and not the whole source, since the rules may be one job's own. A held kind gives out one task
// after each cooldown.
type contract struct {
	kind   string
	breaks int
	since  time.Time
	until  time.Time // when one more page may be tried; zero if the kind is not held
	sample status.Sample

	// aside has the kind's tasks that came up in the lane while it was held. Once there are room of
	// them, the whole lane waits. Without kinds nothing could pass, so there is no room.
	aside fifo[*item]
	room  int
}

func (c *contract) broken() bool { return !c.until.IsZero() }

func (c *contract) holds(now time.Time) bool { return now.Before(c.until) }

func (c *contract) holdsLane(now time.Time) bool { return c.holds(now) && c.aside.len() >= c.room }

func (c *contract) reason() string {
	pages := "pages"
	if c.kind != "" {
		pages += " of the kind " + c.kind
	}
	return fmt.Sprintf("%d %s in a row broke the contract: %s", c.breaks, pages, c.sample.Reason)
}

// contractOf returns the contract of a task's kind, or nil.
func (l *lane) contractOf(it *item) *contract {
	return find(l.contracts, func(c *contract) bool { return c.kind == it.rules().Kind })
}

func (l *lane) judgeContract(it *item, r *ticket.Report) {
	s, v, c := l.source, r.Verdict, l.contractOf(it)
	if v.Class == classify.OK && c != nil {
		if c.broken() {
			s.record(journal.ChangeContractKept, "a page kept the contract", time.Time{})
		}
		c.breaks, c.until = 0, time.Time{}
	}
	if v.Class != classify.Invalid || v.Scope != classify.ScopeContract {
		return
	}
	if c == nil {
		c = &contract{kind: it.rules().Kind}
		if len(it.rules().Pages) > 0 {
			c.room = mostSetAside
		}
		l.contracts = append(l.contracts, c)
	}
	if c.breaks == 0 {
		c.since = s.now
	}
	c.sample = sampleOf(it, r, s.now)
	c.breaks++
	if c.breaks == breaksInRow {
		c.until = s.now.Add(s.policy.Refusal.Cooldown)
		s.record(journal.ChangeContract, c.reason(), c.until)
	}
}

// next takes the lane's first task whose kind is not held. Failing that, it says when one may be tried.
func (l *lane) next() (it *item, wake time.Time) {
	now := l.source.now
	for _, c := range l.contracts {
		if c.aside.len() > 0 && !c.holds(now) {
			l.spendTry(c)
			return c.aside.pop(), time.Time{}
		}
	}
	holdsLane := func(c *contract) bool { return c.holdsLane(now) }
	for l.tasks.Fresh() > 0 && !slices.ContainsFunc(l.contracts, holdsLane) {
		it = l.load(l.tasks.Take())
		if it == nil {
			break
		}
		c := l.contractOf(it)
		if c == nil || !c.holds(now) {
			l.spendTry(c)
			return it, time.Time{}
		}
		it.setAside(c)
	}
	for _, c := range l.contracts {
		if c.holds(now) {
			wake = clock.Sooner(wake, c.until)
		}
	}
	return nil, wake
}

// spendTry makes the task that is given out now a broken contract's one try until the next cooldown.
func (l *lane) spendTry(c *contract) {
	if c != nil && c.broken() {
		c.until = l.source.now.Add(l.source.policy.Refusal.Cooldown)
	}
}

// setAside counts the tasks that wait with their kind's contract.
func (l *lane) setAside() int {
	return sum(l.contracts, func(c *contract) int { return c.aside.len() })
}

// stoppedBy returns a contract that leaves the lane nothing to do, or nil.
func (l *lane) stoppedBy() *contract {
	return find(l.contracts, func(c *contract) bool {
		return c.holdsLane(l.source.now) || c.holds(l.source.now) && l.tasks.Open() == l.setAside()+l.tasks.Deeper()
	})
}

// retryContracts lets each held kind try a page at once.
func (l *lane) retryContracts() {
	for _, c := range l.contracts {
		if c.broken() {
			c.until = l.job.env.now
			l.source.touch()
		}
	}
}
