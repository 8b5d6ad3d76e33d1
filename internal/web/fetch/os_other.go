//go:build !unix

package fetch

import (
	"math"
	"syscall"
)

func fileLimit() int { return math.MaxInt32 }

// checkIdle cannot tell here. A closed connection shows when it is used.
func checkIdle(syscall.RawConn) error { return nil }
