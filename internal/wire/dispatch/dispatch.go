// Package dispatch has what the scheduler and the ledger give each other in each exchange: [Orders] one
// way, and [News] the other. They are plain values, so the planner can use them without Redis.
package dispatch

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
)

// Orders is what the scheduler wants of the ledger. They are carried out in the order of the fields.
type Orders struct {
	Keep    []string // unless empty, the keys of all the documents that are still needed
	Jobs    []string // unless nil, the names of all the running jobs
	Drop    []string // gates that are no longer needed
	Tune    []Tuning
	Release []ticket.Token
	Revoke  []ticket.Token
}

// News is what has happened since the last exchange.
type News struct {
	Reports  []ticket.Report
	Revoked  []ticket.Token // of Orders.Revoke, those that had not passed the gate and now never will
	Members  []Member       // nil if unchanged
	Circuits []Circuit      // of Orders.Tune, those whose circuits stand as another program has left them
	// SentByOthers counts, by source, the requests of local runs that share this one's limits.
	SentByOthers map[string]int
}

// A Circuit is the position of a source's circuit in Redis.
type Circuit struct {
	Source   string           `json:"source"`
	Position breaker.Snapshot `json:"position"`
}

// A Member is a worker as the scheduler sees it.
type Member struct {
	Holder   string `json:"holder"` // its lease's name, which also names its Asynq queue
	Name     string `json:"name"`
	Slots    int    `json:"slots"`
	Tabs     int    `json:"tabs,omitzero"` // 0 without a browser
	Draining bool   `json:"draining,omitzero"`
	// Trouble is set while the store takes none of its bodies. It holds them, and sends nothing.
	Trouble Trouble `json:"trouble,omitzero"`
	// Downloads are the large bodies that it was receiving at its last renewal.
	Downloads []Download `json:"downloads,omitempty"`
}

// A Download is how far one body has come, in bytes.
type Download struct {
	Job      string `json:"job"`
	Received int64  `json:"received"`
	Total    int64  `json:"total"` // -1 if the server does not say
}

// A Trouble is why a worker cannot work. The zero value is none.
type Trouble struct {
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// DocumentKey names a config or a job's rules by their content.
func DocumentKey(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
