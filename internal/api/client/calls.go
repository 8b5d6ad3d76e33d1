package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

func jobPath(job string) string       { return "/jobs/" + url.PathEscape(job) }
func sourcePath(source string) string { return "/sources/" + url.PathEscape(source) }

// Open creates a job or attaches to it. It cannot finish until Seal.
func (c *Client) Open(ctx context.Context, spec scheduler.Spec) (job status.Job, created bool, err error) {
	asked := api.Spec{Name: spec.Name, Rules: spec.Rules, Since: spec.Since, Deadline: spec.Deadline, Priority: spec.Priority}
	job, code, err := post[status.Job](ctx, c, "/jobs", asked)
	return job, code == http.StatusCreated, err
}

// Feed adds a batch of rows to a job.
func (c *Client) Feed(ctx context.Context, job string, b input.Batch) error {
	// Each part is encoded while the scheduler reads the one before.
	body, rows := io.Pipe()
	var encoding sync.WaitGroup
	defer encoding.Wait()
	defer func() { _ = body.Close() }()
	encoding.Go(func() {
		var lines []byte
		for _, part := range b.Parts {
			for i := range part {
				lines = part[i].AppendLine(lines)
			}
			_, _ = rows.Write(lines) // it fails only once the request has
			lines = lines[:0]
		}
		_ = rows.Close()
	})
	query := url.Values{"list": {b.List}, "shard": {b.Shard.String()}}
	return c.do(ctx, http.MethodPost, jobPath(job)+"/rows", query, body)
}

// Seal says that a job has all its input.
func (c *Client) Seal(ctx context.Context, job string) error {
	return c.do(ctx, http.MethodPost, jobPath(job)+"/seal", nil, nil)
}

// Flush returns once all that has happened to a job is in the store.
func (c *Client) Flush(ctx context.Context, job string) error {
	return c.do(ctx, http.MethodPost, jobPath(job)+"/flush", nil, nil)
}

// Verify has the scheduler read a job's record through, and mark the job if that is damaged.
func (c *Client) Verify(ctx context.Context, job string) error {
	return c.do(ctx, http.MethodPost, jobPath(job)+"/verify", nil, nil)
}

// Cancel ends a job, and excludes the tasks that it has left.
func (c *Client) Cancel(ctx context.Context, job string) error {
	return c.do(ctx, http.MethodPost, jobPath(job)+"/cancel", nil, nil)
}

// Delete removes a job that has ended, with its record and its bodies.
func (c *Client) Delete(ctx context.Context, job string) error {
	return c.do(ctx, http.MethodDelete, jobPath(job), nil, nil)
}

// Retry gives a job's failed tasks another round, and counts them.
func (c *Client) Retry(ctx context.Context, job string, f scheduler.Filter) (int, error) {
	query := url.Values{"source": {f.Source}, "class": {string(f.Class)}}
	retried, _, err := call[api.Retried](ctx, c, http.MethodPost, jobPath(job)+"/retry", query, nil)
	return retried.Retried, err
}

// Job returns a job's progress.
func (c *Client) Job(ctx context.Context, job string) (status.Job, error) {
	return get[status.Job](ctx, c, jobPath(job), nil)
}

// Jobs returns up to limit jobs whose names come after a name, in order.
func (c *Client) Jobs(ctx context.Context, after string, limit int) ([]status.Job, error) {
	return page[status.Job](ctx, c, "/jobs", after, limit)
}

// Waits returns what each waiting source of a job waits for.
func (c *Client) Waits(ctx context.Context, job string) ([]status.Wait, error) {
	waits, err := get[api.Page[status.Wait]](ctx, c, jobPath(job)+"/waits", nil)
	return waits.Items, err
}

// Sources is Jobs for sources.
func (c *Client) Sources(ctx context.Context, after string, limit int) ([]status.Source, error) {
	return page[status.Source](ctx, c, "/sources", after, limit)
}

// Groups lists the groups of sources.
func (c *Client) Groups(ctx context.Context) ([]status.Group, error) {
	groups, err := get[api.Page[status.Group]](ctx, c, "/groups", nil)
	return groups.Items, err
}

// Source returns the state of one source's controls.
func (c *Client) Source(ctx context.Context, source string) (status.Source, error) {
	return get[status.Source](ctx, c, sourcePath(source), nil)
}

var commandPaths = map[scheduler.Command]string{scheduler.Pause: "/pause", scheduler.Resume: "/resume", scheduler.Forget: "/forget"}

// Command pauses, resumes or forgets a source.
func (c *Client) Command(ctx context.Context, source string, command scheduler.Command) error {
	return c.do(ctx, http.MethodPost, sourcePath(source)+commandPaths[command], nil, nil)
}

// Fleet returns the workers.
func (c *Client) Fleet(ctx context.Context) (status.Fleet, error) {
	return get[status.Fleet](ctx, c, "/fleet", nil)
}

func page[T any](ctx context.Context, c *Client, path, after string, limit int) ([]T, error) {
	p, err := get[api.Page[T]](ctx, c, path, url.Values{"after": {after}, "limit": {strconv.Itoa(limit)}})
	return p.Items, err
}
