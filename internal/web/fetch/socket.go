package fetch

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"
)

const (
	// fallbackDelay is how long the preferred address family is tried alone.
	fallbackDelay = 300 * time.Millisecond
	// minDialTime is the least time that an address gets before the next is tried.
	minDialTime = 2 * time.Second
)

// A Dialer connects to an address that the guard has allowed.
type Dialer func(ctx context.Context, to netip.AddrPort) (net.Conn, error)

func dialTCP(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	// net's own DialTCP would bind a local port first, which then serves no other host for a minute.
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// openSocket connects to one of addrs, racing IPv4 against IPv6 as RFC 8305
// does. net.Dialer does that only for names, which it would resolve again, to
// addresses that the guard has not seen. ctx must have a deadline.
func (dial Dialer) openSocket(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	var preferred, other []netip.Addr
	for _, addr := range addrs {
		if addr.Is4() == addrs[0].Is4() {
			preferred = append(preferred, addr)
		} else {
			other = append(other, addr)
		}
	}
	if len(other) == 0 {
		return dial.tryInTurn(ctx, preferred, port)
	}

	type result struct {
		socket net.Conn
		err    error
	}
	ctx, won := context.WithCancel(ctx)
	defer won()
	preferredEnded := make(chan struct{})
	second := make(chan result, 1)
	go func() {
		select {
		case <-time.After(fallbackDelay):
		case <-preferredEnded:
		}
		socket, err := dial.tryInTurn(ctx, other, port)
		if err == nil {
			won()
		}
		second <- result{socket, err}
	}()
	socket, err := dial.tryInTurn(ctx, preferred, port)
	if err == nil {
		won()
	}
	close(preferredEnded)
	fallback := <-second

	switch {
	case err == nil && fallback.err == nil:
		_ = fallback.socket.Close()
	case err != nil && (fallback.err == nil || other[0].Is4()):
		return fallback.socket, fallback.err // of two errors, IPv4's says more
	}
	return socket, err
}

// tryInTurn shares the time among addrs, and returns the first error if all fail.
func (dial Dialer) tryInTurn(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	deadline, _ := ctx.Deadline()
	var first error
	for i, addr := range addrs {
		try, cancel := context.WithTimeout(ctx, max(minDialTime, time.Until(deadline)/time.Duration(len(addrs)-i)))
		socket, err := dial(try, netip.AddrPortFrom(addr, port))
		cancel()
		if err == nil {
			return socket, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}
