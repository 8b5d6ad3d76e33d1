package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	json "github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

// LeaseLength is how long a worker's tickets stay its own after its last renewal.
const LeaseLength = ratelimit.LeaseLength

// Sign is what an answer says about its source's health.
type Sign string

// The signs that the circuit counts.
const (
	Neutral Sign = ""
	Well    Sign = "well"
	Failure Sign = "failures"
	Refusal Sign = "refusals"
)

// A Lease is a worker's standing in the fleet: a ratelimit.Lease that speaks in tickets and reports.
// It is safe for concurrent use.
type Lease struct {
	*ratelimit.Lease
	limiter *ratelimit.Limiter
	peers   Peers
	visits  sync.Map // the name that peers knows each visit by

	mu     sync.Mutex
	member dispatch.Member
}

// Join starts a lease. It outlives ctx, which bounds only the call.
func (l *Ledger) Join(ctx context.Context, m dispatch.Member) (*Lease, error) {
	if err := l.checkFormat(ctx); err != nil {
		return nil, err
	}
	held, err := l.limiter.Join(ctx)
	if err != nil {
		return nil, err
	}
	m.Holder = held.Holder()
	lease := &Lease{Lease: held, limiter: l.limiter, peers: l.peers}
	lease.describe(func(member *dispatch.Member) { *member = m })
	if err := lease.Renew(); err != nil {
		lease.Close()
		return nil, err
	}
	return lease, nil
}

// Holders lists the leases that no exchange has reaped.
func (l *Ledger) Holders(ctx context.Context) ([]string, error) {
	holders, err := l.rdb.ZRange(ctx, leasesKey, 0, -1).Result()
	if err != nil {
		return nil, fmt.Errorf("the ledger: %w", err)
	}
	return holders, nil
}

// Drain asks the scheduler for no more tickets.
func (l *Lease) Drain() error {
	l.describe(func(m *dispatch.Member) { m.Draining = true })
	return l.Renew()
}

// SetTrouble tells the scheduler why this worker cannot work, or that it can again. It does not wait.
func (l *Lease) SetTrouble(t dispatch.Trouble) {
	l.describe(func(m *dispatch.Member) { m.Trouble = t })
}

// SetDownloads tells the scheduler how far the large bodies have come. It does not wait.
func (l *Lease) SetDownloads(all []dispatch.Download) {
	l.describe(func(m *dispatch.Member) { m.Downloads = all })
}

func (l *Lease) describe(change func(*dispatch.Member)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.member)
	text, _ := json.Marshal(l.member) // it has no value that can fail
	l.Describe(text)
}

// Enter asks the source's gate for a turn and a slot. A nil Stop means that the request must be
// sent now. Whatever it returns, the ticket must end with Report.
func (l *Lease) Enter(t *ticket.Ticket) *ticket.Stop {
	token := t.Token.String()
	_, url, _ := t.Request()
	if stop := l.peers.Acquire(token, t.Source, url); stop != nil {
		return stop
	}
	err := l.TryTicket(token, t.Expires, ratelimit.Request{Source: t.Source, Retry: t.Retry, Probe: t.Probe})
	if err != nil {
		l.peers.Cancel(token)
	}
	return stopOf(err)
}

// Await is Enter at the ticket's send time, asked again for as long as the gate may open before the
// ticket expires.
func (l *Lease) Await(ctx context.Context, t *ticket.Ticket) *ticket.Stop {
	clock.Sleep(ctx, t.SendAt.Sub(l.limiter.Now()))
	return l.Wait(ctx, t.Deadline, func() *ticket.Stop { return l.Enter(t) })
}

// Wait is [ratelimit.Limiter.Wait].
func (l *Lease) Wait(ctx context.Context, deadline func(ticket.Cause) time.Time, ask func() *ticket.Stop) *ticket.Stop {
	return stopOf(l.limiter.Wait(ctx, deadline, func() error {
		switch stop := ask(); {
		case stop == nil:
			return nil
		case stop.Cause == ticket.Leaving:
			return errors.New(stop.Detail)
		default:
			return &ratelimit.Stop{Cause: stop.Cause, Until: stop.Until}
		}
	}))
}

// Visit waits for a turn for a request that has no ticket, such as one that a page makes. The
// scheduler hears nothing of it. With no Stop, it must be sent now and then ended by its name.
func (l *Lease) Visit(ctx context.Context, r ratelimit.Request, deadline func(ticket.Cause) time.Time) (name string, stop *ticket.Stop) {
	err := l.limiter.Wait(ctx, deadline, func() (err error) {
		name, err = l.tryVisit(ctx, r)
		return err
	})
	return name, stopOf(err)
}

func (l *Lease) tryVisit(ctx context.Context, r ratelimit.Request) (string, error) {
	shared := rand.Text()
	if stop := l.peers.Acquire(shared, r.Source, ""); stop != nil {
		return "", &ratelimit.Stop{Cause: stop.Cause, Until: stop.Until}
	}
	name, err := l.TryVisit(ctx, r)
	if err != nil {
		l.peers.Cancel(shared)
		return "", err
	}
	l.visits.Store(name, shared)
	return name, nil
}

// EndVisit frees a visit's slot, and counts its bytes.
func (l *Lease) EndVisit(name string, bytes int64, took time.Duration) {
	l.Release(name, string(Neutral), bytes, took)
	if shared, ok := l.visits.LoadAndDelete(name); ok {
		l.peers.Release(shared.(string), bytes, took)
	}
}

// Pause silences a source for wait, or for its own bare pause if wait is 0. It is ahead of every later
// step of this lease.
func (l *Lease) Pause(source string, wait time.Duration) {
	l.Lease.Pause(source, wait)
	l.peers.Pause(source, wait)
}

// Leave frees a running ticket's slot, and counts its answer. It returns at once; should it fail,
// Report frees the slot.
func (l *Lease) Leave(token ticket.Token, sign Sign, bytes int64, took time.Duration) {
	name := token.String()
	l.Release(name, string(sign), bytes, took)
	l.peers.Release(name, bytes, took)
}

// Report ends a ticket. It tries until the ledger has answered or the lease is lost.
func (l *Lease) Report(r *ticket.Report) error {
	token := r.Token.String()
	if r.PassedGate() {
		l.peers.Release(token, r.Bytes, r.Duration)
	} else {
		l.peers.Cancel(token)
	}
	text, err := json.Marshal(r)
	if err != nil {
		text, _ = json.Marshal(ticket.Report{Token: r.Token, Lost: true}) // the ticket must end all the same
	}
	return errors.Join(err, l.EndTicket(token, text, r.PassedGate()))
}

// stopOf gives what the gate said as a report states it.
func stopOf(err error) *ticket.Stop {
	if err == nil {
		return nil
	}
	if stop, ok := errors.AsType[*ratelimit.Stop](err); ok {
		return &ticket.Stop{Cause: stop.Cause, Until: stop.Until}
	}
	return &ticket.Stop{Cause: ticket.Leaving, Detail: err.Error()}
}
