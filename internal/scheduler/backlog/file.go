package backlog

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
)

const (
	// pageSize is that of Linux's cache. A larger write makes a larger unit there, all of which goes to the
	// drive again after any small change.
	pageSize = 4 << 10
	// ownPages is how many a file keeps in memory whatever the others do, so a small job never touches the disk.
	ownPages = 32
	// sharedPages is how many more all the files of a Disk keep together: 64 MB.
	sharedPages = 16 << 10
)

// A Disk is where backlogs keep their files, and the memory that they share. It is safe for concurrent use.
type Disk struct {
	dir  string
	room atomic.Int64 // how many of sharedPages are free
}

// NewDisk uses dir, or the system's temporary folder if dir is empty.
func NewDisk(dir string) *Disk {
	d := &Disk{dir: dir}
	d.room.Store(sharedPages)
	return d
}

func (d *Disk) reserve() (reserved bool) {
	if d.room.Add(-1) >= 0 {
		return true
	}
	d.room.Add(1)
	return false
}

// A file is a temporary run of bytes that grows at its end, behind a write-back cache of its pages. The page
// that came into the cache first is the first to leave. A memory map would do the same, but all that it had
// touched would count as the process's memory, and a full disk would crash it.
//
// After its first failure it reads as zeros, and only err matters.
type file struct {
	disk      *Disk
	mostPages int // that it keeps in memory

	size   int64
	frames []frame
	cached []uint16 // for each page, 1 more than its place in frames, or 0
	oldest int      // of frames
	os     *os.File // nil until a page has to leave the cache
	named  bool
	stored int64 // no page from this number on has been written to os
	err    error
}

// A frame holds a page in memory.
type frame struct {
	number int64
	dirty  bool
	bytes  *[pageSize]byte
}

func newFile(disk *Disk, mostPages int) *file {
	return &file{disk: disk, mostPages: mostPages}
}

// append adds the pieces as one run, and returns where that starts.
func (f *file) append(pieces ...[]byte) int64 {
	at := f.size
	for _, piece := range pieces {
		f.write(f.size, piece)
		f.size += int64(len(piece))
	}
	return at
}

// read fills buffer from an offset.
func (f *file) read(at int64, buffer []byte) {
	for len(buffer) > 0 {
		n := copy(buffer, f.page(at / pageSize).bytes[at%pageSize:])
		at, buffer = at+int64(n), buffer[n:]
	}
}

func (f *file) write(at int64, data []byte) {
	for len(data) > 0 {
		page := f.page(at / pageSize)
		page.dirty = true
		n := copy(page.bytes[at%pageSize:], data)
		at, data = at+int64(n), data[n:]
	}
}

// page returns a page's frame, which is good until the file's next call. A caller that changes it sets dirty.
func (f *file) page(number int64) *frame {
	if number == int64(len(f.cached)) {
		f.cached = append(f.cached, 0)
	}
	if f.err == nil && f.cached[number] == 0 {
		f.load(number)
	}
	if f.err != nil {
		return &frame{bytes: new([pageSize]byte)}
	}
	return &f.frames[f.cached[number]-1]
}

func (f *file) load(number int64) {
	free := f.freeFrame()
	f.cached[number] = uint16(free + 1)
	page := &f.frames[free]
	page.number = number
	if number >= f.stored {
		clear(page.bytes[:])
		return
	}
	_, err := f.os.ReadAt(page.bytes[:], number*pageSize)
	f.fail(err)
}

// freeFrame adds a frame if there is room for one, or else empties the oldest. It returns its place.
func (f *file) freeFrame() int {
	grows := len(f.frames) < ownPages
	if !grows && len(f.frames) < f.mostPages {
		grows = f.disk.reserve()
	}
	if grows {
		f.frames = append(f.frames, frame{bytes: new([pageSize]byte)})
		return len(f.frames) - 1
	}
	free := f.oldest
	f.oldest = (f.oldest + 1) % len(f.frames)
	page := &f.frames[free]
	f.cached[page.number] = 0
	if page.dirty {
		f.fail(f.store(page))
	}
	return free
}

func (f *file) store(page *frame) error {
	if f.os == nil {
		created, err := os.CreateTemp(f.disk.dir, "heed-spool-")
		if err != nil {
			return err
		}
		// Where an open file can lose its name, not even a killed process leaves it behind.
		f.os = created
		f.named = os.Remove(created.Name()) != nil
	}
	page.dirty = false
	f.stored = max(f.stored, page.number+1)
	_, err := f.os.WriteAt(page.bytes[:], page.number*pageSize)
	return err
}

func (f *file) fail(err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("the backlog's temporary file (--spool chooses the folder): %w", err)
	}
}

// close frees the file's disk and memory. Closing twice does nothing.
func (f *file) close() (err error) {
	f.disk.room.Add(int64(max(len(f.frames)-ownPages, 0)))
	if f.os != nil {
		err = f.os.Close()
	}
	if f.named {
		err = errors.Join(err, os.Remove(f.os.Name()))
	}
	*f = file{disk: f.disk, err: os.ErrClosed}
	return err
}
