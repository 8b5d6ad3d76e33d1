// Package previous lets a job refresh an earlier delivery: it tells a worker what a task was
// answered with last time, so that the worker can ask whether that still holds.
//
// A client opens the Delivery and publishes its index in the job's part of the store, under a name
// that the job then carries to its tickets. A worker looks tasks up through a Library.
//
//	jobs/JOB/earlier/NAME/00000000…   one stream of bytes, cut into chunks
//	jobs/JOB/earlier/NAME/index.json  where its table is; written last
//
// The stream holds a record for each page, and then the table, which finds a record by its task's
// id. A record is a line of JSON. On a fleet the page's body follows that line; a local run reads
// bodies from the delivery itself. Neither side holds more than a few bytes for each task.
//
// All of it only saves requests. Whatever is missing or damaged is fetched in full.
package previous

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// MaxObject is the size of the largest object in an index.
const MaxObject = 8 << 20

const (
	format       = 1
	manifestName = "index.json"
	chunkSize    = MaxObject
	// partSlots is how much of the table is read, and cached, at a time.
	partSlots = 256
	slotSize  = len(tasks.ID{}) + 16
	// maxEntry bounds a record's line, which is mostly a response's headers.
	maxEntry = 2 << 20
)

// Key is the store's key for one object of a job's index.
func Key(job, index, object string) string {
	return journal.Prefix(job) + "earlier/" + index + "/" + object
}

func chunkName(n int64) string { return fmt.Sprintf("%08d", n) }

type manifest struct {
	Format int        `json:"format"`
	Table  int64      `json:"table"` // its offset in the stream
	Slots  int        `json:"slots"`
	Firsts []tasks.ID `json:"firsts"` // the first id of each part of the table
}

// A slot is a row of the table, which is in the order of ids.
type slot struct {
	id             tasks.ID
	offset, length int64 // of the task's record
}

func (s slot) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(append(b, s.id[:]...), uint64(s.offset))
	return binary.BigEndian.AppendUint64(b, uint64(s.length))
}

func decodeSlot(b []byte) slot {
	id, rest := tasks.ID(b), b[len(tasks.ID{}):]
	return slot{id, int64(binary.BigEndian.Uint64(rest)), int64(binary.BigEndian.Uint64(rest[8:]))}
}

// An entry is the line of a record.
type entry struct {
	URL    string      `json:"url"` // that answered
	Header http.Header `json:"header"`
	SHA256 string      `json:"sha256"`
	// Lastmod is what its sitemap said, if that is to be trusted, and FetchedAt when the site last gave it.
	Lastmod   string    `json:"lastmod,omitzero"`
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	Place     place     `json:"place,omitzero"` // zero if the body follows the line
}
