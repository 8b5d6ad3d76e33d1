package backlog

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"

	"github.com/heed/heed/pkg/tasks"
)

const (
	idSize    = len(tasks.ID{})
	entrySize = idSize + 12

	entryPages = 256 // in memory
)

var errTooManyIDs = errors.New("a job can have at most four billion tasks and links")

// flags says what a job knows of an id.
type flags uint8

const (
	flagOpen flags = 1 << iota
	flagCompleted
	flagFailed
	flagExcluded
	flagAlias // another address of a page that was fetched
	flagCut   // a link that a limit left out

	flagsEnded = flagCompleted | flagFailed | flagExcluded
	flagsTask  = flagOpen | flagsEnded
)

// An entry is what a table holds for an id. The zero value is that of an id which it does not have.
type entry struct {
	flags    flags
	ref      ref // the latest record of it in the spool
	round    int
	attempts int // the number of its last
}

func (e entry) is(f flags) bool { return e.flags&f != 0 }

// A table maps ids to entries. The entries lie in the order of their arrival, which is about that of their use,
// so a small cache serves them. Only the index of their numbers is used at random, and that is small enough
// to stay in memory for the first few million ids.
type table struct {
	entries *file
	index   *index
	seed    maphash.Seed // so that nobody can list URLs that all fall into one bucket
	last    place        // what the last call found, so that a put after a get need not look again
}

// A place is where an id is in a table.
type place struct {
	id     tasks.ID
	hash   uint32
	number uint32 // of its entry; 0 if it has none
}

func newTable(disk *Disk) *table {
	t := &table{entries: newFile(disk, entryPages), index: newIndex(disk), seed: maphash.MakeSeed()}
	t.entries.append(make([]byte, entrySize)) // no entry has the number 0
	t.last.hash = t.hash(t.last.id)
	return t
}

func (t *table) hash(id tasks.ID) uint32 { return uint32(maphash.Bytes(t.seed, id[:])) }

func entryAt(number uint32) int64 { return int64(number) * int64(entrySize) }

func (t *table) get(id tasks.ID) entry {
	t.last = place{id: id, hash: t.hash(id)}
	var stored [entrySize]byte
	for _, number := range t.index.numbers(t.last.hash) {
		t.entries.read(entryAt(number), stored[:])
		if tasks.ID(stored[:idSize]) != id {
			continue
		}
		t.last.number = number
		wide, narrow := binary.LittleEndian.Uint64(stored[idSize:]), binary.LittleEndian.Uint32(stored[idSize+8:])
		return entry{ref: ref(wide >> 16), round: int(uint16(wide)), attempts: int(narrow >> 8), flags: flags(narrow)}
	}
	return entry{}
}

func (t *table) put(id tasks.ID, e entry) {
	if t.last.id != id {
		t.get(id)
	}
	var stored [entrySize]byte
	copy(stored[:], id[:])
	binary.LittleEndian.PutUint64(stored[idSize:], uint64(e.ref)<<16|uint64(uint16(e.round)))
	binary.LittleEndian.PutUint32(stored[idSize+8:], uint32(e.attempts)<<8|uint32(e.flags))
	switch {
	case t.last.number != 0:
		t.entries.write(entryAt(t.last.number), stored[:])
	case t.entries.size > entryAt(math.MaxUint32):
		t.entries.fail(errTooManyIDs)
	default:
		t.last.number = uint32(t.entries.append(stored[:]) / int64(entrySize))
		t.index.add(t.last.hash, t.last.number)
	}
}
