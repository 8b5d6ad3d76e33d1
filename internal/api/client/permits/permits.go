// Package permits sends a program's own requests on a fleet's permits, for heedhttp and the proxy.
// It stands apart from the rest of the client because users' programs link it, and should not link
// the scheduler with it.
package permits

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/wire/address"
	"github.com/heed/heed/internal/wire/permit"
)

// Codes of a Failure.
const (
	CodeNoScheduler = "no_scheduler" // no scheduler gave it
	CodeDisallowed  = "robots_disallowed"
)

const (
	dialTimeout = 5 * time.Second
	// callTimeout is longer than any wait for a turn.
	callTimeout = time.Minute
	maxAnswer   = 1 << 20
)

// A Client is the Issuer that calls a fleet's /v1/permits. It is safe for concurrent use.
//
// It sends each call once. As in package client, only a scheduler that has answered before is
// taken to be restarting when it does not answer.
type Client struct {
	base, token string
	transport   *http.Transport
	reached     atomic.Bool
}

// A Failure is a call that was refused, or not answered.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Passing says that the same call may soon succeed.
	Passing bool `json:"-"`
}

func (f *Failure) Error() string { return f.Message }

// New returns a client of the scheduler at a URL, or at HOST:PORT. Of several tokens it sends the first.
func New(server, tokens string) (*Client, error) {
	base, token, err := address.Parse(server, tokens)
	if err != nil {
		return nil, err
	}
	return &Client{base: base, token: token, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		MaxIdleConnsPerHost: 128, IdleConnTimeout: 30 * time.Second,
	}}, nil
}

// CloseIdleConnections closes the connections that are not in use.
func (c *Client) CloseIdleConnections() { c.transport.CloseIdleConnections() }

// Ask waits for a turn. Its error is a *permit.NoTurn or a *Failure.
func (c *Client) Ask(ctx context.Context, ask permit.Ask) (permit.Grant, error) {
	return call[permit.Grant](ctx, c, "", ask, http.StatusCreated)
}

// Report says what came of a permit. Its error is a *Failure.
func (c *Client) Report(ctx context.Context, id string, report permit.Report) (permit.Ruling, error) {
	return call[permit.Ruling](ctx, c, "/"+url.PathEscape(id), report, http.StatusOK)
}

func call[Out, In any](ctx context.Context, c *Client, path string, in In, success int) (out Out, err error) {
	body, _ := json.Marshal(in) // no message has a value that can fail
	status, answer, err := c.post(ctx, path, body)
	if err != nil {
		return out, &Failure{CodeNoScheduler, fmt.Sprintf("cannot reach the scheduler at %s: %v", c.base, err), c.reached.Load()}
	}
	var noTurn permit.NoTurn
	var refusal Failure
	switch {
	case status == success && json.Unmarshal(answer, &out) == nil:
	case status == http.StatusTooManyRequests && json.Unmarshal(answer, &noTurn) == nil && noTurn.Source != "":
		err = &noTurn
	case json.Unmarshal(answer, &refusal) == nil && refusal.Code != "" && refusal.Message != "":
		refusal.Passing, err = status >= 500, &refusal
	default:
		message := fmt.Sprintf("%s answered %d, which is not how a heed scheduler answers", c.base, status)
		return out, &Failure{CodeNoScheduler, message, status >= 500 && c.reached.Load()} // from a load balancer
	}
	c.reached.Store(true)
	return out, err
}

// traceparentKey is for the trace context of the request that a call is about, which the fleet links to.
type traceparentKey struct{}

func (c *Client) post(ctx context.Context, path string, body []byte) (status int, answer []byte, err error) {
	// The caller's context may carry an httptrace that is meant for its own request.
	own, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	req, err := http.NewRequestWithContext(own, http.MethodPost, c.base+"/v1/permits"+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if parent, _ := ctx.Value(traceparentKey{}).(string); parent != "" && httpguts.ValidHeaderFieldValue(parent) {
		req.Header.Set("Traceparent", parent)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return resp.StatusCode, answer, err
}
