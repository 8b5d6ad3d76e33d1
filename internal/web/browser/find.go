package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// PathVariable names the environment variable that says where Chromium is.
const PathVariable = "HEED_CHROMIUM"

// Find returns Chromium's path, or "" if this machine has none. It fails only if PathVariable
// names something that cannot be run.
func Find() (string, error) {
	if named := os.Getenv(PathVariable); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("%s: %w", PathVariable, err)
		}
		return path, nil
	}
	for _, place := range places() {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", nil
}

func places() []string {
	all := []string{"chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome", "chrome-headless-shell", "headless-shell"}
	var roots, programs []string
	switch runtime.GOOS {
	case "darwin":
		roots = []string{"/", os.Getenv("HOME")}
		programs = []string{"Applications/Chromium.app/Contents/MacOS/Chromium", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	case "windows":
		roots = []string{os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)"), os.Getenv("LocalAppData")}
		programs = []string{"Chromium/Application/chrome.exe", "Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe"}
	}
	for _, program := range programs {
		for _, root := range roots {
			if root != "" {
				all = append(all, filepath.Join(root, program))
			}
		}
	}
	return all
}
