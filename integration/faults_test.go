//go:build unix

package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// chaos is a fleet of two schedulers and three workers, and the ways to harm its parts.
type chaos struct {
	*fleet
	rand      *rand.Rand
	faults    map[string][]fault // by kind, one for each part that can have it
	deck      []string           // the kinds that are left before any comes again
	harmed    map[string]harm    // by part
	inflicted map[string]int
}

// A fault harms one part, and returns what mends it.
type fault struct {
	part    string
	inflict func() (mend func())
}

type harm struct {
	mend  func()
	until time.Time
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{
		fleet: newFleet(t, fmt.Sprintf("defaults: {rate: %d/s, concurrency: %d}", chaosPace, chaosConcurrency)),
		rand:  rand.New(rand.NewPCG(seed, 0)), faults: map[string][]fault{}, harmed: map[string]harm{}, inflicted: map[string]int{},
	}
	c.allow("store down", "the store", cut(c.useMemoryS3(), relayReset))
	c.allow("Redis frozen", "Redis", func() func() { return freeze(c.redis) })
	c.allow("Redis emptied", "Redis", func() func() { c.redis.Kill(); return func() { c.startRedis() } })
	c.allow("Redis rewound", "Redis", c.snapshotRedis)
	for i := range 2 {
		c.enlist("scheduler", i, func() *member { return c.addScheduler() })
	}
	for i := range 3 {
		c.enlist("worker", i, func() *member { return c.addWorker() })
	}
	c.awaitWorkers(len(c.workers))
	watch(c.fleet, "/fleet", "every part to start", func(apiFleet) bool { return c.supervise() })
	return c
}

func (c *chaos) allow(kind, part string, inflict func() (mend func())) {
	c.faults[kind] = append(c.faults[kind], fault{part, inflict})
}

// enlist starts a member that has its own way to Redis.
func (c *chaos) enlist(role string, number int, start func() *member) {
	way := newRelay(c.t, c.redisAddr)
	c.redisURL = "redis://" + way.addr
	m, part := start(), fmt.Sprint(role, " ", number)
	c.allow(role+" killed", part, func() func() { m.Kill(); return m.restart })
	c.allow(role+" stopped", part, func() func() { m.Offer(syscall.SIGTERM); return m.restart })
	c.allow(role+" frozen", part, func() func() { return freeze(m.Process) })
	c.allow(role+" cut off", part, cut(way, relaySilent))
}

func cut(way *relay, state relayState) func() (mend func()) {
	return func() func() {
		way.set(state)
		return func() { way.set(relayUp) }
	}
}

// draw deals every kind of fault in turn, so that a short run has them all.
func (c *chaos) draw() (kind string, f fault) {
	if len(c.deck) == 0 {
		c.deck = slices.Sorted(maps.Keys(c.faults))
		c.rand.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	kind, c.deck = c.deck[0], c.deck[1:]
	return kind, c.faults[kind][c.rand.IntN(len(c.faults[kind]))]
}

func freeze(p *testkit.Process) (wake func()) {
	p.Offer(syscall.SIGSTOP)
	return func() { p.Offer(syscall.SIGCONT) }
}

// bout inflicts n faults, and returns when the last has been mended.
func (c *chaos) bout(n int) {
	for range n {
		kind, f := c.draw()
		length := time.Duration(c.rand.Int64N(int64(2 * time.Second)))
		if c.rand.IntN(8) == 0 {
			length = pastLease
		}
		c.mend(f.part)
		c.t.Logf("%s: %s for %v (%s)", time.Now().Format(time.StampMilli), kind, length.Round(time.Millisecond), f.part)
		c.harmed[f.part] = harm{f.inflict(), time.Now().Add(length)}
		c.inflicted[kind]++
		next := time.Now().Add(time.Duration(c.rand.Int64N(int64(longestGap))))
		c.passTime(func() bool { return time.Now().After(next) })
	}
	c.passTime(func() bool { return len(c.harmed) == 0 })
}

func (c *chaos) passTime(done func() bool) {
	testkit.Eventually(c.t, "faults to run their course", func() bool {
		for part, h := range c.harmed {
			if time.Now().After(h.until) {
				c.mend(part)
			}
		}
		return done()
	})
}

func (c *chaos) mend(part string) {
	if h, found := c.harmed[part]; found {
		delete(c.harmed, part)
		h.mend()
	}
}

// supervise starts again the members that found Redis or the store missing when they started, and
// reports whether all are up. A member that did start has no excuse for exiting.
func (c *chaos) supervise() (up bool) {
	up = true
	for _, m := range slices.Concat(c.schedulers, c.workers) {
		exited := m.Exited()
		started := strings.Contains(m.Output(), `"msg":"started"`)
		if exited && started {
			c.t.Errorf("a member exited by itself:\n%s", m.Output())
		}
		if exited {
			m.restart()
		}
		up = up && started && !exited
	}
	return up
}
