package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// A slot that another process frees sends no signal, so a full source is asked again and again.
const firstPoll, slowestPoll = 5 * time.Millisecond, 100 * time.Millisecond

var errClosed = errors.New("the limiter is closed")

// A Limiter keeps to the limits of any number of sources, together with all
// others on the same Redis. It is safe for concurrent use.
type Limiter struct {
	_     [0]func() // not comparable, so that it may gain any field
	rdb   redis.Scripter
	clock redisClock

	joining chan struct{} // a lock that can be given up on; it guards the two below
	lease   *Lease        // under which Acquire holds slots; nil until it is first needed
	closed  bool
}

// NewLimiter makes no call yet. rdb stays the caller's to close. It must not be
// a Cluster, since the gate needs all its keys on one server.
func NewLimiter(rdb redis.Scripter) *Limiter {
	return &Limiter{rdb: rdb, joining: make(chan struct{}, 1)}
}

// A Request asks for one turn at a source.
type Request struct {
	// Source is whatever shares limits. A fleet calls it by its name in the config, or else by its host.
	Source string
	// Limits replace the source's. On a fleet's Redis they are ignored, and the fleet's hold.
	Limits Limits
	Retry  bool // it draws on the retry budget
	Probe  bool // it tests a half-open circuit, and goes alone
}

// A Turn is leave to send one request now, and a slot until it is released.
type Turn struct {
	lease *Lease
	name  string
	began time.Time
}

// Acquire waits until r may be sent. It returns a [*Stop] as soon as it is clear
// that the wait outlasts ctx's deadline, or that nobody can tell its end, as
// with an open circuit. With Redis away it returns another error, and allows nothing.
func (l *Limiter) Acquire(ctx context.Context, r Request) (*Turn, error) {
	if r.Source == "" {
		return nil, errors.New("the request names no source")
	}
	limits, err := r.Limits.offer()
	if err != nil {
		return nil, fmt.Errorf("the limits of %s: %w", r.Source, err)
	}
	deadline := func(Cause) time.Time {
		if at, ok := ctx.Deadline(); ok {
			return l.Now().Add(time.Until(at))
		}
		return l.Now().AddDate(1000, 0, 0)
	}
	turn := &Turn{}
	err = l.Wait(ctx, deadline, func() (err error) {
		turn.lease, err = l.ownLease(ctx)
		if err == nil {
			turn.name, err = turn.lease.visit(ctx, r.Source, r.flags()+offersLimits, limits)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	turn.began = time.Now()
	return turn, nil
}

// Release frees the slot, and counts the bytes that came. It returns at once,
// and a second call does nothing. If the process dies first, the slot is free
// again after [LeaseLength].
func (t *Turn) Release(bytes int64) {
	t.lease.Release(t.name, "", max(bytes, 0), time.Since(t.began))
}

// Context ends if the slot can no longer be vouched for, as when Redis has been
// away for seconds. The request should then be given up.
func (t *Turn) Context() context.Context { return t.lease.ctx }

// Pause stops everyone's requests to a source for wait, or for its BarePause if
// wait is 0. Nothing shortens a pause. Call it before the throttled turn's Release.
func (l *Limiter) Pause(ctx context.Context, source string, wait time.Duration) error {
	lease, err := l.ownLease(ctx)
	if err != nil {
		return err
	}
	return lease.call(ctx, pauseStep(source, wait))
}

// Close frees the slots that Acquire has given out.
func (l *Limiter) Close() {
	l.joining <- struct{}{}
	defer func() { <-l.joining }()
	l.closed = true
	if l.lease != nil {
		l.lease.Close()
	}
}

// Now is the time by Redis's clock, which all who share the limits go by. It
// makes no call, and is this machine's time until one has been made.
func (l *Limiter) Now() time.Time { return l.clock.now() }

// Wait is the loop of Acquire, for a caller that asks under its own [Lease]. It
// calls ask for as long as that returns a [*Stop] which may end before the
// deadline for its cause, and returns ask's last error or else ctx's.
func (l *Limiter) Wait(ctx context.Context, deadline func(Cause) time.Time, ask func() error) error {
	for poll := firstPoll; ctx.Err() == nil; {
		err := ask()
		stop, stopped := errors.AsType[*Stop](err)
		if !stopped {
			return err
		}
		now := l.Now()
		wait := max(stop.Until.Sub(now), time.Millisecond)
		switch {
		case stop.Cause == NoSlot:
			wait, poll = poll, min(2*poll, slowestPoll)
		case stop.Until.IsZero():
			return err
		}
		if !now.Add(wait).Before(deadline(stop.Cause)) {
			return err
		}
		sleep(ctx, wait)
	}
	return ctx.Err()
}

// ownLease starts a lease if there is none, or the last was lost.
func (l *Limiter) ownLease(ctx context.Context) (*Lease, error) {
	select {
	case l.joining <- struct{}{}:
		defer func() { <-l.joining }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case l.closed:
		return nil, errClosed
	case l.lease != nil && l.lease.Valid():
		return l.lease, nil
	case l.lease != nil:
		go l.lease.Close()
	}
	var err error
	l.lease, err = l.Join(ctx)
	return l.lease, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
