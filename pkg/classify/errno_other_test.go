//go:build !windows

package classify_test

import (
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/heed/heed/pkg/classify"
)

func TestOwnFaults(t *testing.T) {
	dial := func(ip string, errno syscall.Errno) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip)}, Err: os.NewSyscallError("connect", errno)}
	}
	for err, want := range map[error]failure{
		dial("192.0.2.1", syscall.EMFILE):                 {classify.Transport, classify.ScopeWorker, classify.CodeResources, true},
		dial("192.0.2.1", syscall.EADDRNOTAVAIL):          {classify.Transport, classify.ScopeWorker, classify.CodeResources, true},
		dial("192.0.2.1", syscall.ENETUNREACH):            {classify.Transport, classify.ScopeWorker, classify.CodeNoNetwork, true},
		dial("2001:db8::1", syscall.ENETUNREACH):          {classify.Transport, classify.ScopeSource, classify.CodeConnect, true},
		&os.PathError{Op: "write", Err: syscall.ENOSPC}:   {classify.Transport, classify.ScopeWorker, classify.CodeResources, false},
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}: {classify.Transport, classify.ScopeRequest, classify.CodeReset, false},
	} {
		checkError(t, err, want)
	}
}
