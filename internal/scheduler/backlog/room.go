package backlog

import (
	"cmp"
	"fmt"
	"os"
)

const (
	// bytesPerRow is a generous guess at what a new task takes on the disk.
	bytesPerRow = 512
	// The running jobs' links and retries get the last tenth of the disk, or this if it is less.
	largestReserve = 256 << 20
)

// A space is what a file system says of itself, in bytes.
type space struct{ total, free int64 }

// CheckRoom fails if so many more rows would leave the backlogs too little room to go on. A disk that will
// not say is taken to have room.
func (d *Disk) CheckRoom(rows int) error {
	dir := cmp.Or(d.dir, os.TempDir())
	if s, known := spaceOf(dir); known && !d.fits(s, rows) {
		return fmt.Errorf("the scheduler's --spool, %s, has only %d MB free", dir, s.free>>20)
	}
	return nil
}

func (d *Disk) fits(s space, rows int) bool {
	inMemory := (sharedPages - d.free.Load()) * pageSize // and perhaps not on the disk yet
	return s.free-inMemory-int64(rows)*bytesPerRow >= min(s.total/10, largestReserve)
}
