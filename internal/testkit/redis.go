package testkit

import (
	"net"
	"testing"
)

// Redis starts an empty redis-server and returns its host:port.
func Redis(t testing.TB) string {
	t.Helper()
	addr := FreeAddr(t)
	StartRedis(t, addr)
	return addr
}

// StartRedis starts an empty redis-server on addr that saves nothing, so a test
// can kill it and start another in its place. args are further settings.
func StartRedis(t testing.TB, addr string, args ...string) *Process {
	t.Helper()
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		t.Fatalf("the address for Redis: %v", err)
	}
	settings := []string{"--bind", host, "--port", port, "--dir", t.TempDir(), "--save", "", "--appendonly", "no"}
	p := Start(t, Need(t, "redis-server"), append(settings, args...)...)
	p.WaitOutput("Ready to accept connections")
	return p
}
