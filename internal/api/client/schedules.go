package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/wire/status"
)

func schedulePath(name string) string { return "/schedules/" + url.PathEscape(name) }

// AddSchedule creates a schedule, or replaces the spec and list of one that exists.
func (c *Client) AddSchedule(ctx context.Context, asked api.NewSchedule) (status.Schedule, error) {
	schedule, _, err := post[status.Schedule](ctx, c, "/schedules", asked)
	return schedule, err
}

// Schedules is Jobs for schedules.
func (c *Client) Schedules(ctx context.Context, after string, limit int) ([]status.Schedule, error) {
	return page[status.Schedule](ctx, c, "/schedules", after, limit)
}

// Schedule says how one stands.
func (c *Client) Schedule(ctx context.Context, name string) (status.Schedule, error) {
	return get[status.Schedule](ctx, c, schedulePath(name), nil)
}

// RunSchedule starts a schedule's next job now.
func (c *Client) RunSchedule(ctx context.Context, name string, acceptChanges bool) (status.Job, error) {
	query := url.Values{"accept_changes": {strconv.FormatBool(acceptChanges)}}
	job, _, err := call[status.Job](ctx, c, http.MethodPost, schedulePath(name)+"/run", query, nil)
	return job, err
}

// RemoveSchedule deletes a schedule, and leaves its jobs.
func (c *Client) RemoveSchedule(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, schedulePath(name), nil, nil)
}
