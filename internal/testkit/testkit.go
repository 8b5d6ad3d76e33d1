// Package testkit starts the real parts that tests need, on loopback only, and
// stops them when the test ends. It imports nothing from this module, so the
// tests of any package may use it.
package testkit

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because it is only ever spent in
	// full by a failing test, and a loaded machine must not fail a good one.
	patience = time.Minute
	interval = 10 * time.Millisecond
)

// Need returns the path of program. When there is none it skips the test, or,
// under CI=true, fails it: CI never passes by testing less.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s: %v", program, err)
	}
	t.Skipf("%s is not on PATH; scripts/test installs it", program)
	return ""
}

// FreeAddr returns a loopback address on which nothing was listening a moment
// ago. Code that can be handed a listener should be given one instead.
func FreeAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("finding a free port: %v", err)
	}
	addr := listener.Addr().String()
	if err := listener.Close(); err != nil {
		t.Fatalf("freeing %s: %v", addr, err)
	}
	return addr
}

// Eventually waits until done reports true, and fails the test after a minute.
// what completes the sentence "timed out waiting for".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(interval)
	}
}
