//go:build !linux

package browser

import "os/exec"

// tether has nothing to add here. Chromium exits when its pipe from this process closes.
func tether(*exec.Cmd) {}
