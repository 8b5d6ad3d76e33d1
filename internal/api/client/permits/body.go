package permits

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/wire/permit"
)

// A body is a response's body, whose start has been read ahead. As with any of net/http's, Close
// may be called during a Read.
type body struct {
	rest     io.ReadCloser
	start    []byte       // read ahead, and not yet given to the caller
	pending  <-chan chunk // a read that had not returned when peek did, or nil
	err      error        // what ended rest, if anything has
	received atomic.Int64
	closed   atomic.Bool
	// ended is called when rest has ended or is closed, with an error only if it broke off.
	ended func(error)
}

// A chunk is the result of one read into the space after start.
type chunk struct {
	data []byte
	err  error
}

// peek reads the start of rest, until it has enough to judge, or rest ends, or limit has passed.
func peek(rest io.ReadCloser, limit time.Duration) *body {
	b := &body{rest: rest}
	timeout := time.After(limit)
	reads := make(chan chunk, 1)
	for b.err == nil && len(b.start) < permit.MaxStart {
		b.start = slices.Grow(b.start, 16<<10)
		space := b.start[len(b.start):min(cap(b.start), permit.MaxStart)]
		go func() {
			n, err := rest.Read(space)
			reads <- chunk{space[:n], err}
		}()
		select {
		case c := <-reads:
			b.start, b.err = b.start[:len(b.start)+len(c.data)], c.err
			b.received.Add(int64(len(c.data)))
		case <-timeout:
			b.start, b.pending = slices.Clip(b.start), reads
			return b
		}
	}
	return b
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	if len(b.start) == 0 && b.pending != nil {
		c := <-b.pending
		b.start, b.err, b.pending = c.data, c.err, nil
		b.received.Add(int64(len(c.data)))
	}
	if len(b.start) > 0 {
		n = copy(p, b.start)
		b.start = b.start[n:]
		return n, nil
	}
	if b.err == nil {
		n, b.err = b.rest.Read(p)
		b.received.Add(int64(n))
	}
	switch {
	case b.err == nil:
	case errors.Is(b.err, io.EOF), b.closed.Load():
		b.ended(nil)
	default:
		b.ended(b.err)
	}
	return n, b.err
}

func (b *body) Close() error {
	b.closed.Store(true)
	err := b.rest.Close()
	b.ended(nil)
	return err
}
