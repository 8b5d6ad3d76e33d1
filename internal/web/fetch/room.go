package fetch

import (
	"time"

	"golang.org/x/sync/semaphore"
)

// roomPerBody is the most memory that one answer holds: the start of its body as served, and as decoded.
const roomPerBody = 2 * inMemory

// LimitMemory makes large bodies wait for one another, so that together they hold about that many
// bytes. A body under 256 KiB never waits. It must be called before any request.
func (c *Client) LimitMemory(bytes int64) {
	const fewest = 8 // so that a browser's page leaves room for what it asks for
	c.room = semaphore.NewWeighted(max(bytes/roomPerBody, fewest))
}

// newBody returns a body that asks for room before it grows large.
func (x *exchange) newBody() *Body {
	b := newBody()
	b.owner = x
	return b
}

// takeRoom waits until the response may hold a large body. The wait is not the server's, so it does
// not count toward timeout.total.
func (x *exchange) takeRoom() error {
	if x.client == nil || x.client.room == nil || x.resp.room != nil {
		return nil
	}
	began := time.Now()
	if err := x.client.room.Acquire(x.ctx, 1); err != nil {
		return err
	}
	x.resp.room, x.deadline = x.client.room, x.deadline.Add(time.Since(began))
	return nil
}
