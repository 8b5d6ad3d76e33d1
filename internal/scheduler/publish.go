package scheduler

import (
	"context"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/ratelimit"
)

// publishLimits tells other programs on this Redis what c allows at each source's starting rate.
func (t *term) publishLimits(ctx context.Context, c *config.Config) error {
	bySource := map[string]ratelimit.Limits{}
	for _, name := range append(c.Names(), "") {
		p := c.Policy(name)
		limits := ratelimit.Limits{
			Rate: p.Rate.PerSecond(), Slots: p.Concurrency, BarePause: time.Second, RetryRate: p.RetryBudget.Share * p.Rate.PerSecond(),
			Volume: p.Volume.Limit, VolumeSpan: p.Volume.Window, Bandwidth: p.Bandwidth,
		}
		if p.RetryBudget.Rate.N > 0 {
			limits.RetryRate = p.RetryBudget.Rate.PerSecond()
		}
		bySource[name] = limits
	}
	return t.Ledger.PublishLimits(ctx, bySource)
}
