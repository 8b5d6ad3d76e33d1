package local

import (
	"os"
	"path/filepath"
	"runtime"
)

// DefaultStateDir makes and returns heed's folder within the user's state folder.
func DefaultStateDir() (string, error) {
	base, err := userStateDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "heed")
	return dir, os.MkdirAll(dir, 0o700)
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
