// Package extsort sorts more items than fit in memory.
package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// blockSize is the unit of compression. A merge holds about two blocks for each run.
const blockSize = 64 << 10

// A Scratch is an empty file for a Sorter's own use.
type Scratch interface {
	io.Writer
	io.ReaderAt
}

// A Sorter orders items by their keys' bytes. It sorts as many as its memory holds, writes them
// to its scratch file as a run, and merges the runs when it is read.
type Sorter struct {
	scratch *countingFile
	memory  int

	buffer []byte // the keys and values that are in no run yet
	items  []span
	runs   []section
}

// A span is where one item lies in the buffer.
type span struct{ key, value, end int }

const spanSize = 24

type section struct{ offset, length int64 }

type countingFile struct {
	Scratch
	size int64
}

func (f *countingFile) Write(p []byte) (int, error) {
	n, err := f.Scratch.Write(p)
	f.size += int64(n)
	return n, err
}

// New returns a Sorter that holds about memory bytes of items at a time.
func New(scratch Scratch, memory int) *Sorter {
	return &Sorter{scratch: &countingFile{Scratch: scratch}, memory: memory}
}

// Add copies an item in.
func (s *Sorter) Add(key, value []byte) error {
	start := len(s.buffer)
	s.buffer = append(append(s.buffer, key...), value...)
	s.items = append(s.items, span{start, start + len(key), len(s.buffer)})
	if len(s.buffer)+len(s.items)*spanSize < s.memory {
		return nil
	}
	return s.writeRun()
}

func (s *Sorter) writeRun() error {
	if len(s.items) == 0 {
		return nil
	}
	slices.SortFunc(s.items, func(a, b span) int { return bytes.Compare(s.buffer[a.key:a.value], s.buffer[b.key:b.value]) })
	start := s.scratch.size
	packed := s2.NewWriter(s.scratch, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(1))
	var lengths []byte
	for _, item := range s.items {
		lengths = binary.AppendUvarint(lengths[:0], uint64(item.value-item.key))
		lengths = binary.AppendUvarint(lengths, uint64(item.end-item.value))
		_, _ = packed.Write(lengths) // Close returns the first error
		_, _ = packed.Write(s.buffer[item.key:item.end])
	}
	err := packed.Close()
	s.runs = append(s.runs, section{start, s.scratch.size - start})
	s.buffer, s.items = s.buffer[:0], s.items[:0]
	return err
}

// Each calls visit with every item in order, and stops at its first error. Items with equal keys come
// in any order. The slices are good until visit returns. Each may be called again.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if err := s.writeRun(); err != nil {
		return err
	}
	s.buffer, s.items = nil, nil
	var open cursors
	for _, run := range s.runs {
		packed := io.NewSectionReader(s.scratch, run.offset, run.length)
		c := &cursor{from: bufio.NewReader(s2.NewReader(packed, s2.ReaderMaxBlockSize(blockSize)))}
		if err := c.next(); err != nil {
			return err
		}
		open = append(open, c)
	}
	heap.Init(&open)
	for len(open) > 0 {
		first := open[0]
		if err := visit(first.key, first.value); err != nil {
			return err
		}
		switch err := first.next(); {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

// A cursor stands at one item of a run.
type cursor struct {
	from             *bufio.Reader
	item, key, value []byte
}

// next fails with io.EOF at the end of the run.
func (c *cursor) next() error {
	keyLength, err := binary.ReadUvarint(c.from)
	if err != nil {
		return err
	}
	valueLength, err := binary.ReadUvarint(c.from)
	if err == nil {
		size := int(keyLength + valueLength)
		c.item = slices.Grow(c.item[:0], size)[:size]
		c.key, c.value = c.item[:keyLength], c.item[keyLength:]
		_, err = io.ReadFull(c.from, c.item)
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// cursors is a heap, with the least key on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
