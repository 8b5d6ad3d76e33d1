package browser

import (
	"os/exec"
	"syscall"
)

// killWithParent has the kernel kill Chromium if this process dies, and gives it a group of its own: its
// helpers are killed with it, and a Ctrl-C at the terminal lets its pages finish.
func killWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
