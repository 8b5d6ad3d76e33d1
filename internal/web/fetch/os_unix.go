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

// checkIdle fails, without waiting, if an idle socket is closed or has something
// to be read. It may then have taken a byte from the socket.
func checkIdle(socket syscall.RawConn) error {
	var readErr error
	err := socket.Control(func(fd uintptr) {
		var one [1]byte
		_, readErr = syscall.Read(int(fd), one[:])
	})
	if err == nil && !errors.Is(readErr, syscall.EAGAIN) {
		return syscall.ECONNRESET
	}
	return err
}
