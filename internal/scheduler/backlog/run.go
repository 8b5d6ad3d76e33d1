package backlog

import (
	"encoding/binary"
	"slices"
)

const (
	slotSize   = 8
	blockSlots = 64
)

// A run is slots that lie in order in a file. The zero value is empty.
type run struct {
	fences        []uint32 // the first hash of each block
	at            int64
	len, capacity int // in slots
}

// runs is the file of an index's runs. One that outgrows its capacity moves to the end, with twice as much.
type runs struct {
	file   tempFile
	size   int64
	buffer []byte
}

// appendNumbers adds those that a run has under a hash.
func (f *runs) appendNumbers(numbers []uint32, r *run, hash uint32) []uint32 {
	next, _ := slices.BinarySearch(r.fences, hash)
	first := max(next-1, 0)
	for next < len(r.fences) && r.fences[next] == hash {
		next++
	}
	for data := f.readBytes(r, first*blockSlots, min(next*blockSlots, r.len)); len(data) > 0; data = data[slotSize:] {
		if s := slot(binary.LittleEndian.Uint64(data)); s.hash() == hash {
			numbers = append(numbers, s.number())
		}
	}
	return numbers
}

func (f *runs) read(r *run) []slot {
	data, slots := f.readBytes(r, 0, r.len), make([]slot, r.len)
	for i := range slots {
		slots[i] = slot(binary.LittleEndian.Uint64(data[i*slotSize:]))
	}
	return slots
}

// readBytes returns some of a run's slots, which are good until the next call.
func (f *runs) readBytes(r *run, from, to int) []byte {
	if from == to {
		return nil
	}
	size := (to - from) * slotSize
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	f.file.readAt(r.at+int64(from)*slotSize, f.buffer)
	return f.buffer
}

// write replaces a run's slots.
func (f *runs) write(r *run, slots []slot) {
	if len(slots) > r.capacity {
		r.at, r.capacity = f.size, 2*len(slots)
		f.size += int64(r.capacity) * slotSize
	}
	r.len, r.fences, f.buffer = len(slots), r.fences[:0], f.buffer[:0]
	for i, s := range slots {
		if i%blockSlots == 0 {
			r.fences = append(r.fences, s.hash())
		}
		f.buffer = binary.LittleEndian.AppendUint64(f.buffer, uint64(s))
	}
	f.file.writeAt(r.at, f.buffer)
}
