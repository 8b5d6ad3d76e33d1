//go:build !linux

package browser

import "os/exec"

// killWithParent has nothing to add here. Chromium exits when its pipe from this process closes.
func killWithParent(*exec.Cmd) {}
