package ledger

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

const shop = "shop"

// maxSlack is how early the gate lets a slow source's next request go.
const maxSlack = 50 * time.Millisecond

// A rig is a ledger whose clock the test moves, with a term and one worker.
type rig struct {
	*testing.T
	*Ledger
	term   *Term
	lease  *Lease
	clock  testClock
	serial int
}

// onBothEngines runs test against the built-in engine and a real Redis.
func onBothEngines(t *testing.T, test func(*rig)) {
	t.Run("builtin", func(t *testing.T) { test(newRig(t, miniredis.RunT(t).Addr())) })
	t.Run("redis", func(t *testing.T) { test(newRig(t, testkit.Redis(t))) })
}

func newRig(t *testing.T, addr string) *rig {
	rdb := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ContextTimeoutEnabled: true, OnConnect: DetectFailover})
	t.Cleanup(func() { _ = rdb.Close() })
	r := &rig{T: t}
	r.clock.micros.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	rdb.AddHook(&r.clock)
	var err error
	r.Ledger, err = Open(t.Context(), rdb)
	r.must(err)
	r.lead()
	r.lease = r.join()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// A testClock is a go-redis hook that gives each script the time, and makes leases last however far that moves.
type testClock struct{ micros atomic.Int64 }

func (*testClock) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*testClock) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (c *testClock) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if args := cmd.Args(); strings.HasPrefix(cmd.Name(), "eval") && args[2] == 0 {
			args[3] = c.micros.Load()
			if len(args) == 8 && args[6] == LeaseLength.Milliseconds() {
				args[6] = (10000 * time.Hour).Milliseconds()
			}
		}
		return next(ctx, cmd)
	}
}

func (r *rig) Now() time.Time { return time.UnixMicro(r.clock.micros.Load()).UTC() }

func (r *rig) advance(d time.Duration) { r.clock.micros.Add(d.Microseconds()) }

// lead starts a term that cannot run out while a slow machine runs the test.
func (r *rig) lead() {
	r.Helper()
	var err error
	r.term, _, err = r.Lead(r.Context(), "first", "http://first.example")
	r.must(err)
	r.must(r.term.extend(r.Context(), time.Hour))
}

// join starts a lease that ends only when the test ends it.
func (r *rig) join() *Lease {
	r.Helper()
	l, err := r.Join(r.Context(), dispatch.Member{Name: "worker", Slots: 8})
	r.must(err)
	r.Cleanup(l.Close)
	return l
}

// lapse ends a lease in the ledger, and does not tell its worker.
func (r *rig) lapse(l *Lease) {
	r.Helper()
	r.must(r.rdb.ZAddXX(r.Context(), "heed:leases", redis.Z{Member: l.Holder()}).Err())
}

// revive has a request running under a lease, as a rewound Redis might, though nobody holds it.
func (r *rig) revive(l *Lease, name string) {
	r.Helper()
	r.must(r.rdb.HIncrBy(r.Context(), "heed:gate:"+shop, "busy", 1).Err())
	r.must(r.rdb.HSet(r.Context(), "heed:running:"+l.Holder(), name, shop).Err())
}

func (r *rig) exchange(o dispatch.Orders) dispatch.News {
	r.Helper()
	news, err := r.term.Exchange(r.Context(), o)
	r.must(err)
	return news
}

// roomy returns limits that stop nothing.
func roomy() dispatch.Tuning {
	return dispatch.Tuning{Source: shop, Limits: dispatch.Limits{
		Rate: 1e5, Slots: 100, BarePause: 5 * time.Second, RetryRate: 1e5, RetryReserve: 100, MaxFailures: 100, MaxRefusals: 100,
	}}
}

// tune sets roomy limits, but for what change does.
func (r *rig) tune(change func(*dispatch.Tuning)) {
	r.Helper()
	t := roomy()
	change(&t)
	r.exchange(dispatch.Orders{Tune: []dispatch.Tuning{t}})
}

func (r *rig) ticket() *ticket.Ticket {
	r.serial++
	token := ticket.Token{Serial: strconv.Itoa(r.serial), Job: "job", Attempt: 1}
	return &ticket.Ticket{Token: token, Source: shop, Expires: r.Now().Add(1000 * time.Hour)}
}

func (r *rig) release() *ticket.Ticket {
	r.Helper()
	t := r.ticket()
	r.exchange(dispatch.Orders{Release: []ticket.Token{t.Token}})
	return t
}

func (r *rig) passes(t *ticket.Ticket) *ticket.Ticket {
	r.Helper()
	if stop := r.lease.Enter(t); stop != nil {
		r.Fatalf("ticket %s: stopped by %+v; want it to pass", t.Token, stop)
	}
	return t
}

// stopped wants t told to come back after wait, to within the ledger's rounding up; 0 is no time.
func (r *rig) stopped(t *ticket.Ticket, cause ticket.Cause, wait time.Duration) {
	r.Helper()
	stop := r.lease.Enter(t)
	if stop == nil || stop.Cause != cause {
		r.Fatalf("ticket %s: stopped by %+v, want %s", t.Token, stop, cause)
	}
	got := stop.Until.Sub(r.Now())
	if stop.Until.IsZero() {
		got = 0
	}
	if got < wait || got > wait+2*time.Millisecond {
		r.Fatalf("ticket %s: %s for %v, want %v", t.Token, cause, got, wait)
	}
}

// settle returns once the ledger has all of a lease's steps so far.
func settle(l *Lease) { l.Enter(&ticket.Ticket{}) }

func (r *rig) busy(source string) int {
	n, _ := r.rdb.HGet(r.Context(), "heed:gate:"+source, "busy").Int() // a missing field is 0
	return n
}
