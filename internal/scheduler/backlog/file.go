package backlog

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
)

const (
	// chunkSize is how much gathers in memory before it is written. A small job never touches the disk.
	chunkSize = 256 << 10
	// pieceSize is how much is written in one call. Linux caches a file in units as large as the writes that
	// made it, and each small write later takes time in proportion to its unit.
	pieceSize = 16 << 10
	// tableMemory is how much of all the jobs' tables stays in memory: about two million tasks' worth.
	tableMemory = 64 << 20
)

// A Disk is where backlogs keep their files, and the memory that they share. It is safe for concurrent use.
type Disk struct {
	dir  string
	room atomic.Int64 // bytes of tableMemory that are free
}

// NewDisk uses dir, or the system's temporary folder if dir is empty.
func NewDisk(dir string) *Disk {
	d := &Disk{dir: dir}
	d.room.Store(tableMemory)
	return d
}

func (d *Disk) reserve() bool {
	if d.room.Add(-chunkSize) >= 0 {
		return true
	}
	d.room.Add(chunkSize)
	return false
}

// A file is a temporary run of bytes that grows at its end. No read or write may span two appends.
//
//	kept: full chunks in memory │ on disk │ tail: the newest, in memory
//
// After its first failure it reads as zeros, and only err matters.
type file struct {
	disk   *Disk
	cached bool // it may keep chunks in memory; the size of every append then divides chunkSize

	kept    [][]byte
	os      *os.File // nil until needed; it has a hole where kept would be
	named   bool
	flushed int64 // where the tail starts
	tail    []byte
	err     error
}

func (f *file) size() int64 { return f.flushed + int64(len(f.tail)) }

// append adds the pieces as one run, and returns where that starts.
func (f *file) append(pieces ...[]byte) int64 {
	if len(f.tail) >= chunkSize {
		f.flush()
	}
	at := f.size()
	for _, piece := range pieces {
		f.tail = append(f.tail, piece...)
	}
	return at
}

func (f *file) flush() {
	at, chunk := f.flushed, f.tail
	f.flushed += int64(len(chunk))
	if f.cached && f.os == nil && f.err == nil {
		reserved := f.disk.reserve()
		if reserved {
			f.kept, f.tail = append(f.kept, chunk), make([]byte, 0, chunkSize)
			return
		}
	}
	if f.os == nil && f.err == nil {
		f.create()
	}
	for piece := range slices.Chunk(chunk, pieceSize) {
		f.write(at, piece)
		at += int64(len(piece))
	}
	f.tail = chunk[:0]
}

func (f *file) create() {
	created, err := os.CreateTemp(f.disk.dir, "heed-spool-")
	f.fail(err)
	if err == nil {
		// Where an open file can lose its name, not even a killed process leaves it behind.
		f.os, f.named = created, os.Remove(created.Name()) != nil
	}
}

// inMemory returns the bytes from an offset to the end of their chunk, or nil if they are on disk.
func (f *file) inMemory(at int64) []byte {
	switch {
	case at >= f.flushed:
		return f.tail[at-f.flushed:]
	case at/chunkSize < int64(len(f.kept)):
		return f.kept[at/chunkSize][at%chunkSize:]
	}
	return nil
}

// read returns as many bytes as buffer holds, or fewer at the end of a chunk. They are in buffer or in the
// file's own memory, and good until its next change.
func (f *file) read(at int64, buffer []byte) []byte {
	if f.err == nil {
		if data := f.inMemory(at); data != nil {
			return data[:min(len(data), len(buffer))]
		}
		buffer = buffer[:min(int64(len(buffer)), f.flushed-at)]
		_, err := f.os.ReadAt(buffer, at)
		f.fail(err)
	}
	if f.err != nil {
		clear(buffer)
	}
	return buffer
}

func (f *file) write(at int64, data []byte) {
	if f.err != nil {
		return
	}
	if place := f.inMemory(at); place != nil {
		copy(place, data) // which is free if data is what read returned
		return
	}
	_, err := f.os.WriteAt(data, at)
	f.fail(err)
}

func (f *file) fail(err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("the backlog's temporary file (--spool chooses the folder): %w", err)
	}
}

// close frees the file's disk and memory. Closing twice does nothing.
func (f *file) close() (err error) {
	f.disk.room.Add(int64(len(f.kept)) * chunkSize)
	if f.os != nil {
		err = f.os.Close()
	}
	if f.named {
		err = errors.Join(err, os.Remove(f.os.Name()))
	}
	*f = file{disk: f.disk, err: os.ErrClosed}
	return err
}
