package permits

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

const (
	// longestPoll is how long one call waits for a turn, and how long a wait goes unchecked, in case
	// an operator has ended it.
	longestPoll = 20 * time.Second
	// margin is how long before a deadline a wait for a turn is given up, so that the fleet's reason
	// arrives in time. It is never more than a quarter of the time left.
	margin      = 500 * time.Millisecond
	restartPoll = 250 * time.Millisecond
)

// A trip is one call of Send.
type trip struct {
	*Sender
	req     *http.Request
	request permit.Request
	body    io.ReadCloser // for the next attempt; nil once Base has it
	failure Error         // what to return if the trip ends here
	history History
}

func (x *trip) dropBody() {
	if x.body != nil {
		_ = x.body.Close()
	}
}

func (x *trip) awaitTurn() (permit.Grant, error) {
	ctx := context.WithValue(x.req.Context(), traceparentKey{}, x.req.Header.Get("Traceparent"))
	limit, cause := x.limit()
	limit = limit.Add(-min(margin, time.Until(limit)/4))
	for ctx.Err() == nil {
		poll := max(min(time.Until(limit), longestPoll), 0)
		grant, err := x.Issuer.Ask(ctx, permit.Ask{Request: x.request, WaitMS: new(poll.Milliseconds())})
		if err == nil {
			x.history.Source = grant.Source
			return grant, nil
		}
		if ctx.Err() != nil {
			break
		}
		if err := x.backOff(err, limit, cause); err != nil {
			return grant, err
		}
	}
	return permit.Grant{}, x.interrupted()
}

// report gets the ruling on an attempt, and leaves the attempt described in x.failure.
func (x *trip) report(a *attempt) (permit.Ruling, error) {
	ctx := x.req.Context()
	x.failure = Error{Attempts: x.failure.Attempts + 1, Body: a.report.Body, Cause: a.err}
	if a.resp != nil {
		x.failure.Status, x.failure.Header = a.resp.StatusCode, a.resp.Header
	}
	limit, cause := x.limit()
	for ctx.Err() == nil {
		ruling, err := x.Issuer.Report(ctx, a.id, a.report)
		if err == nil {
			x.history.Classes = append(x.history.Classes, ruling.Class)
			x.failure.Class, x.failure.Code, x.failure.Reason = ruling.Class, ruling.Code, a.explain(ruling)
			if ruling.Decision == permit.Retry || ruling.RetryAfterMS > 0 {
				x.failure.RetryAt = time.Now().Add(milliseconds(ruling.RetryAfterMS))
			}
			return ruling, nil
		}
		if ctx.Err() != nil {
			break
		}
		if err := x.backOff(err, limit, cause); err != nil {
			return ruling, err
		}
	}
	a.finish(nil)
	return permit.Ruling{}, x.interrupted()
}

// prepareRetry returns nil once the request may ask for another turn.
func (x *trip) prepareRetry(ruling permit.Ruling) error {
	if ruling.Decision != permit.Retry {
		return x.fail(nil)
	}
	if limit, cause := x.limit(); x.failure.RetryAt.After(limit) {
		x.failure.WaitTooLong = true
		return x.fail(cause)
	}
	x.body = x.req.Body
	if x.body != nil && x.body != http.NoBody {
		x.body = nil
		if x.req.GetBody == nil {
			x.failure.Reason += "; with no GetBody, the request cannot be sent again"
			return x.fail(nil)
		}
		body, err := x.req.GetBody()
		if err != nil {
			x.failure.Reason += "; the body cannot be sent again: " + err.Error()
			return x.fail(err)
		}
		x.body = body
	}
	x.request.Progress = ruling.Progress
	clock.Sleep(x.req.Context(), time.Until(x.failure.RetryAt))
	return nil
}

// backOff waits until a call to the fleet that failed with err may be made again. It ends the trip if that is
// never, or after limit.
func (x *trip) backOff(err error, limit time.Time, cause error) error {
	again, passing := x.note(err)
	if !passing {
		return x.fail(nil)
	}
	if time.Until(limit) < again {
		_, x.failure.WaitTooLong = errors.AsType[*permit.NoTurn](err)
		return x.fail(cause)
	}
	clock.Sleep(x.req.Context(), min(again, longestPoll))
	return nil
}

// note takes in why a call to the fleet failed, and says when to make it again, if at all.
func (x *trip) note(err error) (again time.Duration, passing bool) {
	f := &x.failure
	f.Reason, f.RetryAt = err.Error(), time.Time{}
	if failed, ok := errors.AsType[*Failure](err); ok {
		f.Code = failed.Code
		return restartPoll, failed.Passing
	}
	wait, _ := errors.AsType[*permit.NoTurn](err)
	f.Code, f.Reason, again = wait.Code, "no turn at "+wait.Source+": "+wait.Message, milliseconds(wait.RetryAfterMS)
	x.history.Source = wait.Source
	if f.Attempts == 0 {
		f.Class = wait.Class
	}
	if !wait.Until.IsZero() {
		f.RetryAt = time.Now().Add(again) // by this machine's clock
	}
	return again, true
}

// limit returns when a wait that starts now must end, and what the context will say by then.
func (x *trip) limit() (time.Time, error) {
	limit := time.Now().Add(x.Patience)
	if deadline, ok := x.req.Context().Deadline(); ok && deadline.Before(limit) {
		return deadline, context.DeadlineExceeded
	}
	return limit, nil
}

func (x *trip) fail(cause error) error {
	e := x.failure
	e.Cause = errors.Join(e.Cause, cause)
	return &e
}

func (x *trip) interrupted() error {
	ctx, f := x.req.Context(), &x.failure
	if f.Code == "" {
		f.Code, f.Reason = classify.JudgeError(ctx.Err()).Code, ctx.Err().Error()
	} else {
		f.Reason += "; " + ctx.Err().Error()
	}
	return x.fail(errors.Join(ctx.Err(), context.Cause(ctx)))
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
