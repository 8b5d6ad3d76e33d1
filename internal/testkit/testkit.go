// Package testkit starts the real parts that tests need, on loopback only, and
// stops them when the test ends. It imports nothing from this module, so the
// tests of any package may use it.
package testkit

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because it is only ever spent in
	// full by a failing test, and a loaded machine must not fail a good one.
	patience = 3 * time.Minute
	interval = 10 * time.Millisecond
)

// Need returns the path of program, or calls Lacks if there is none.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacks(t, program+", which scripts/test installs", err)
	}
	return path
}

// Lacks skips a test that needs what this machine does not have. Under CI=true
// it fails the test instead: CI never passes by testing less.
func Lacks(t testing.TB, what string, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s: %v", what, err)
	}
	t.Skipf("this test needs %s: %v", what, err)
}

// FreeAddr returns a loopback address on which nothing is listening, and which no
// other test is given, in any process, until this one ends. Its port is below
// those that the kernel hands out, so no connection takes it while a server
// restarts. Code that can be handed a listener should be given one instead.
func FreeAddr(t testing.TB) string {
	t.Helper()
	const lowest, ephemeral, tries = 10000, 32768, 100
	var err error
	for range tries {
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(lowest+rand.N(ephemeral-lowest)))
		if err = reserve(t, addr); err == nil {
			return addr
		}
	}
	t.Fatalf("finding a free port: %v", err)
	return ""
}

// reserve takes the UDP port of the same number for a lock. That leaves the TCP
// port free, and the kernel gives it up however the process ends.
func reserve(t testing.TB, addr string) error {
	lock, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = lock.Close() })
	return tryListening(addr)
}

// tryListening holds off new processes meanwhile. One that was forked in that
// instant would keep the port until it had loaded its program.
func tryListening(addr string) error {
	starting.Lock()
	defer starting.Unlock()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Eventually waits until done reports true, and fails the test if that takes
// minutes. what completes the sentence "timed out waiting for".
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
