package scheduler

import (
	"time"

	"github.com/heed/heed/internal/redis/ledger"
)

// A rival is what a standby knows of the scheduler that leads. A Redis that fails over may lose the leader's last
// renewals, and grant the next term while that leader still saves. The standby's only sign is that a campaign failed.
type rival struct {
	leads bool      // as of Redis's last answer
	until time.Time // it may act as the leader until then, whatever Redis says
}

// observe takes the result of a campaign.
func (r *rival) observe(now time.Time, won bool, err error) {
	switch {
	case err == nil:
		r.leads = !won
	case r.leads:
		r.until = now.Add(ledger.TermLength)
	}
}
