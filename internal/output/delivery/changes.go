package delivery

import (
	"hash/maphash"

	"github.com/heed/heed/pkg/tasks"
)

// Changes compares completed tasks with those of an earlier delivery.
type Changes struct {
	New       int `json:"new"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"` // a 304, or the same body again
	// Gone counts those that now answer 404 or 410, and, once nothing is deferred,
	// those that are no longer tasks.
	Gone int `json:"gone"`
}

// A comparison counts Changes.
type comparison struct {
	Changes
	seed    maphash.Seed
	earlier map[tasks.ID]uint64 // a short hash of each body's digest; only tasks not yet seen again
}

func compareWith(dir string) (*comparison, error) {
	c := &comparison{seed: maphash.MakeSeed(), earlier: map[tasks.ID]uint64{}}
	for r, err := range ReadResults(dir) {
		if err != nil {
			return nil, err
		}
		if r.Outcome == tasks.Completed {
			c.earlier[r.ID] = maphash.String(c.seed, r.SHA256)
		}
	}
	return c, nil
}

func (c *comparison) add(r *Result) {
	before, had := c.earlier[r.ID]
	delete(c.earlier, r.ID)
	switch {
	case r.Outcome != tasks.Completed:
		if had && r.isMissing() {
			c.Gone++
		}
	case !had:
		c.New++
	case r.Unchanged || before == maphash.String(c.seed, r.SHA256):
		c.Unchanged++
	default:
		c.Changed++
	}
}

func (c *comparison) finish(deferred int) *Changes {
	changes := c.Changes
	if deferred == 0 {
		changes.Gone += len(c.earlier)
	}
	return &changes
}
