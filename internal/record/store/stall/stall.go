// Package stall bounds the silences of an HTTP transfer, and not its length.
package stall

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Limit makes each connection of t fail once it has carried nothing either way for limit. The time
// that a caller takes between reads does not count. t must have a DialContext.
func Limit(t *http.Transport, limit time.Duration) {
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return movingConn{conn, limit}, nil
	}
	// net/http sends a request again when a pooled connection fails, so none may outlast a stall.
	t.IdleConnTimeout = limit / 4
}

// A movingConn fails once it has stalled.
type movingConn struct {
	net.Conn
	limit time.Duration
}

func (c movingConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Read(p)
}

func (c movingConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Write(p)
}
