package breaker

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A probe's lease outlives its caller by this long.
const probeLease, renewEvery = 10 * time.Second, 2 * time.Second

var (
	//go:embed lua/circuit.lua
	circuitLua string
	//go:embed lua/shared.lua
	sharedLua string

	sharedScript = redis.NewScript("local time = redis.call('TIME')\nlocal now = time[1] * 1000 + math.floor(time[2] / 1000)\n" + circuitLua + sharedLua)
)

// Lua returns the functions that read and write a circuit in Redis. Package
// ratelimit joins them to its gate, so that one atomic call passes both. They
// may change with any release.
func Lua() string { return circuitLua }

// Shared is the circuits of any number of sources, kept in Redis. All who use
// that Redis have the same circuit for a source, a heed fleet included. It is
// safe for concurrent use.
type Shared struct {
	_        [0]func() // not comparable, so that it may gain any field
	rdb      redis.Scripter
	settings Settings
	writing  sync.Mutex // so that one process's results do not conflict with each other
}

// NewShared returns circuits that judge this program's results by s.
func NewShared(rdb redis.Scripter, s Settings) *Shared { return &Shared{rdb: rdb, settings: s} }

// OpenError says that a circuit lets no request through for now.
type OpenError struct {
	Source string
	Reason string    // why it opened
	Until  time.Time // when to ask again, by Redis's clock; zero while another's probe is out
}

func (e *OpenError) Error() string {
	return fmt.Sprintf("the circuit of %s is open: %s", e.Source, e.Reason)
}

// A Call is one request that a circuit has let through. It must end with
// [Call.Record] or [Call.Cancel].
type Call struct {
	// Probe says that the request is the one that tests a half-open circuit.
	Probe bool

	shared       *Shared
	source, id   string
	generation   uint64
	stopRenewing context.CancelFunc
}

// Allow lets a request through, or returns an [*OpenError]. With Redis away it
// returns another error, and allows nothing.
//
// A probe is held under a lease until the call or ctx ends. If its process dies,
// another may probe within ten seconds.
func (s *Shared) Allow(ctx context.Context, source string) (*Call, error) {
	c := &Call{shared: s, source: source, id: rand.Text()}
	found, err := c.run(ctx, "allow", probeLease.Milliseconds())
	if err != nil {
		return nil, err
	}
	if found.outcome == "stopped" {
		reason := cmp.Or(found.breaker.Reason(), "a fleet's requests are failing")
		return nil, &OpenError{Source: source, Reason: reason, Until: found.due}
	}
	c.generation, c.Probe = found.breaker.Generation(), found.outcome == "probe"
	if c.Probe {
		ctx, c.stopRenewing = context.WithCancel(ctx)
		go c.renew(ctx)
	}
	return c, nil
}

// State reads the position of a source's circuit.
func (s *Shared) State(ctx context.Context, source string) (State, error) {
	found, err := (&Call{shared: s, source: source}).run(ctx, "read")
	if err != nil {
		return "", err
	}
	return found.breaker.State(found.now), nil
}

// Record says how the request ended, by the rules of [Breaker.Record]. failed
// and retry are as in a [Result].
func (c *Call) Record(ctx context.Context, failed, retry bool) error {
	defer c.Cancel(ctx)
	result := Result{Generation: c.generation, Failed: failed, Retry: retry, Probe: c.Probe}
	found, err := c.run(ctx, "read")
	if err != nil {
		return err
	}
	if next := found.after(result); next.circuit == found.breaker.circuit && next.recent == found.breaker.recent {
		return nil // as for nearly every result of a healthy source
	}

	// Apply the result to what Redis holds, and write that back unless it has changed meanwhile.
	c.shared.writing.Lock()
	defer c.shared.writing.Unlock()
	for {
		next := found.after(result)
		position, _ := json.Marshal(next.circuit) // its times are Redis's, and cannot fail
		recent := fmt.Sprint(next.recent.failed, next.recent.count, next.recent.inARow, next.recent.usual, next.recent.older)
		found, err = c.run(ctx, "write", found.state, found.position, found.recent,
			string(next.State(found.now)), position, max(next.NextProbe().UnixMilli(), 0), recent, next.circuit != found.breaker.circuit)
		if err != nil || found.outcome != "changed" {
			return err
		}
	}
}

// Cancel ends a call whose request was not sent, or says nothing of the source.
// After Record it does nothing.
func (c *Call) Cancel(ctx context.Context) {
	if c.stopRenewing != nil {
		c.stopRenewing()
		c.stopRenewing = nil
		_, _ = c.run(ctx, "renew", 0) // failing that, the lease runs out
	}
}

func (c *Call) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
			_, _ = c.run(ctx, "renew", probeLease.Milliseconds()) // there is time for several tries
		}
	}
}

// A reading is a circuit as one step of the script left it.
type reading struct {
	state, position, recent string // as Redis holds them
	breaker                 Breaker
	now, due                time.Time
	outcome                 string
}

func (r *reading) after(result Result) *Breaker {
	next := r.breaker
	next.Record(result, r.now)
	return &next
}

func (c *Call) run(ctx context.Context, step string, args ...any) (*reading, error) {
	reply, err := sharedScript.Run(ctx, c.shared.rdb, []string{"heed:gate:" + c.source}, append([]any{step, c.id}, args...)...).Slice()
	if err != nil {
		return nil, fmt.Errorf("the circuit of %s: %w", c.source, err)
	}
	r := &reading{
		now: time.UnixMilli(reply[0].(int64)).UTC(), state: reply[1].(string), position: reply[2].(string), recent: reply[3].(string),
		outcome: reply[4].(string), breaker: Breaker{settings: c.shared.settings},
	}
	if due := reply[5].(int64); due > 0 {
		r.due = time.UnixMilli(due).UTC()
	}
	b := &r.breaker
	err = json.Unmarshal([]byte(cmp.Or(r.position, "{}")), &b.circuit)
	if err == nil && r.recent != "" {
		_, err = fmt.Sscan(r.recent, &b.recent.failed, &b.recent.count, &b.recent.inARow, &b.recent.usual, &b.recent.older)
	}
	if err != nil {
		return nil, fmt.Errorf("the circuit of %s is damaged in Redis: %w", c.source, err)
	}
	// A scheduler of the first release writes the state alone.
	if open := r.state == string(Open) || r.state == string(HalfOpen); open != b.circuit.Open {
		b.Restore(Snapshot{Generation: b.circuit.Generation + 1, Open: open})
	}
	return r, nil
}
