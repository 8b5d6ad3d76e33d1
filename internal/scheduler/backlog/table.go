package backlog

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/heed/heed/pkg/tasks"
)

const (
	pageSize  = 2048
	idSize    = len(tasks.ID{})
	slotSize  = idSize + 12
	pageSlots = (pageSize - 1) / slotSize // a page's last byte is its depth
	flagsAt   = idSize + 8                // within a slot; zero only in a free one
)

// flags says what a job knows of an id.
type flags uint8

const (
	flagUsed flags = 1 << iota
	flagOpen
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

// A table maps ids to entries, by extendible hashing: the low bits of an id's hash pick a page through a
// directory, and a page that is full splits in two. So any call touches one page, and growing never stalls.
// A task takes about 35 bytes of its file, and a sixth of a byte of memory.
type table struct {
	file      file
	seed      maphash.Seed
	directory []uint32 // page numbers; its length is a power of two
	buffer    [pageSize]byte

	// The slot that the last call found, so that a put after a get need not look again.
	lastID tasks.ID
	lastAt int64 // -1 if there is none
}

func newTable(disk *Disk) *table {
	t := &table{file: file{disk: disk, cached: true}, seed: maphash.MakeSeed(), directory: []uint32{0}, lastAt: -1}
	t.file.append(t.buffer[:])
	return t
}

func (t *table) get(id tasks.ID) entry {
	slot := t.find(id)
	if slot == nil {
		return entry{}
	}
	wide, narrow := binary.LittleEndian.Uint64(slot[idSize:]), binary.LittleEndian.Uint32(slot[flagsAt:])
	return entry{ref: ref(wide >> 16), round: int(uint16(wide)), attempts: int(narrow >> 8), flags: flags(narrow)}
}

func (t *table) put(id tasks.ID, e entry) {
	if t.lastAt < 0 || t.lastID != id {
		t.find(id)
	}
	for t.lastAt < 0 {
		t.split(t.hash(id[:]))
		t.find(id)
	}
	var slot [slotSize]byte
	copy(slot[:], id[:])
	binary.LittleEndian.PutUint64(slot[idSize:], uint64(e.ref)<<16|uint64(uint16(e.round)))
	binary.LittleEndian.PutUint32(slot[flagsAt:], uint32(e.attempts)<<8|uint32(e.flags|flagUsed))
	t.file.write(t.lastAt, slot[:])
}

func (t *table) hash(id []byte) uint64 { return maphash.Bytes(t.seed, id) }

func (t *table) page(hash uint64) (page []byte, at int64) {
	at = int64(t.directory[hash&uint64(len(t.directory)-1)]) * pageSize
	return t.file.read(at, t.buffer[:]), at
}

// find returns the slot that holds id or would, and nil if its page is full.
func (t *table) find(id tasks.ID) []byte {
	hash := t.hash(id[:])
	page, at := t.page(hash)
	t.lastID, t.lastAt = id, -1
	offset := probe(page, id, hash)
	if offset < 0 {
		return nil
	}
	t.lastAt = at + int64(offset)
	return page[offset : offset+slotSize]
}

// probe searches a page linearly, from a place that the hash's high bits pick.
func probe(page []byte, id tasks.ID, hash uint64) (offset int) {
	home := int(hash>>40) % pageSlots
	for i := range pageSlots {
		offset = (home + i) % pageSlots * slotSize
		if page[offset+flagsAt] == 0 || tasks.ID(page[offset:]) == id {
			return offset
		}
	}
	return -1
}

// split deals the page that a hash picks between itself and a new one, by the next bit of each hash.
func (t *table) split(hash uint64) {
	page, at := t.page(hash)
	depth := page[pageSize-1]
	bit := uint64(1) << depth
	if bit == uint64(len(t.directory)) {
		t.directory = slices.Concat(t.directory, t.directory)
	}
	var halves [2][pageSize]byte
	for slot := range slices.Chunk(page[:pageSlots*slotSize], slotSize) {
		h := t.hash(slot[:idSize])
		half := halves[h>>depth&1][:]
		copy(half[probe(half, tasks.ID(slot), h):], slot)
	}
	halves[0][pageSize-1], halves[1][pageSize-1] = depth+1, depth+1
	t.file.write(at, halves[0][:])
	added := uint32(t.file.append(halves[1][:]) / pageSize)
	for i := hash&(bit-1) | bit; i < uint64(len(t.directory)); i += 2 * bit {
		t.directory[i] = added
	}
}
