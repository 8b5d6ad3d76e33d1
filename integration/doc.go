// Package integration tests heed from outside: its own programs as real processes, with real Redis,
// nginx, proxies and S3, all on loopback. A test sees only what a user or a site could see.
//
// The tests bound from above what sites are sent, and never bound speed from below, so a slow
// machine only makes them slow.
//
// TestChaos is short unless it is asked for more. It prints its seed, which repeats the order and
// lengths of its faults:
//
//	go test ./integration -run Chaos -v -timeout 1h -faults 200 -seed 7
package integration
