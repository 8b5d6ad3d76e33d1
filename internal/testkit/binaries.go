package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Binaries returns a folder holding heed, scheduler and worker, built from this
// checkout once for each test process.
func Binaries(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatalf("building the commands: %v", err)
	}
	return dir
}

// build keeps one folder for each checkout in the user's cache, so nothing
// piles up and go install skips the linking when the code is unchanged.
var build = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	sum := sha256.Sum256([]byte(root))
	dir := filepath.Join(cache, "heed-test", fmt.Sprintf("build-%x", sum[:6]))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}

	lock := flock.New(dir + ".lock") // go test runs packages side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	install := exec.Command("go", "install", "-buildvcs=false", "./cmd/...")
	install.Dir = root
	install.Env = append(os.Environ(), "GOBIN="+dir)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return dir, nil
})

// dependOnSources lists the source folders. go test takes what a test has read
// for its inputs, and would otherwise reuse a pass after the commands changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
