//go:build !windows

package classify

import "syscall"

// The system's errors, by what they mean for an attempt.
var (
	resourceErrnos = []syscall.Errno{
		syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC, syscall.EDQUOT,
	}
	portErrnos    = []syscall.Errno{syscall.EADDRNOTAVAIL, syscall.EADDRINUSE}
	networkErrnos = []syscall.Errno{syscall.ENETDOWN, syscall.ENETUNREACH}
	resetErrnos   = []syscall.Errno{syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE}
)
