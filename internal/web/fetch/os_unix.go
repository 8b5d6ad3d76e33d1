//go:build unix

package fetch

import (
	"errors"
	"math"
	"syscall"
)

func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// quiet reports, without waiting, whether an idle socket is still open and has
// nothing to be read. One that is not quiet may have lost a byte to the check.
func quiet(socket syscall.RawConn) bool {
	var readErr error
	err := socket.Control(func(fd uintptr) {
		var one [1]byte
		_, readErr = syscall.Read(int(fd), one[:])
	})
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
