//go:build linux || darwin

package backlog

import "syscall"

func spaceOf(dir string) (s space, known bool) {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return space{}, false
	}
	bytes := func(blocks uint64) int64 { return int64(blocks * uint64(fs.Bsize)) } //nolint:gosec // no disk has 2^63 bytes
	return space{total: bytes(fs.Blocks), free: bytes(fs.Bavail)}, true
}
