package browser

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	profilePattern = "heed-browser-*"
	// longestTemp leaves room, within the limit on a socket's path, for the one that Chromium makes
	// in its temporary folder.
	longestTemp = 56
)

// inherited is all of the environment that Chromium sees. The rest may hold secrets.
var inherited = []string{
	"PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH",
	"XDG_RUNTIME_DIR", "CHROME_DEVEL_SANDBOX", "TEMP", "TMP", "LOCALAPPDATA", "USERPROFILE",
}

// A profile is the folder that holds all of one Chromium's files. It is locked while its owner
// lives, so one that a killed owner left can be told from one in use.
type profile struct {
	dir  string
	lock *flock.Flock
}

func newProfile() (profile, error) {
	sweep()
	dir, err := os.MkdirTemp("", profilePattern)
	if err != nil {
		return profile{}, err
	}
	// The lock gets its name only once it is held, so that no sweep can come between.
	p := profile{dir, flock.New(filepath.Join(dir, "starting"))}
	if err := p.lock.Lock(); err != nil {
		p.remove()
		return profile{}, err
	}
	_ = os.Link(p.lock.Path(), ownerFile(dir)) // without it, the folder is only never swept
	return p, nil
}

func ownerFile(dir string) string { return filepath.Join(dir, "owner") }

// sweep removes the profiles whose owners were killed.
func sweep() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), profilePattern)) // an odd path matches nothing
	for _, dir := range dirs {
		p := profile{dir, flock.New(ownerFile(dir), flock.SetFlag(os.O_RDONLY))}
		if free, err := p.lock.TryLock(); err == nil && free {
			p.remove()
		}
	}
}

// remove tries more than once, since a dying helper of Chromium's may still be writing.
func (p profile) remove() {
	_ = p.lock.Close() // Windows removes no file that is open
	for try := 0; os.RemoveAll(p.dir) != nil && try < 20; try++ {
		time.Sleep(50 * time.Millisecond)
	}
}

func (p profile) environment() []string {
	var env []string
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	if len(p.dir) <= longestTemp {
		env = append(env, "TMPDIR="+p.dir)
	}
	return append(env, "XDG_CONFIG_HOME="+p.dir, "XDG_CACHE_HOME="+p.dir)
}
