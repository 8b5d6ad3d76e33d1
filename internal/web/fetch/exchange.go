package fetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/pkg/classify"
)

const (
	// unlimited stands for a timeout that is not set.
	unlimited = 10 * 365 * 24 * time.Hour

	// staleWindow is how soon a connection that was already closed shows it: a
	// round trip. One that lasts longer was open, and the server had the request.
	staleWindow = time.Second
)

// An exchange is the state of one call of Do.
type exchange struct {
	ctx    context.Context
	client *Client
	req    Request
	resp   Response

	path     path
	target   string
	fields   []field
	deadline time.Time
	sent     bool // the server may have acted on the request
	stale    bool // the connection was found closed, with no byte of an answer
}

func (x *exchange) run(ctx context.Context) error {
	if err := x.prepare(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case x.client.slots <- struct{}{}:
		defer func() { <-x.client.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	x.deadline = time.Now().Add(cmp.Or(x.req.Timeout.Total, unlimited))

	err := x.send(ctx)
	if x.resp.Body.Size() > 0 {
		// What came of a cut body is decoded too, to be read as evidence.
		if decodeErr := x.decode(); err == nil {
			err = decodeErr
		}
	}
	if err != nil && x.resp.Body != nil {
		x.resp.Body.cut = true
		if x.resp.Status >= http.StatusMultipleChoices && ctx.Err() == nil {
			return nil
		}
	}
	return err
}

func (x *exchange) send(ctx context.Context) error {
	if !x.req.Once {
		if c := x.client.pool.take(x.path, x.req.Guard); c != nil {
			err := x.roundTrip(ctx, c, true)
			if err == nil || !x.mayReplay() || ctx.Err() != nil {
				return err
			}
		}
	}
	c, err := x.connect(ctx)
	if err != nil {
		return err
	}
	return x.roundTrip(ctx, c, false)
}

func (x *exchange) mayReplay() bool {
	reads := x.req.Method == http.MethodGet || x.req.Method == http.MethodHead
	return reads && x.stale && x.resp.Latency < staleWindow
}

// roundTrip sends the request on c, and gives c back to the pool.
func (x *exchange) roundTrip(ctx context.Context, c *conn, reused bool) error {
	x.resp.Address = c.dialled
	if c.http2 != nil {
		return x.overHTTP2(ctx, c, reused)
	}
	return x.overHTTP1(ctx, c)
}

// hasNoBody reports whether a final answer ends with its head, whatever length that states.
func (x *exchange) hasNoBody(status int) bool {
	return x.req.Method == http.MethodHead || status == http.StatusNoContent || status == http.StatusNotModified
}

// receive takes the origin's answer. Its length is -1 if not stated.
func (x *exchange) receive(status int, h http.Header, body io.Reader, length int64) error {
	r := &x.resp
	r.Status, r.Header = status, h
	if lines := h["Set-Cookie"]; len(lines) > 0 {
		r.Cookies = x.req.Cookies.With(r.URL, lines, time.Now())
		r.CookiesChanged = !slices.Equal(r.Cookies, x.req.Cookies)
	}
	if x.req.OnHead != nil {
		x.req.OnHead(status, h)
	}

	limit := x.maxBody()
	if len(codings(h)) > 0 {
		limit += limit/64 + 1024 // packing makes some data a little larger
	}
	r.Body = x.newBody()
	if err := x.placePart(); err != nil {
		return err
	}
	limit -= r.Offset
	if length > limit && !x.req.KeepStart {
		return tooLarge(x.req.MaxBody)
	}
	if x.req.OnProgress != nil && (length < 0 || r.Offset+length > inMemory) {
		body = newMeter(x, body, length)
	}
	err := r.Body.fill(body, max(limit, 0))
	r.WireBytes += r.Body.Size()
	switch {
	case errors.Is(err, errOverLimit):
		return tooLarge(x.req.MaxBody)
	case err == nil:
		return x.checkWhole()
	case isJudged(err), isTimeout(err):
		return err
	}
	return fail(classify.Corrupt, classify.CodeCutBody, "the body is cut short: "+err.Error())
}

func (x *exchange) maxBody() int64 {
	return min(cmp.Or(x.req.MaxBody, math.MaxInt64), math.MaxInt64/2)
}

// ioDeadline returns when the present silence becomes a timeout.
func (x *exchange) ioDeadline() time.Time {
	return clock.Sooner(time.Now().Add(cmp.Or(x.req.Timeout.Read, unlimited)), x.deadline)
}
