package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	free atomic.Int64 // of sharedPages
}

// NewDisk uses dir, or the system's temporary folder if dir is empty.
func NewDisk(dir string) *Disk {
	d := &Disk{dir: dir}
	d.free.Store(sharedPages)
	return d
}

// CheckFolder makes dir if need be, and says why backlogs could not keep their files there, if so.
func CheckFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f := tempFile{disk: NewDisk(dir)}
	f.writeAt(0, []byte{0})
	err := f.err
	return cmp.Or(err, f.close())
}

// A tempFile is a file on a Disk, made at its first write, with the memory that has been reserved for it.
// After its first failure it reads as zeros, and only err matters.
type tempFile struct {
	disk   *Disk
	pages  int // of memory
	handle *os.File
	named  bool // the system could not remove it while it is open
	err    error
}

// reservePage takes the room for one more page in memory, if there is any.
func (f *tempFile) reservePage() (reserved bool) {
	if f.pages >= ownPages {
		left := f.disk.free.Add(-1)
		if left < 0 {
			f.disk.free.Add(1)
			return false
		}
	}
	f.pages++
	return true
}

func (f *tempFile) readAt(at int64, buffer []byte) {
	if f.err == nil {
		_, err := f.handle.ReadAt(buffer, at)
		f.fail(err)
	}
	if f.err != nil {
		clear(buffer)
	}
}

func (f *tempFile) writeAt(at int64, data []byte) {
	if f.handle == nil && f.err == nil {
		f.create()
	}
	if f.err == nil {
		_, err := f.handle.WriteAt(data, at)
		f.fail(err)
	}
}

func (f *tempFile) create() {
	created, err := os.CreateTemp(f.disk.dir, "heed-spool-")
	f.fail(err)
	if err == nil {
		// Where an open file can lose its name, not even a killed process leaves it behind.
		f.handle, f.named = created, os.Remove(created.Name()) != nil
	}
}

func (f *tempFile) fail(err error) {
	if f.err != nil || err == nil {
		return
	}
	f.err = fmt.Errorf("the backlog: %w", err)
	if failed, is := errors.AsType[*fs.PathError](err); is { // without its random name, a failure that repeats reads the same
		f.err = fmt.Errorf("a temporary file in %s (TMPDIR, or a scheduler's --spool, chooses the folder): %w", filepath.Dir(failed.Path), failed.Err)
	}
}

// close frees the file's disk, and gives back its room in memory. Closing twice does nothing.
func (f *tempFile) close() (err error) {
	f.disk.free.Add(int64(max(f.pages-ownPages, 0)))
	if f.handle != nil {
		err = f.handle.Close()
	}
	if f.named {
		err = errors.Join(err, os.Remove(f.handle.Name()))
	}
	*f = tempFile{disk: f.disk, err: os.ErrClosed}
	return err
}
