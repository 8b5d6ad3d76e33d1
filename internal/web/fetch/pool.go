package fetch

import (
	"container/list"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"
)

const idleLifetime = time.Minute

// A path is what requests must have in common to share a connection.
type path struct {
	host   string
	proxy  string // with its user and password, by which gateways pick an exit
	secure bool
	http2  bool // HTTP/2 is offered
}

// A conn is a connection to an origin, or to the proxy that stands for it.
type conn struct {
	net.Conn // the top layer: TLS, if any
	socket   net.Conn
	raw      syscall.RawConn // nil if a Dialer gave no socket of the system's
	http2    *http.ClientConn
	path     path
	dialled  netip.Addr // not valid through a proxy

	// The pool's lock guards the rest.
	users     int
	listed    bool // it is in byPath, so it can be taken
	retired   bool // it is closed when its last user leaves
	idle      *list.Element
	idleSince time.Time
}

// abort never blocks, as closing the TLS layer could.
func (c *conn) abort() { _ = c.socket.Close() }

// A pool keeps connections for reuse. An HTTP/1.1 connection has one user at a
// time, and an HTTP/2 connection many. Past its limit, the longest idle is closed.
type pool struct {
	maxIdle int

	mu      sync.Mutex
	byPath  map[path][]*conn
	idle    list.List // of *conn, the longest idle first
	sweeper *time.Timer
	closed  bool
}

func newPool(maxIdle int) *pool {
	return &pool{maxIdle: maxIdle, byPath: map[path][]*conn{}}
}

// take returns a live connection to an address that guard allows, or nil.
func (p *pool) take(to path, guard Guard) *conn {
	for {
		c := p.claim(to, guard)
		if c == nil {
			return nil
		}
		if err := c.reserve(); err == nil {
			return c
		}
		p.release(c, false)
	}
}

// reserve readies c for one more request. It fails if c is closed, or has no HTTP/2
// stream to spare; c is then retired, so it ends with the requests that it has.
func (c *conn) reserve() error {
	if c.http2 != nil {
		return c.http2.Reserve()
	}
	if c.raw == nil {
		return nil
	}
	return checkIdle(c.raw)
}

func (p *pool) claim(to path, guard Guard) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range slices.Backward(p.byPath[to]) {
		if c.dialled.IsValid() && !guard.Allows(c.dialled) {
			continue
		}
		if c.http2 != nil && c.users > 0 && c.http2.Available() == 0 {
			continue
		}
		c.users++
		p.markBusy(c)
		if c.http2 == nil {
			p.unlist(c)
		}
		return c
	}
	return nil
}

// share offers a connection that is in use to other requests too.
func (p *pool) share(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.list(c)
}

// release ends one use of c.
func (p *pool) release(c *conn, reusable bool) {
	if unwanted := p.put(c, reusable); unwanted != nil {
		unwanted.abort()
	}
}

// put returns the connection that must now be closed, if any.
func (p *pool) put(c *conn, reusable bool) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.users--
	if !reusable || p.closed {
		c.retired = true
		p.unlist(c)
	}
	switch {
	case c.users > 0:
		return nil
	case c.retired:
		return c
	}
	p.list(c)
	c.idle, c.idleSince = p.idle.PushBack(c), time.Now()
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleLifetime, p.sweep)
	}
	if p.idle.Len() > p.maxIdle {
		return p.evict()
	}
	return nil
}

// sweep closes what has been idle too long. An empty pool keeps no timer.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.idle.Len() > 0 {
		if left := idleLifetime - time.Since(p.oldest().idleSince); left > 0 {
			p.sweeper.Reset(max(left, time.Second))
			return
		}
		p.evict().abort()
	}
	p.sweeper = nil
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for p.idle.Len() > 0 {
		p.evict().abort()
	}
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
}

func (p *pool) oldest() *conn {
	c, _ := p.idle.Front().Value.(*conn)
	return c
}

func (p *pool) evict() *conn {
	c := p.oldest()
	p.markBusy(c)
	p.unlist(c)
	return c
}

func (p *pool) markBusy(c *conn) {
	if c.idle != nil {
		p.idle.Remove(c.idle)
		c.idle = nil
	}
}

func (p *pool) list(c *conn) {
	if !c.listed {
		c.listed = true
		p.byPath[c.path] = append(p.byPath[c.path], c)
	}
}

func (p *pool) unlist(c *conn) {
	if !c.listed {
		return
	}
	c.listed = false
	if rest := slices.DeleteFunc(p.byPath[c.path], func(other *conn) bool { return other == c }); len(rest) > 0 {
		p.byPath[c.path] = rest
	} else {
		delete(p.byPath, c.path)
	}
}
