//go:build unix

package integration

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A relay is the network between a program and a server, which a test can break.
type relay struct {
	addr string

	mu     sync.Mutex
	mended *sync.Cond
	state  relayState
	conns  map[net.Conn]struct{}
}

type relayState int

const (
	relayUp     relayState = iota
	relayReset             // connections are closed, as by a server that is down
	relaySilent            // nothing gets through and nobody is told, as in a partition
)

func newRelay(t *testing.T, target string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{addr: listener.Addr().String(), conns: map[net.Conn]struct{}{}}
	r.mended = sync.NewCond(&r.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		r.set(relayReset)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.join(client, target)
		}
	}()
	return r
}

func (r *relay) set(state relayState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = state
	r.mended.Broadcast()
	if state == relayReset {
		for conn := range r.conns {
			_ = conn.Close()
		}
	}
}

func (r *relay) join(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	r.mu.Lock()
	refused := r.state == relayReset
	r.conns[client] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, client)
	}()
	if refused {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go r.carry(server, client)
	r.carry(client, server)
}

// carry copies one way. What a silence has kept back arrives when it ends, as it does over TCP.
func (r *relay) carry(to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		r.mu.Lock()
		for r.state == relaySilent {
			r.mended.Wait()
		}
		r.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
