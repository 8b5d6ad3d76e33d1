package storetest

import "testing"

// SmallDisk skips the test.
func SmallDisk(t *testing.T, _ func(whileFull func(during func()))) {
	t.Skip("Windows has no limit on the size of a process's files")
}
