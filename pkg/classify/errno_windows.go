package classify

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// The system's errors, by what they mean for an attempt.
var (
	resourceErrnos = []syscall.Errno{
		windows.WSAEMFILE, windows.WSAENOBUFS, windows.ERROR_TOO_MANY_OPEN_FILES,
		windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL,
	}
	portErrnos    = []syscall.Errno{windows.WSAEADDRNOTAVAIL, windows.WSAEADDRINUSE}
	networkErrnos = []syscall.Errno{windows.WSAENETDOWN, windows.WSAENETUNREACH, windows.ERROR_NETWORK_UNREACHABLE}
	resetErrnos   = []syscall.Errno{windows.WSAECONNRESET, windows.WSAECONNABORTED, windows.ERROR_NETNAME_DELETED}
)
