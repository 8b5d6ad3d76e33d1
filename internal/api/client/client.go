// Package client calls a scheduler's API. Its methods are the scheduler's own and fail with the
// same errors, and it reads a job's record as a store does.
//
// It sends each request once. A scheduler that has answered before and now does not is taken to
// be restarting, and that error matches scheduler.ErrNotLeading. One that has never answered is
// more likely a wrong address, and its error does not.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/record/store/stall"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/address"
)

const (
	dialTimeout = 5 * time.Second
	// stallTimeout is how long a connection may carry nothing either way.
	stallTimeout = 2 * time.Minute
)

// A Client calls one fleet. It is safe for concurrent use.
type Client struct {
	base, token string
	transport   *http.Transport
	reached     atomic.Bool
}

// New returns a client of the scheduler at a URL, or at HOST:PORT. Of several tokens it sends the first.
func New(server, tokens string) (*Client, error) {
	base, token, err := address.Parse(server, tokens)
	if err != nil {
		return nil, fmt.Errorf("%w, with its token in HEED_TOKEN", err)
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, MaxIdleConnsPerHost: 16,
	}
	stall.Limit(transport, stallTimeout)
	return &Client{base: base, token: token, transport: transport}, nil
}

// Server is the URL of the scheduler.
func (c *Client) Server() string { return c.base }

// Close closes the connections that are idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// send returns a response that is a success. Its body must be closed.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+"/v1"+path, body)
	if err != nil {
		return nil, err
	}
	if sized, is := body.(sizedBody); is {
		req.ContentLength = sized.size
		if sized.size == 0 { // with a body, net/http takes 0 for unknown
			req.Body = http.NoBody
		}
	}
	req.URL.RawQuery = query.Encode()
	req.Header.Set("User-Agent", "heed/"+version.String())
	if parent := os.Getenv("TRACEPARENT"); parent != "" && httpguts.ValidHeaderFieldValue(parent) {
		req.Header.Set("Traceparent", parent)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, c.unreachable(err)
	}
	resp.Body = answer{resp.Body, c}
	if resp.StatusCode/100 == 2 {
		c.reached.Store(true)
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, c.refusal(resp)
}

func (c *Client) refusal(resp *http.Response) error {
	var p api.Problem
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&p) == nil && p.Code != "" && p.Message != "" {
		c.reached.Store(true)
		if errors.Is(&p, api.ErrUnauthorized) {
			p.Message = fmt.Sprintf("the scheduler at %s wants one of its tokens in HEED_TOKEN", c.base)
		}
		return &p
	}
	switch resp.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout: // from a load balancer
		return c.unreachable(errors.New(resp.Status))
	}
	return fmt.Errorf("%s answered %s, which is not how a heed scheduler answers", c.base, resp.Status)
}

// call returns the JSON that a request is answered with.
func call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body io.Reader) (value T, code int, err error) {
	resp, err := c.send(ctx, method, path, query, body)
	if err != nil {
		return value, 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	if err := json.NewDecoder(resp.Body).Decode(&value); err != nil {
		return value, 0, fmt.Errorf("read the answer from %s: %w", c.base, err)
	}
	return value, resp.StatusCode, nil
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	value, _, err := call[T](ctx, c, http.MethodGet, path, query, nil)
	return value, err
}

// post is call with asked as the request's body, in JSON.
func post[T, Asked any](ctx context.Context, c *Client, path string, asked Asked) (value T, code int, err error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return value, 0, err
	}
	return call[T](ctx, c, http.MethodPost, path, nil, bytes.NewReader(body))
}

// do makes a request whose answer says nothing more.
func (c *Client) do(ctx context.Context, method, path string, query url.Values, body io.Reader) error {
	resp, err := c.send(ctx, method, path, query, body)
	if err == nil {
		_ = resp.Body.Close()
	}
	return err
}

func (c *Client) unreachable(cause error) error {
	err := fmt.Errorf("cannot reach the scheduler at %s: %w", c.base, cause)
	if c.reached.Load() {
		return restartingError{err}
	}
	return err
}

// A restartingError also matches scheduler.ErrNotLeading, with no change to its text.
type restartingError struct{ error }

func (e restartingError) Unwrap() []error { return []error{e.error, scheduler.ErrNotLeading} }

// An answer is a response's body. Breaking off is the same as not answering.
type answer struct {
	body   io.ReadCloser
	client *Client
}

func (a answer) Read(p []byte) (int, error) {
	n, err := a.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.client.unreachable(err)
	}
	return n, err
}

// Close looks for the end first, without which the connection is not used again.
func (a answer) Close() error {
	_, _ = io.CopyN(io.Discard, a.body, 512)
	return a.body.Close()
}
