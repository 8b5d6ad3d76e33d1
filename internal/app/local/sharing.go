package local

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/heed/heed/internal/app/local/peers"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/wire/dispatch"
)

// maxReminders keeps a crawl of many hosts from filling the screen with them.
const maxReminders = 5

// shareLimits makes the fleet one client with the other runs and proxies on its state folder.
func (f *Fleet) shareLimits(ctx context.Context, live *ledger.Ledger, o Options, log *slog.Logger) error {
	remembered, err := Notes(ctx, o.StateDir)
	if err != nil {
		return err
	}
	gate, err := peers.Join(filepath.Join(o.StateDir, "running"), log)
	if err != nil {
		log.Warn("this run shares no limits with others that run at the same time", "error", err)
		return nil
	}
	f.stops = append(f.stops, gate.Close)
	live.ShareWith(&reminder{Peers: gate, log: log, pending: holdsBySource(o.Config, remembered, time.Now())})
	return nil
}

// A reminder says when something that an earlier run learned holds a source back. It sits on the way of
// the scheduler's orders, since a source's gate is tuned when it first has work.
type reminder struct {
	ledger.Peers
	log     *slog.Logger
	pending map[string]string // what holds each source back
	given   int
}

func (r *reminder) Exchange(o dispatch.Orders) map[string]int {
	for _, t := range o.Tune {
		hold := r.pending[t.Source]
		if hold == "" {
			continue
		}
		delete(r.pending, t.Source)
		r.given++
		if r.given <= maxReminders {
			r.log.Warn(fmt.Sprintf("%s is held back by what an earlier run learned: %s. `heed source forget %[1]s` drops that.", t.Source, hold))
		}
		if r.given == maxReminders+1 {
			r.log.Warn("more sources are held back by what earlier runs learned. `heed sources` lists them.")
		}
	}
	return r.Peers.Exchange(o)
}

func holdsBySource(c *config.Config, remembered []plan.Note, now time.Time) map[string]string {
	holds := map[string]string{}
	for source, n := range plan.FileNotes(now, c, remembered) {
		if hold := describeHold(c.Policy(source), n.Lessons, now); hold != "" {
			holds[source] = hold
		}
	}
	return holds
}

// describeHold leaves out a server's wait and an operator's pause, which forget does not drop.
func describeHold(p *config.Policy, l plan.Lessons, now time.Time) string {
	maxRate := p.MaxRate.PerSecond()
	switch {
	case !l.Block.Since.IsZero():
		return "it was blocking heed"
	case l.Circuit.Open:
		return "it was down"
	case l.Slowed > 0 && l.Slowed < maxRate:
		return "a max rate of " + progress.Pace(l.Slowed) + ", since a block"
	case l.Pace.Limit > 0 && l.Pace.Limit < maxRate:
		return "a limit of " + progress.Pace(l.Pace.Limit)
	case p.Volume.Auto && l.VolumeCap.Budget(p.Volume, now) > 0:
		return "a volume cap of " + progress.Plural(l.VolumeCap.Budget(p.Volume, now), "request")
	}
	return ""
}
