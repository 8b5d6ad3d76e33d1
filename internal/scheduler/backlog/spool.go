package backlog

import (
	"encoding/binary"
	"slices"
)

// A record starts with the refs of its neighbours in a queue, its priority there, and the size of its body.
const (
	previousAt = 0
	nextAt     = 8
	priorityAt = 16
	sizeAt     = 24
	headerSize = 28

	spoolPages = 512 // in memory
)

// A ref names a record of a spool. None has the zero ref, and a later one has a greater.
type ref int64

func (r ref) offset() int64 { return int64(r) - 1 }

// A record is what a spool holds: a task's row, or a lane.
type record struct {
	ref, previous, next ref
	priority            int
	body                []byte // good until the spool's next call
}

// A spool is a file of records, which queues link into lists.
type spool struct {
	file   *file
	buffer [1 << 10]byte // most bodies fit
}

// add appends a record that is in no queue yet.
func (s *spool) add(body []byte) ref {
	var header [headerSize]byte
	binary.LittleEndian.PutUint32(header[sizeAt:], uint32(len(body)))
	return ref(s.file.append(header[:], body) + 1)
}

func (s *spool) read(r ref) record {
	var header [headerSize]byte
	s.file.read(r.offset(), header[:])
	word := func(at int) int64 { return int64(binary.LittleEndian.Uint64(header[at:])) }
	size := int(binary.LittleEndian.Uint32(header[sizeAt:]))
	body := slices.Grow(s.buffer[:0], size)[:size]
	s.file.read(r.offset()+headerSize, body)
	return record{ref: r, previous: ref(word(previousAt)), next: ref(word(nextAt)), priority: int(word(priorityAt)), body: body}
}

// set overwrites words of a record, from an offset within it.
func (s *spool) set(r ref, at int64, words ...int64) {
	var room [sizeAt]byte
	data := room[:0]
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, uint64(word))
	}
	s.file.write(r.offset()+at, data)
}
