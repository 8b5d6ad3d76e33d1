// Package idset holds millions of task ids in little more memory than the ids themselves.
package idset

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/heed/heed/pkg/tasks"
)

// A Set is split into shards that grow one at a time, so that growing never stalls the caller
// for long and never holds a second copy of the whole set.
const shards = 64

// Set is a set of task ids. A large one takes about 16 bytes an id, none of which the garbage
// collector has to scan. The zero value is an empty set. It is not safe for concurrent use.
type Set struct {
	shards  *[shards]shard
	len     int
	hasZero bool // the zero id marks a free slot, so it cannot be kept in one
}

// Len returns the number of ids in the set.
func (s *Set) Len() int { return s.len }

// Has reports whether id is in the set.
func (s *Set) Has(id tasks.ID) bool {
	if id == free {
		return s.hasZero
	}
	if s.shards == nil {
		return false
	}
	_, found := s.shardOf(id).find(id)
	return found
}

// Add puts id in the set and reports whether it was absent.
func (s *Set) Add(id tasks.ID) (added bool) {
	if id == free {
		added, s.hasZero = !s.hasZero, true
	} else {
		if s.shards == nil {
			s.shards = new([shards]shard)
		}
		added = s.shardOf(id).add(id)
	}
	if added {
		s.len++
	}
	return added
}

// Remove takes id out of the set and reports whether it was there. Removing the last id
// releases the set's memory.
func (s *Set) Remove(id tasks.ID) (removed bool) {
	if id == free {
		removed, s.hasZero = s.hasZero, false
	} else if s.shards != nil {
		removed = s.shardOf(id).remove(id)
	}
	if removed {
		s.len--
		if s.len == 0 {
			s.shards = nil
		}
	}
	return removed
}

func (s *Set) shardOf(id tasks.ID) *shard { return &s.shards[hash(id)%shards] }

// hash spreads ids evenly even if they are not random, such as ids counted up from one.
func hash(id tasks.ID) uint64 {
	const golden = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(binary.LittleEndian.Uint64(id[:8]), golden)
	hi, lo = bits.Mul64(hi^lo^uint64(binary.LittleEndian.Uint32(id[8:])), golden)
	return hi ^ lo
}

var free tasks.ID

// A shard is a hash table with linear probing. It always has a free slot, and no free slot
// lies between an id and its home.
type shard struct {
	slots []tasks.ID
	used  int
}

func (t *shard) home(id tasks.ID) int {
	i, _ := bits.Mul64(hash(id), uint64(len(t.slots)))
	return int(i)
}

func (t *shard) next(i int) int {
	if i+1 == len(t.slots) {
		return 0
	}
	return i + 1
}

// find returns the slot that holds id, or else the one that would.
func (t *shard) find(id tasks.ID) (slot int, found bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	for i := t.home(id); ; i = t.next(i) {
		switch t.slots[i] {
		case id:
			return i, true
		case free:
			return i, false
		}
	}
}

func (t *shard) add(id tasks.ID) bool {
	if (t.used+1)*100 > len(t.slots)*85 {
		t.grow()
	}
	i, found := t.find(id)
	if !found {
		t.slots[i] = id
		t.used++
	}
	return !found
}

// grow takes a random step, so that the shards fall out of step, and one can use what another has left.
func (t *shard) grow() {
	old := t.slots
	step := 2 + len(old)/8
	t.slots = make([]tasks.ID, len(old)+step+rand.N(2*step))
	for _, id := range old {
		if id != free {
			i, _ := t.find(id)
			t.slots[i] = id
		}
	}
}

func (t *shard) remove(id tasks.ID) bool {
	gap, found := t.find(id)
	if !found {
		return false
	}
	// Move back each later id of the run that the gap would cut off from its home.
	n := len(t.slots)
	for i := t.next(gap); t.slots[i] != free; i = t.next(i) {
		if (i-t.home(t.slots[i])+n)%n >= (i-gap+n)%n {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = free
	t.used--
	return true
}
