package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// firstRelease is the commit whose fleets every later one must be able to take over.
const firstRelease = "7e58b0d"

// Released returns a folder holding heed, scheduler and worker of the first release. They are built
// from this repository's history once, and kept in the user's cache.
func Released(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "heed-test", "release-"+firstRelease)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	const script = `set -e
git -C "$(git rev-parse --show-toplevel)" archive -o "$1/source.tar" "$2"
cd "$1" && tar xf source.tar
mkdir -p "$(dirname "$3")"
GOBIN="$3.$$" go install -trimpath -buildvcs=false ./cmd/...
mv "$3.$$" "$3"`
	if output, err := exec.Command("sh", "-c", script, "sh", t.TempDir(), firstRelease, dir).CombinedOutput(); err != nil {
		t.Fatalf("building release %s, which needs the repository's history (git fetch --unshallow): %v\n%s", firstRelease, err, output)
	}
	return dir
}
