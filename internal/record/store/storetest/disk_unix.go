//go:build unix

package storetest

import (
	"syscall"
	"testing"
)

// SmallDisk runs test with a way to make the kernel refuse writes: while during runs, no file
// can grow past 16 KiB. That limit is the whole process's, so test runs in one of its own.
func SmallDisk(t *testing.T, test func(whileFull func(during func()))) {
	if _, ok := InChild(); !ok {
		if out, err := Child(t, "small disk").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	set := func(limit syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			t.Fatal(err)
		}
	}
	test(func(during func()) {
		set(syscall.Rlimit{Cur: 16 << 10, Max: usual.Max})
		defer set(usual)
		during()
	})
}
