package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// breaksInRow is how many pages in a row must break a contract to show that the site has changed.
const breaksInRow = 10

// contract is a lane's run of pages that broke its rules. It holds the lane and not the whole source,
// since the rules may be one job's own. A held lane gives out one task after each cooldown.
type contract struct {
	breaks int
	since  time.Time
	until  time.Time // when one more page may be tried; zero if the lane is not held
	sample status.Sample
}

func (c *contract) broken() bool { return c != nil && !c.until.IsZero() }

func (c *contract) reason() string {
	return fmt.Sprintf("%d pages in a row broke the contract: %s", c.breaks, c.sample.Reason)
}

func (l *lane) judgeContract(it *item, r *ticket.Report) {
	s, v := l.source, r.Verdict
	if v.Class == classify.OK {
		if l.contract.broken() {
			s.record(journal.ChangeContractKept, "a page kept the contract", time.Time{})
		}
		l.contract = nil
	}
	if v.Class != classify.Invalid || v.Scope != classify.ScopeContract {
		return
	}
	if l.contract == nil {
		l.contract = &contract{since: s.now}
	}
	c := l.contract
	c.sample = sampleOf(it, r, s.now)
	c.breaks++
	if c.breaks == breaksInRow {
		c.until = s.now.Add(s.policy.Refusal.Cooldown)
		s.record(journal.ChangeContract, c.reason(), c.until)
	}
}

// retryContract lets a held lane try a page at once.
func (l *lane) retryContract() {
	if l.contract.broken() {
		l.contract.until = l.job.env.now
		l.source.touch()
	}
}
