//go:build unix

package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/heed/heed/internal/redis/redisconn"
)

// watchdog runs a command until its own standard input closes, then removes the
// folder $0. The kernel closes that pipe however we die, kill -9 included.
const watchdog = `"$@" & read -r _; kill $!; wait; rmdir "$0"`

// startServer starts a redis-server that keeps nothing on disk and listens only
// on a Unix socket in a folder of our own.
func startServer() (redisconn.Target, func(), error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return redisconn.Target{}, nil, err
	}
	dir, err := os.MkdirTemp("", "heed-redis-")
	if err != nil {
		return redisconn.Target{}, nil, err
	}
	socket := filepath.Join(dir, "socket")
	cmd := exec.Command("/bin/sh", "-c", watchdog, dir,
		program, "--port", "0", "--unixsocket", socket, "--dir", dir, "--save", "", "--appendonly", "no")
	// In a group of its own it is spared the terminal's Ctrl-C, and outlasts our orderly stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = os.Remove(dir)
		return redisconn.Target{}, nil, err
	}
	return redisconn.Private(socket, ""), func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	}, nil
}
