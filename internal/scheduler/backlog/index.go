package backlog

import "slices"

// A slot has a hash in its high half, and a number in its low half. It is free if that is zero.
type slot uint64

func (s slot) hash() uint32 { return uint32(s >> 32) }

func (s slot) number() uint32 { return uint32(s) }

const (
	bucketSlots = 500                 // so that a bucket takes one page
	fullBucket  = bucketSlots * 7 / 8 // beyond that, a search grows long
)

// longestRun bounds the time that moving a bucket's slots into its run takes. Tests lower it.
var longestRun = 64 << 10

// A bucket has the slots whose hashes end in the same bits. The newest are in memory, where they are found
// by linear probing, and the others in its run.
type bucket struct {
	run    run
	depth  int // how many bits those are
	count  int // of recent, the slots in use
	recent [bucketSlots]slot
}

// home is where the search for a hash starts. It follows the high bits, which the directory uses last.
func home(hash uint32) int { return int(uint64(hash) * bucketSlots >> 32) }

func (b *bucket) add(s slot) {
	i := home(s.hash())
	for b.recent[i] != 0 {
		i = (i + 1) % bucketSlots
	}
	b.recent[i] = s
	b.count++
}

// takeRecent empties the bucket's memory, and returns what that held in order.
func (b *bucket) takeRecent() []slot {
	taken := slices.DeleteFunc(slices.Clone(b.recent[:]), func(s slot) bool { return s == 0 })
	slices.Sort(taken)
	clear(b.recent[:])
	b.count = 0
	return taken
}

// An index finds numbers by hash, by extendible hashing: the low bits of a hash pick a bucket through a
// directory, and a bucket that is full splits in two, so growing never stalls.
//
// Once memory is short, a full bucket moves its slots into its run on disk instead, as a log-structured merge
// tree does. So a search costs at most one small read, and hundreds of numbers share each write.
type index struct {
	runs      runs
	directory []*bucket // its length is a power of two
	found     []uint32  // reused for what numbers returns
}

func newIndex(disk *Disk) *index {
	return &index{runs: runs{file: tempFile{disk: disk}}, directory: []*bucket{{}}}
}

func (x *index) bucketOf(hash uint32) *bucket { return x.directory[int(hash)&(len(x.directory)-1)] }

// numbers returns those that were added under a hash. They are good until its next call.
func (x *index) numbers(hash uint32) []uint32 {
	b := x.bucketOf(hash)
	x.found = x.runs.appendNumbers(x.found[:0], &b.run, hash)
	for i := home(hash); b.recent[i] != 0; i = (i + 1) % bucketSlots {
		if s := b.recent[i]; s.hash() == hash {
			x.found = append(x.found, s.number())
		}
	}
	return x.found
}

// add takes a number above zero.
func (x *index) add(hash, number uint32) {
	if x.runs.file.err != nil {
		return
	}
	b := x.bucketOf(hash)
	b.add(slot(hash)<<32 | slot(number))
	if b.count < fullBucket {
		return
	}
	slots := merge(x.runs.read(&b.run), b.takeRecent())
	if b.run.len == 0 {
		reserved := x.runs.file.reservePage()
		if reserved {
			x.split(b, hash, slots)
			return
		}
	}
	if len(slots) > longestRun {
		x.split(b, hash, slots) // with a page beyond the limit, which is an eighth of a byte for each number
		return
	}
	x.runs.write(&b.run, slots)
}

// split deals a bucket's slots between it and a new one, by the next bit of each hash. picked is a hash of it.
func (x *index) split(b *bucket, picked uint32, slots []slot) {
	var halves [2][]slot
	for _, s := range slots {
		side := s.hash() >> b.depth & 1
		halves[side] = append(halves[side], s)
	}
	bit := 1 << b.depth
	b.depth++
	added := &bucket{depth: b.depth}
	x.fill(b, halves[0])
	x.fill(added, halves[1])

	if bit == len(x.directory) {
		x.directory = slices.Concat(x.directory, x.directory)
	}
	for i := int(picked)&(bit-1) | bit; i < len(x.directory); i += 2 * bit {
		x.directory[i] = added
	}
}

// fill gives a bucket that has none in memory all its slots, which are in order.
func (x *index) fill(b *bucket, slots []slot) {
	if b.run.len > 0 || len(slots) >= fullBucket {
		x.runs.write(&b.run, slots)
		return
	}
	for _, s := range slots {
		b.add(s)
	}
}

func (x *index) close() error {
	x.directory = []*bucket{{}}
	return x.runs.file.close()
}

// merge makes one sorted list of two.
func merge(a, b []slot) []slot {
	merged := make([]slot, 0, len(a)+len(b))
	for _, s := range b {
		before, _ := slices.BinarySearch(a, s)
		merged = append(append(merged, a[:before]...), s)
		a = a[before:]
	}
	return append(merged, a...)
}
