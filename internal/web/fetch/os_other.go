//go:build !unix

package fetch

import (
	"math"
	"syscall"
)

func fileLimit() int { return math.MaxInt32 }

// quiet cannot tell here. A closed connection shows when it is used.
func quiet(syscall.RawConn) bool { return true }
