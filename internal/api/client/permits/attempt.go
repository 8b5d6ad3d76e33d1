package permits

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

const (
	// peekTime is how long a body may trickle before it is judged by what has come.
	peekTime = 5 * time.Second
	// finishTime bounds a report whose ruling nobody waits for. Without it the permit expires.
	finishTime = 2 * time.Second
)

// An attempt is one use of a permit.
type attempt struct {
	issuer  Issuer
	id      string
	caller  context.Context
	cancel  context.CancelCauseFunc // ends the request
	sent    time.Time
	timeout time.Duration

	resp   *http.Response // nil if no head came
	body   *body          // nil if there is none to look at
	err    error          // from sending, or from reading the body's start
	report permit.Report

	finished sync.Once
}

// send makes one attempt, as far as the start of the body.
func (x *trip) send(grant permit.Grant) *attempt {
	a := &attempt{issuer: x.Issuer, id: grant.ID, caller: x.req.Context(), sent: time.Now(), report: permit.Report{Request: x.request}}
	ctx, cancel := context.WithCancelCause(a.caller)
	a.cancel = cancel
	a.timeout = milliseconds(grant.TimeoutMS)
	timer := time.AfterFunc(a.timeout, func() { cancel(context.DeadlineExceeded) })

	req := x.req.WithContext(ctx)
	req.Body, x.body = x.body, nil
	a.resp, a.err = x.Base.RoundTrip(req) //nolint:bodyclose // discard closes it, or else the caller
	a.report.LatencyMS = a.elapsed()
	if a.err == nil {
		a.look(min(peekTime, (a.timeout-time.Since(a.sent))/2))
	} else {
		a.resp = nil
	}
	if !timer.Stop() {
		a.err = context.DeadlineExceeded
	}
	a.report.Error, a.report.DurationMS = a.code(a.err), a.elapsed()
	return a
}

// explain gives a ruling's reason, with the attempt's own error in place of its bare code.
func (a *attempt) explain(r permit.Ruling) string {
	if a.err == nil {
		return r.Reason
	}
	return strings.Replace(r.Reason, a.report.ErrorReason(), classify.JudgeError(a.err).Reason, 1)
}

// look puts the answer's head and the start of its body in the report.
func (a *attempt) look(limit time.Duration) {
	r := &a.report
	r.Status, r.Header = a.resp.StatusCode, a.resp.Header.Clone()
	for _, name := range permit.SecretHeaders {
		r.Header.Del(name)
	}
	if r.Status == http.StatusSwitchingProtocols || a.resp.Body == nil {
		return
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		limit = 0
	}
	a.body = peek(a.resp.Body, limit)
	r.Body, r.Bytes, r.Partial = a.body.start, int64(len(a.body.start)), !errors.Is(a.body.err, io.EOF)
	r.Reading = a.body.err == nil
	if r.Partial {
		a.err = a.body.err
	}
}

func (a *attempt) elapsed() float64 { return time.Since(a.sent).Seconds() * 1000 }

// code names err for the fleet. A caller that gives up says nothing about the source.
func (a *attempt) code(err error) string {
	if err != nil && a.caller.Err() != nil {
		return classify.CodeCancelled
	}
	return classify.JudgeError(err).Code
}

// handOver returns the response for the caller. If the permit is open, the body's end reports it.
func (a *attempt) handOver(open bool) *http.Response {
	if a.body == nil {
		a.cancel(nil) // a connection that has switched protocols outlives this
		return a.resp
	}
	reading, endReading := context.WithCancel(a.caller)
	if open {
		go a.keepSlot(reading)
	} else {
		a.finished.Do(func() {})
	}
	stop := context.AfterFunc(a.caller, func() { a.finish(nil) })
	a.body.ended = func(err error) {
		stop()
		endReading()
		a.cancel(nil)
		a.finish(err)
	}
	a.resp.Body = a.body
	return a.resp
}

// keepSlot renews the permit, well before it would expire, until ctx ends or the body stalls.
func (a *attempt) keepSlot(ctx context.Context) {
	ticks := time.Tick(max(a.timeout/3, time.Millisecond))
	for r, moved := a.report, time.Now(); time.Since(moved) < a.timeout; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if bytes := a.body.received.Load(); bytes > r.Bytes {
			r.Bytes, r.DurationMS, moved = bytes, a.elapsed(), time.Now()
			_, _ = a.issuer.Report(ctx, a.id, r) // the next may get through in time
		}
	}
}

// finish makes the last report, once. err is what broke the body off, if anything did.
func (a *attempt) finish(err error) {
	a.finished.Do(func() {
		r := a.report
		r.Reading, r.DurationMS = false, a.elapsed()
		if a.body != nil {
			r.Bytes = a.body.received.Load()
		}
		if err != nil {
			r.Error = a.code(err)
		}
		ctx, cancel := context.WithTimeout(context.Background(), finishTime)
		defer cancel()
		_, _ = a.issuer.Report(ctx, a.id, r)
	})
}

func (a *attempt) discard() {
	a.cancel(nil)
	if a.resp != nil && a.resp.Body != nil {
		_ = a.resp.Body.Close()
	}
}
