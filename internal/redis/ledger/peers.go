package ledger

import (
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// Peers is a gate that this fleet shares with others that have a Redis of their own, as the local runs on
// one state folder do. A request passes it before the fleet's own gate, and is known to it by a name.
type Peers interface {
	// Exchange takes the fleet's limits, and counts what the others have sent since the last call.
	Exchange(dispatch.Orders) (sentByOthers map[string]int)
	// Acquire takes a turn and a slot, or says why not. The URL may be empty.
	Acquire(name, source, url string) *ticket.Stop
	// Release frees the slot, if there is one, and counts the answer's bytes. Cancel is for a request that was not sent.
	Release(name string, bytes int64, took time.Duration)
	Cancel(name string)
	Pause(source string, wait time.Duration)
}

// ShareWith puts a gate before the ledger's own. It must be called before any term or lease begins.
func (l *Ledger) ShareWith(p Peers) { l.peers = p }

// noPeers is the gate of a fleet that shares its limits through Redis alone.
type noPeers struct{}

func (noPeers) Exchange(dispatch.Orders) map[string]int { return nil }
func (noPeers) Acquire(_, _, _ string) *ticket.Stop     { return nil }
func (noPeers) Release(string, int64, time.Duration)    {}
func (noPeers) Cancel(string)                           {}
func (noPeers) Pause(string, time.Duration)             {}
