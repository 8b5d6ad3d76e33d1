package backlog

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A bucket is a page of an index: its depth, a count, and slots that are searched by linear probing. A slot
// has a hash and a number, and is free if that is zero.
type bucket [pageSize]byte

const (
	slotSize    = 8
	bucketSlots = pageSize/slotSize - 1
	fullBucket  = bucketSlots * 7 / 8 // beyond that, a search grows long
)

// depth is how many low bits all its hashes have in common.
func (b *bucket) depth() int { return int(b[0]) }

func (b *bucket) count() int { return int(binary.LittleEndian.Uint16(b[2:])) }

func (b *bucket) slot(i int) (hash, number uint32) {
	slot := b[(1+i)*slotSize:]
	return binary.LittleEndian.Uint32(slot), binary.LittleEndian.Uint32(slot[4:])
}

// home is where the search for a hash starts. It follows the high bits, which the directory uses last.
func home(hash uint32) int { return int(uint64(hash) * bucketSlots >> 32) }

func (b *bucket) add(hash, number uint32) {
	i := home(hash)
	for _, used := b.slot(i); used != 0; _, used = b.slot(i) {
		i = (i + 1) % bucketSlots
	}
	slot := b[(1+i)*slotSize:]
	binary.LittleEndian.PutUint32(slot, hash)
	binary.LittleEndian.PutUint32(slot[4:], number)
	binary.LittleEndian.PutUint16(b[2:], uint16(b.count()+1))
}

// An index finds numbers by hash, by extendible hashing: the low bits of a hash pick a bucket through a
// directory, and a bucket that is full splits in two. So any call touches one page, and growing never stalls.
// A number takes 9 to 18 bytes of its file.
type index struct {
	file      *file
	directory []uint32 // page numbers; its length is a power of two
}

func newIndex(disk *Disk) *index {
	x := &index{file: newFile(disk, sharedPages), directory: []uint32{0}}
	x.file.append(new(bucket)[:])
	return x
}

func (x *index) pageOf(hash uint32) *frame {
	return x.file.page(int64(x.directory[int(hash)&(len(x.directory)-1)]))
}

// numbers yields those that were added under a hash. The index must not be used meanwhile.
func (x *index) numbers(hash uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		b := (*bucket)(x.pageOf(hash).bytes)
		for i := home(hash); ; i = (i + 1) % bucketSlots {
			found, number := b.slot(i)
			if number == 0 || found == hash && !yield(number) {
				return
			}
		}
	}
}

// add takes a number above zero.
func (x *index) add(hash, number uint32) {
	page := x.pageOf(hash)
	for (*bucket)(page.bytes).count() == fullBucket {
		x.split(page, hash)
		page = x.pageOf(hash)
	}
	(*bucket)(page.bytes).add(hash, number)
	page.dirty = true
}

// split deals a full bucket between itself and a new one, by the next bit of each hash. picked is a hash of it.
func (x *index) split(page *frame, picked uint32) {
	full := (*bucket)(page.bytes)
	depth := full.depth()
	halves := [2]bucket{{0: byte(depth + 1)}, {0: byte(depth + 1)}}
	for i := range bucketSlots {
		if hash, number := full.slot(i); number != 0 {
			halves[hash>>depth&1].add(hash, number)
		}
	}
	x.file.write(page.number*pageSize, halves[0][:])
	added := uint32(x.file.append(halves[1][:]) / pageSize)

	bit := 1 << depth
	if bit == len(x.directory) {
		x.directory = slices.Concat(x.directory, x.directory)
	}
	for i := int(picked)&(bit-1) | bit; i < len(x.directory); i += 2 * bit {
		x.directory[i] = added
	}
}
