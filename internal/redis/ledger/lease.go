package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	json "github.com/goccy/go-json"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	// LeaseLength is how long a worker's tickets stay its own after its last renewal.
	LeaseLength = 10 * time.Second

	renewEvery = time.Second
	abortAhead = 2 * time.Second // a worker gives up this long before the ledger would reap it
)

// ErrLeaseLost means that the worker's tickets are no longer its own.
var ErrLeaseLost = errors.New("this worker's lease was lost")

// A Lease is a worker's standing in the fleet, and its way to the gate. It renews itself until it is
// closed or lost. It is safe for concurrent use.
type Lease struct {
	ledger *Ledger
	ctx    context.Context
	end    context.CancelCauseFunc
	steps  chan *step
	done   sync.WaitGroup
	visits atomic.Int64

	changed  chan struct{} // brings the next renewal forward
	renewing sync.Mutex    // keeps an older description from overtaking a newer

	mu      sync.Mutex
	member  dispatch.Member
	expires time.Time            // on the local clock, less abortAhead
	held    map[string]struct{}  // tickets and visits that a caller has yet to end
	passed  map[string]time.Time // of those, when each that is in use passed the gate
}

// Join starts a lease. It outlives ctx, which bounds only the call.
func (l *Ledger) Join(ctx context.Context, m dispatch.Member) (*Lease, error) {
	if err := l.checkFormat(ctx); err != nil {
		return nil, err
	}
	m.Holder = rand.Text()[:12]
	lease := l.newLease(ctx, m)
	if _, err := lease.extend(ctx, "join", LeaseLength, &m); err != nil {
		lease.end(err)
		return nil, err
	}
	lease.done.Go(lease.keep)
	lease.done.Go(lease.batch)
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

func (l *Ledger) newLease(ctx context.Context, m dispatch.Member) *Lease {
	lease := &Lease{ledger: l, member: m, steps: make(chan *step, stepsAtOnce), held: map[string]struct{}{}, passed: map[string]time.Time{}}
	lease.changed = make(chan struct{}, 1)
	lease.ctx, lease.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return lease
}

// Holder is the lease's name in the ledger.
func (l *Lease) Holder() string { return l.member.Holder }

// Context ends when the lease does. Requests made under the lease must end with it.
func (l *Lease) Context() context.Context { return l.ctx }

// Valid reports whether the lease surely still holds, even if this process has just been frozen.
func (l *Lease) Valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ctx.Err() == nil && time.Now().Before(l.expires)
}

// Drain asks the scheduler for no more tickets.
func (l *Lease) Drain() error {
	l.mu.Lock()
	l.member.Draining = true
	l.mu.Unlock()
	_, err := l.renew()
	return err
}

// SetTrouble tells the scheduler why this worker cannot work, or that it can again. It does not wait.
func (l *Lease) SetTrouble(t dispatch.Trouble) {
	l.mu.Lock()
	l.member.Trouble = t
	l.mu.Unlock()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// renew describes the member each time, so that neither a failed call nor a rewound Redis leaves the
// scheduler with an old description.
func (l *Lease) renew() (running []string, err error) {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	l.mu.Lock()
	m := l.member
	l.mu.Unlock()
	return l.extend(l.ctx, "renew", LeaseLength, &m)
}

// Close ends the lease. Tickets that are still running are reported lost.
func (l *Lease) Close() {
	l.end(context.Canceled)
	l.done.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = l.extend(ctx, "renew", 0, nil) // failing that, it runs out by itself
}

func (l *Lease) extend(ctx context.Context, mode string, length time.Duration, m *dispatch.Member) (running []string, err error) {
	var description []byte
	if m != nil {
		if description, err = json.Marshal(m); err != nil {
			return nil, err
		}
	}
	asked := time.Now()
	r, err := l.ledger.run(ctx, leaseScript, l.member.Holder, mode, millis(length), description)
	if err != nil {
		return nil, err
	}
	if r.number(0) == 0 {
		return nil, ErrLeaseLost
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expires = asked.Add(length - abortAhead)
	return r.texts(1), nil
}

// keep renews the lease, and ends it ahead of the ledger if it cannot.
func (l *Lease) keep() {
	watchdog := time.AfterFunc(LeaseLength-abortAhead, func() { l.end(ErrLeaseLost) })
	defer watchdog.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.changed:
		case <-time.After(renewEvery):
		}
		asked := time.Now()
		running, err := l.renew()
		switch {
		case errors.Is(err, ErrLeaseLost), err == nil && l.forgotten(running, asked):
			l.end(ErrLeaseLost)
		case err == nil:
			watchdog.Reset(LeaseLength - abortAhead - time.Since(asked))
			l.disown(running)
		}
	}
}

// disown reports as lost the running tickets that no caller holds, and ends such visits. A rewound
// Redis brings them back, and their slots would stay taken for as long as this worker lived.
func (l *Lease) disown(running []string) {
	for _, token := range running {
		l.mu.Lock()
		_, held := l.held[token]
		l.mu.Unlock()
		if held {
			continue
		}
		if strings.HasPrefix(token, visitMark) {
			l.WalkOut(Visit{token}, 0, 0)
		} else if parsed, err := ticket.ParseToken(token); err == nil {
			if text, err := json.Marshal(ticket.Report{Token: parsed, Lost: true}); err == nil {
				l.send(&step{args: [5]any{"report", token, text, "", ""}})
			}
		}
	}
}

// forgotten reports whether Redis, when asked, had no record of a request that it had let through.
// It has then been rewound, and would give that request's slot to another.
func (l *Lease) forgotten(running []string, asked time.Time) bool {
	slices.Sort(running)
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, at := range l.passed {
		if _, known := slices.BinarySearch(running, name); !known && at.Before(asked) {
			return true
		}
	}
	return false
}

// use notes that a ticket or visit has passed the gate, or is about to end.
func (l *Lease) use(name string, inUse bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if inUse {
		l.passed[name] = time.Now()
	} else {
		delete(l.passed, name)
	}
}

func (l *Lease) hold(token string, held bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held {
		l.held[token] = struct{}{}
	} else {
		delete(l.held, token)
	}
}
