//go:build unix

package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

var diskFull = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

// syncFolder makes the names in a folder durable, on file systems that have a way to.
func syncFolder(dir string, sync func(*os.File) error) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	if err = sync(f); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, f.Close())
}

// syncToDrive is a plain fsync. Only on macOS does it differ from File.Sync, which there also
// empties the drive's own cache, at a hundred times the cost.
func syncToDrive(f *os.File) error {
	for {
		switch err := syscall.Fsync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
