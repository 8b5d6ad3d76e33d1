package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

// breaksInRow is how many pages in a row must break a contract to show that the site has changed.
const breaksInRow = 10

// contract is a lane's run of pages that broke its rules. It holds the lane and not the whole source,
// since the rules may be one job's own.
type contract struct {
	breaks int
	since  time.Time
	until  time.Time // when one more page may be tried; zero if the lane is not held
	sample status.Sample
}

// lets reports whether a lane may give out a task. A held one gives one after each cooldown.
func (c *contract) lets(now time.Time, cooldown time.Duration) (until time.Time, open bool) {
	switch {
	case !c.broken():
	case now.Before(c.until):
		return c.until, false
	default:
		c.until = now.Add(cooldown)
	}
	return time.Time{}, true
}

func (c *contract) broken() bool { return c != nil && !c.until.IsZero() }

func (c *contract) reason() string {
	return fmt.Sprintf("%d pages in a row broke the contract: %s", c.breaks, c.sample.Reason)
}

func (p *Planner) judgeContract(it *item, v classify.Verdict) {
	l := it.lane
	if v.Class == classify.OK {
		if l.contract.broken() {
			p.change(l.source, journal.ChangeContractKept, "a page kept the contract", time.Time{})
		}
		l.contract = nil
	}
	if v.Class != classify.Invalid || v.Scope != classify.ScopeContract {
		return
	}
	if l.contract == nil {
		l.contract = &contract{since: p.now}
	}
	c := l.contract
	c.sample = status.Sample{
		At: p.now, Job: l.job.name, URL: weburl.Redact(it.URL), Status: it.last.answer.Status, Class: v.Class,
		Reason: v.Reason, Evidence: it.last.answer.Body, TraceID: p.traceID(l.job, it.ID),
	}
	if c.breaks++; c.breaks == breaksInRow {
		c.until = p.now.Add(l.source.policy.Refusal.Cooldown)
		p.change(l.source, journal.ChangeContract, c.reason(), c.until)
	}
}

// mendContract lets a held lane try a page at once.
func (p *Planner) mendContract(l *lane) {
	if l.contract.broken() {
		l.contract.until = p.now
		p.touch(l.source)
	}
}
