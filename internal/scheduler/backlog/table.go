package backlog

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/heed/heed/pkg/tasks"
)

// A page has its depth, a tag for each slot, and the slots, which fill in order. A tag is a byte of its id's hash, and
// zero only for a free slot, so a search reads the tags and seldom more than one slot.
const (
	pageSize  = 2048
	idSize    = len(tasks.ID{})
	slotSize  = idSize + 12
	pageSlots = (pageSize - 1) / (1 + slotSize)
	tagsAt    = 1
	slotsAt   = tagsAt + pageSlots
)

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

// A table maps ids to entries, by extendible hashing: the low bits of an id's hash pick a page through a
// directory, and a page that is full splits in two. So any call touches one page, and growing never stalls.
// A task takes about 35 bytes of its file, and a sixth of a byte of memory.
type table struct {
	file      file
	seed      maphash.Seed
	directory []uint32 // page numbers; its length is a power of two
	buffer    [pageSize]byte
	last      place // what the last call found, so that a put after a get need not look again
}

// A place is where an id is in a table, or would be.
type place struct {
	id    tasks.ID
	page  []byte // good until the table's next read
	at    int64  // the page's offset in the file
	slot  int    // -1 if the id is absent and the page is full
	found bool
}

func newTable(disk *Disk) *table {
	t := &table{file: file{disk: disk, cached: true}, seed: maphash.MakeSeed(), directory: []uint32{0}}
	t.file.append(t.buffer[:])
	return t
}

func (t *table) get(id tasks.ID) entry {
	p := t.find(id)
	if !p.found {
		return entry{}
	}
	value := slotOf(p.page, p.slot)[idSize:]
	wide, narrow := binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint32(value[8:])
	return entry{ref: ref(wide >> 16), round: int(uint16(wide)), attempts: int(narrow >> 8), flags: flags(narrow)}
}

func (t *table) put(id tasks.ID, e entry) {
	p := &t.last
	if p.page == nil || p.id != id {
		t.find(id)
	}
	for p.slot < 0 {
		t.split(p, t.hash(id[:]))
		t.find(id)
	}
	slot := slotOf(p.page, p.slot)
	copy(slot, id[:])
	binary.LittleEndian.PutUint64(slot[idSize:], uint64(e.ref)<<16|uint64(uint16(e.round)))
	binary.LittleEndian.PutUint32(slot[idSize+8:], uint32(e.attempts)<<8|uint32(e.flags))
	p.page[tagsAt+p.slot] = tagOf(t.hash(id[:]))
	t.file.write(p.at, p.page[:slotsAt+(p.slot+1)*slotSize]) // the tag and the slot in one call
}

func (t *table) hash(id []byte) uint64 { return maphash.Bytes(t.seed, id) }

func tagOf(hash uint64) byte { return max(byte(hash>>56), 1) }

func slotOf(page []byte, i int) []byte { return page[slotsAt+i*slotSize:][:slotSize] }

func (t *table) find(id tasks.ID) *place {
	hash, p := t.hash(id[:]), &t.last
	at := int64(t.directory[hash&uint64(len(t.directory)-1)]) * pageSize
	*p = place{id: id, page: t.file.read(at, t.buffer[:]), at: at}
	tags := p.page[tagsAt:slotsAt]
	for from := 0; ; from = p.slot + 1 {
		skipped := bytes.IndexByte(tags[from:], tagOf(hash))
		if skipped < 0 {
			p.slot = bytes.IndexByte(tags, 0)
			return p
		}
		p.slot = from + skipped
		if tasks.ID(slotOf(p.page, p.slot)) == id {
			p.found = true
			return p
		}
	}
}

// split deals a full page between itself and a new one, by the next bit of each hash. hash is one that picks it.
func (t *table) split(p *place, hash uint64) {
	depth := p.page[0]
	bit := uint64(1) << depth
	if bit == uint64(len(t.directory)) {
		t.directory = slices.Concat(t.directory, t.directory)
	}
	var halves [2][pageSize]byte
	var used [2]int
	for i := range pageSlots {
		slot := slotOf(p.page, i)
		side := t.hash(slot[:idSize]) >> depth & 1
		halves[side][tagsAt+used[side]] = p.page[tagsAt+i]
		copy(slotOf(halves[side][:], used[side]), slot)
		used[side]++
	}
	halves[0][0], halves[1][0] = depth+1, depth+1
	t.file.write(p.at, halves[0][:])
	added := uint32(t.file.append(halves[1][:]) / pageSize)
	for i := hash&(bit-1) | bit; i < uint64(len(t.directory)); i += 2 * bit {
		t.directory[i] = added
	}
}
