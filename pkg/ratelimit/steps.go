package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	stepsAtOnce = 512
	resendAfter = 200 * time.Millisecond
	// staleAfter is how long the gate's leave is good for. Later, a pause may have begun.
	staleAfter = time.Second

	visitMark = "+" // starts the name of every visit, and of no token

	offersLimits = "o" // among a visit's flags: it brings limits, which hold unless a fleet has set its own

	unleased Cause = "unleased"
	late     Cause = "late"
)

func (r Request) flags() (flags string) {
	if r.Retry {
		flags += "r"
	}
	if r.Probe {
		flags += "p"
	}
	return flags
}

// TryVisit asks the gate once, under the limits that the source has: r.Limits are not offered. With
// no error the request must be sent now, and end with a Release of the name.
func (l *Lease) TryVisit(ctx context.Context, r Request) (name string, err error) {
	return l.visit(ctx, r.Source, r.flags(), "")
}

func (l *Lease) visit(ctx context.Context, source, flags, limits string) (string, error) {
	name, asked := visitMark+strconv.FormatInt(l.visits.Add(1), 36), time.Now()
	l.hold(name, true)
	if err := l.call(ctx, &step{args: [5]any{"visit", name, source, flags, limits}}); err != nil {
		l.hold(name, false) // if it got in unheard, the next renewal ends it
		return "", err
	}
	if !l.Valid() || time.Since(asked) > staleAfter {
		l.Release(name, "", 0, 0)
		return "", &Stop{Cause: NoSlot}
	}
	l.use(name, true)
	return name, nil
}

// TryTicket is TryVisit for a request that a fleet's scheduler has released under a token, which is
// then its name. It passes at most once, and not after it has expired or been revoked. Whatever
// TryTicket returns, the ticket must end with EndTicket.
func (l *Lease) TryTicket(token string, expires time.Time, r Request) error {
	asked := time.Now()
	l.hold(token, true)
	if err := l.call(l.ctx, &step{args: [5]any{"ticket", token, r.Source, r.flags(), expires.UnixMilli()}}); err != nil {
		return err
	}
	l.use(token, true)
	switch {
	case !l.Valid():
		return errLeaseLost
	case time.Since(asked) > staleAfter:
		return &Stop{Cause: late}
	}
	return nil
}

// Pause is [Limiter.Pause], but returns at once. The pause is ahead of every later step of this lease.
func (l *Lease) Pause(source string, wait time.Duration) { l.send(l.ctx, pauseStep(source, wait)) }

func pauseStep(source string, wait time.Duration) *step {
	return &step{args: [5]any{"pause", source, millis(wait), "", ""}, resend: true}
}

// Release frees the slot of a visit or a ticket, and counts its bytes. It returns at once; should it
// fail, the next renewal or the ticket's end frees the slot. sign is for the circuit's brake: "well",
// "failures", "refusals" or "".
func (l *Lease) Release(name, sign string, bytes int64, took time.Duration) {
	if strings.HasPrefix(name, visitMark) {
		l.use(name, false)
		defer l.hold(name, false)
	}
	l.send(l.ctx, &step{args: [5]any{"release", name, sign, bytes, took.Milliseconds()}})
}

// EndTicket hands a ticket's report to the scheduler. One that was not sent need not have passed the
// gate. It tries until Redis has answered or the lease is lost.
func (l *Lease) EndTicket(token string, report []byte, sent bool) error {
	l.use(token, false)
	defer l.hold(token, false)
	unsent := "unsent"
	if sent {
		unsent = ""
	}
	for l.ctx.Err() == nil {
		if err := l.call(l.ctx, &step{args: [5]any{"report", token, report, unsent, ""}}); err == nil {
			return nil
		}
		sleep(l.ctx, resendAfter)
	}
	return context.Cause(l.ctx)
}

// A step is one call of a function in steps.lua.
type step struct {
	args   [5]any
	resend bool       // is sent again until Redis has it
	done   chan error // takes the first outcome; nil if nobody waits
}

func (l *Lease) send(ctx context.Context, s *step) {
	select {
	case l.steps <- s:
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
}

// call sends a step and waits for its outcome.
func (l *Lease) call(ctx context.Context, s *step) error {
	s.done = make(chan error, 1)
	l.send(ctx, s)
	select {
	case err := <-s.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

// batch sends steps in order, as many in each call as gathered during the one before. A busy
// worker thus pays for a round trip once for hundreds of steps, and an idle one waits for nothing.
func (l *Lease) batch() {
	var steps []*step
	for l.ctx.Err() == nil {
		if len(steps) == 0 {
			select {
			case s := <-l.steps:
				steps = append(steps, s)
			case <-l.ctx.Done():
				return
			}
		}
		runtime.Gosched() // requests that are ready to run may have steps too
		for len(l.steps) > 0 && len(steps) < stepsAtOnce {
			steps = append(steps, <-l.steps)
		}
		steps = l.run(steps)
		if len(steps) > 0 {
			sleep(l.ctx, resendAfter)
		}
	}
}

// run makes one call, and returns the steps that must be sent again.
func (l *Lease) run(steps []*step) (again []*step) {
	args := append(make([]any, 0, 2+5*len(steps)), l.holder, l.secret)
	for _, s := range steps {
		args = append(args, s.args[:]...)
	}
	reply, failure := l.limiter.Run(l.ctx, stepsScript, args...)
	stops := make([]error, len(steps))
	for stop := range slices.Chunk(reply, 3) {
		stops[stop[0].(int64)] = stopFor(Cause(stop[1].(string)), stop[2].(int64))
	}
	for i, s := range steps {
		err := cmp.Or(failure, stops[i])
		if failure != nil && s.resend {
			again = append(again, s)
		}
		if errors.Is(err, errLeaseLost) {
			l.end(err)
		}
		select {
		case s.done <- err:
		default:
		}
	}
	return again
}

func stopFor(cause Cause, due int64) error {
	switch {
	case cause == unleased:
		return errLeaseLost
	case due == 0:
		return &Stop{Cause: cause}
	}
	return &Stop{Cause: cause, Until: time.UnixMilli(due).UTC()}
}
