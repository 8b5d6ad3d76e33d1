package scheduler

import (
	"sync"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/scheduler/plan"
)

// A core is the planner and its jobs, behind the one lock that the parts of a term share. The lock is
// never held across a call to Redis or the store.
type core struct {
	now   func() time.Time  // on Redis's clock
	nudge background.Signal // wakes the loop

	mu        sync.Mutex
	planner   *plan.Planner
	jobs      map[string]*job
	live      map[*job]struct{} // those in the planner
	announced bool              // the ledger has been told which those are
	documents [][]byte          // that workers must be able to read before the next tickets go
}

func newCore(now func() time.Time) *core {
	return &core{now: now, nudge: background.NewSignal(), jobs: map[string]*job{}, live: map[*job]struct{}{}}
}

// with runs use under the lock, and has the loop look at what it did.
func (c *core) with(use func(now time.Time)) {
	c.look(use)
	c.nudge.Raise()
}

// look is with, for a use that gives the loop nothing to do.
func (c *core) look(use func(now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(c.now())
}

// govern has the planner follow a job's record. The caller holds the lock.
func (c *core) govern(now time.Time, j *job, rules *config.JobRules) {
	if rules != nil {
		c.documents = append(c.documents, []byte(j.record.Rules))
	}
	c.planner.Govern(now, j.live, j.record, rules)
}

// unload takes a job out of the planner, and frees its room. The caller holds the lock and the job's admin.
func (c *core) unload(j *job) {
	if j.live != nil {
		c.planner.Drop(j.live)
	}
	if b := j.backlog; b != nil {
		go func() { _ = b.Close() }() // freeing a large file takes long
	}
	j.live, j.backlog, j.writer, j.input = nil, nil, nil, nil
	j.pack = bodies.Pack{}
	delete(c.live, j)
	c.announced = false
}

// announce lists the live jobs for the standbys, or is nil if they have been told. The caller holds the lock.
func (c *core) announce() []string {
	if c.announced {
		return nil
	}
	c.announced = true
	names := make([]string, 0, len(c.live))
	for j := range c.live {
		names = append(names, j.record.Name)
	}
	return names
}
