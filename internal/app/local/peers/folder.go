package peers

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	beatEvery = time.Second
	// frozenAfter is how long a process that is stopped, as by Ctrl-Z, keeps its slots and limits.
	frozenAfter = 10 * time.Second
	// lockPatience bounds the wait for a process that was stopped while it held the folder's lock.
	lockPatience = 500 * time.Millisecond
	lockPoll     = 200 * time.Microsecond
)

var (
	errBusy  = errors.New("another process holds the lock")
	errStuck = errors.New("a run or proxy seems to be suspended while it holds the state folder's lock: resume it or end it")
)

// A folder holds, for its user alone:
//
//	lock             held for each change of the rest
//	members/ID       locked by a running process, which touches it each second
//	sharing/ID       there once that process goes by the records
//	records/HASH     a record, as JSON
//
// None of it is needed once every process has ended, so none is synced, and the next one starts afresh.
type folder struct {
	dir, id    string
	lock, life *flock.Flock
	beatAt     time.Time
	sharing    bool
}

func joinFolder(dir string) (*folder, error) {
	f := &folder{dir: dir, id: rand.Text(), lock: flock.New(filepath.Join(dir, "lock"))}
	f.life = flock.New(f.path("members", f.id))
	if err := os.MkdirAll(f.path("members"), 0o700); err != nil {
		return nil, err
	}
	err := f.locked(func() error {
		members, err := f.sweep()
		if err == nil && len(members) == 0 {
			err = errors.Join(os.RemoveAll(f.path("records")), os.RemoveAll(f.path("sharing")))
		}
		return errors.Join(err, os.MkdirAll(f.path("records"), 0o700), os.MkdirAll(f.path("sharing"), 0o700), f.life.Lock())
	})
	if err != nil {
		return nil, errors.Join(err, f.leave())
	}
	return f, nil
}

func (f *folder) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *folder) leave() error {
	err := f.life.Unlock()
	f.remove(f.id)
	return err
}

// remove may fail, as on Windows while another process looks at the file. The next sweep tries again.
func (f *folder) remove(id string) {
	_ = os.Remove(f.path("members", id))
	_ = os.Remove(f.path("sharing", id))
}

func (f *folder) locked(change func() error) error {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(lockPoll) {
		got, err := f.lock.TryLock()
		if err != nil {
			return err
		}
		if got {
			err := change()
			return errors.Join(err, f.lock.Unlock())
		}
	}
	return errBusy
}

// sweep removes the members that have ended, however that was, and lists the others. The caller holds the
// lock, so it cannot meet a newcomer that has made its file and not yet locked it.
func (f *folder) sweep() (members []string, err error) {
	entries, err := os.ReadDir(f.path("members"))
	for _, entry := range entries {
		if entry.Name() == f.id {
			continue
		}
		life := flock.New(f.path("members", entry.Name()))
		if ended, _ := life.TryLock(); ended {
			_ = life.Unlock()
			f.remove(entry.Name())
		} else {
			members = append(members, entry.Name())
		}
	}
	return members, err
}

// others returns the other processes that are running, and whether all of them go by the records.
func (f *folder) others() (running map[string]bool, allShare bool, err error) {
	running, allShare = map[string]bool{}, true
	err = f.locked(func() error {
		members, err := f.sweep()
		for _, id := range members {
			if f.isRunning(id) {
				_, err := os.Stat(f.path("sharing", id))
				running[id], allShare = true, allShare && err == nil
			}
		}
		return err
	})
	return running, allShare, err
}

// isRunning reports whether a process has lately shown that it is not frozen. It may have come since the last call of others.
func (f *folder) isRunning(id string) bool {
	info, err := os.Stat(f.path("members", id))
	return err == nil && time.Since(info.ModTime()) < frozenAfter
}

// beat shows that this process is not frozen, and whether it goes by the records.
func (f *folder) beat(sharing bool) error {
	if sharing && !f.sharing {
		if err := os.WriteFile(f.path("sharing", f.id), nil, 0o600); err != nil {
			return err
		}
		f.sharing = true
	}
	if time.Since(f.beatAt) < beatEvery {
		return nil
	}
	f.beatAt = time.Now()
	return os.Chtimes(f.life.Path(), f.beatAt, f.beatAt)
}

// edit changes some records as one step.
func (f *folder) edit(keys []string, change func([]*record)) error {
	return f.locked(func() error {
		files, records := make([]*os.File, len(keys)), make([]*record, len(keys))
		for i, key := range keys {
			sum := sha256.Sum256([]byte(key))
			file, err := os.OpenFile(f.path("records", hex.EncodeToString(sum[:16])), os.O_RDWR|os.O_CREATE, 0o600)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			files[i], records[i] = file, &record{}
			if json.NewDecoder(file).Decode(records[i]) != nil { // it is new, or a full disk cut it short
				records[i] = &record{}
			}
		}
		change(records)
		for i, file := range files {
			text, err := json.Marshal(records[i])
			if err != nil {
				return err
			}
			// One write over the old text, which a kill cannot leave half done. The decoder stops
			// before what is left of a longer one.
			if _, err := file.WriteAt(text, 0); err != nil {
				return err
			}
		}
		return nil
	})
}
