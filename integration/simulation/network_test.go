package simulation

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// latency is the time that any call to Redis or the store takes. It is long, so that faults often fall
// inside calls. It also keeps a loop that tries again at once from holding the clock still.
const latency = 20 * time.Millisecond

// A fate is what becomes of some bytes on their way.
type fate int

const (
	delivered fate = iota
	swallowed      // with all that follows them, in silence
	reset          // with their connection
)

// links are some open connections, which can be reset together. The zero value has none.
type links struct {
	mu   sync.Mutex
	open map[net.Conn]struct{}
}

func (l *links) add(c net.Conn) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[net.Conn]struct{}{}
	}
	l.open[c] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, c)
	}
}

func (l *links) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.open {
		_ = c.Close()
	}
}

// connect returns the client's end of a link to a server. Each write waits for request or reply to
// decide its fate. The link is one of each of owners until it ends.
func connect(server net.Conn, request, reply func() fate, owners ...*links) net.Conn {
	client, near := net.Pipe()
	var removes []func()
	for _, owner := range owners {
		removes = append(removes, owner.add(near), owner.add(server))
	}
	go carry(server, near, reply)
	go func() {
		carry(near, server, request)
		for _, remove := range removes {
			remove()
		}
	}()
	return client
}

// carry moves bytes one way until either end closes. Like a socket it has a buffer, so a writer does not wait
// for the reader, and what was written before a close still arrives.
func carry(from, to net.Conn, decide func() fate) {
	buffer := make(chan []byte, 64)
	go func() {
		defer close(buffer)
		for chunk := make([]byte, 8<<10); ; {
			n, err := from.Read(chunk)
			if err != nil {
				return
			}
			buffer <- bytes.Clone(chunk[:n])
		}
	}()
	outcome := delivered
	for chunk := range buffer {
		if outcome == delivered {
			outcome = decide()
		}
		switch outcome {
		case delivered:
			_, _ = to.Write(chunk) // the other direction sees a close
		case reset:
			_, _ = from.Close(), to.Close()
		case swallowed:
		}
	}
	_ = to.Close()
}
