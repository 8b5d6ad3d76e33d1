package ratelimit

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
)

const (
	// LeaseLength is how long a process's slots stay its own after its last renewal.
	LeaseLength = 10 * time.Second

	renewEvery = time.Second
	abortAhead = 2 * time.Second // a holder gives up this long before Redis would give its slots away
)

var errLeaseLost = errors.New("the lease in Redis was lost")

// A Lease is one process's way to the gate, and its hold on the slots that it has
// acquired. It renews itself until it is closed or lost, and is safe for concurrent use.
//
// [Limiter.Acquire] keeps one for itself, so most programs need none. A fleet's
// workers take their own, since they must know when one is lost.
type Lease struct {
	limiter        *Limiter
	holder, secret string
	ctx            context.Context
	end            context.CancelCauseFunc
	steps          chan *step
	done           sync.WaitGroup
	visits         atomic.Int64

	changed  chan struct{} // brings the next renewal forward
	renewing chan struct{} // a lock, which keeps an older description from overtaking a newer

	mu          sync.Mutex
	description []byte
	expires     time.Time            // on the local clock, less abortAhead
	held        map[string]struct{}  // tickets and visits that a caller has yet to end
	passed      map[string]time.Time // of those, when each that is in use passed the gate
}

// Join starts a lease. It outlives ctx, which bounds only the call.
func (l *Limiter) Join(ctx context.Context) (*Lease, error) {
	lease := &Lease{
		limiter: l, secret: rand.Text(), steps: make(chan *step, stepsAtOnce), changed: make(chan struct{}, 1),
		renewing: make(chan struct{}, 1), held: map[string]struct{}{}, passed: map[string]time.Time{},
	}
	holder, _, err := lease.extend(ctx, LeaseLength, nil)
	if err != nil {
		return nil, err
	}
	lease.holder = holder
	lease.ctx, lease.end = context.WithCancelCause(context.Background())
	lease.done.Go(lease.keep)
	lease.done.Go(lease.batch)
	return lease, nil
}

// Holder is the lease's name. Once it has ended, another may be given the same.
func (l *Lease) Holder() string { return l.holder }

// Context ends when the lease does. Requests made under the lease must end with it.
func (l *Lease) Context() context.Context { return l.ctx }

// Valid reports whether the lease surely still holds, even if this process has just been frozen.
func (l *Lease) Valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ctx.Err() == nil && time.Now().Before(l.expires)
}

// Describe sets what the holder tells a fleet's scheduler of itself. It does not wait. The first goes
// with the next renewal, and a change brings one on.
func (l *Lease) Describe(member []byte) {
	l.mu.Lock()
	first := l.description == nil
	l.description = member
	l.mu.Unlock()
	if first {
		return
	}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Renew renews the lease now, and so delivers its description.
func (l *Lease) Renew() error {
	_, err := l.renew()
	return err
}

// renew sends the description each time, so that neither a failed call nor a rewound Redis leaves the
// scheduler with an old one.
func (l *Lease) renew() (running []string, err error) {
	l.renewing <- struct{}{}
	defer func() { <-l.renewing }()
	l.mu.Lock()
	description := l.description
	l.mu.Unlock()
	_, running, err = l.extend(l.ctx, LeaseLength, description)
	return running, err
}

// Close ends the lease and frees its slots. Tickets that are still running are reported lost.
func (l *Lease) Close() {
	l.end(context.Canceled)
	l.done.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _, _ = l.extend(ctx, 0, nil) // failing that, it runs out by itself
}

func (l *Lease) extend(ctx context.Context, length time.Duration, description []byte) (holder string, running []string, err error) {
	asked := time.Now()
	reply, err := l.limiter.Run(ctx, leaseScript, l.holder, l.secret, millis(length), description)
	if err != nil {
		return "", nil, err
	}
	if reply[0] == "" {
		return "", nil, errLeaseLost
	}
	for _, name := range reply[1].([]any) {
		running = append(running, name.(string))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expires = asked.Add(length - abortAhead)
	return reply[0].(string), running, nil
}

// keep renews the lease, and ends it ahead of Redis if it cannot.
func (l *Lease) keep() {
	l.mu.Lock()
	left := time.Until(l.expires)
	l.mu.Unlock()
	watchdog := time.AfterFunc(left, func() { l.end(errLeaseLost) })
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
		case errors.Is(err, errLeaseLost), err == nil && l.rewound(running, asked):
			l.end(errLeaseLost)
		case err == nil:
			watchdog.Reset(LeaseLength - abortAhead - time.Since(asked))
			l.releaseOrphans(running)
		}
	}
}

// releaseOrphans reports as lost the running tickets that no caller holds, and ends such visits. A rewound
// Redis brings them back, and their slots would stay taken for as long as this process lived.
func (l *Lease) releaseOrphans(running []string) {
	for _, token := range running {
		l.mu.Lock()
		_, held := l.held[token]
		l.mu.Unlock()
		if held {
			continue
		}
		if strings.HasPrefix(token, visitMark) {
			l.Release(token, "", 0, 0)
		} else {
			l.send(l.ctx, &step{args: [5]any{"report", token, fmt.Sprintf(`{"token":%q,"lost":true}`, token), "", ""}})
		}
	}
}

// rewound reports whether Redis, when asked, had no record of a request that it had let through.
// It has then been rewound, and would give that request's slot to another.
func (l *Lease) rewound(running []string, asked time.Time) bool {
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
