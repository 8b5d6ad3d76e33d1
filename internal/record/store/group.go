package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// manyFiles is where one flush of the whole file system beats one for each file. Fewer are
	// flushed alone, so that a slow run never waits for what other programs have written.
	manyFiles = 8
	// parallelSyncs lets a file system share a flush among files, with few of them open.
	parallelSyncs = 16
)

// A Group writes many small files on one file system, and makes them durable together, since a flush
// costs far more than a file. The zero value is ready, and safe for concurrent use.
type Group struct {
	mu       sync.Mutex
	unsynced []string

	syncing sync.Mutex
	failure error // of a Sync
}

// Write puts exactly size bytes from r into the file at path. Until the next Sync has returned, a crash may
// leave less than that under the name, but never harms an older file that had it.
func (g *Group) Write(path string, r io.Reader, size int64) error {
	f, err := createNew(path)
	if errors.Is(err, fs.ErrExist) {
		return WriteFile(path, func(w io.Writer) error { return fill(w, path, r, size) })
	}
	if err != nil {
		return err
	}
	if err := errors.Join(fill(f, path, r, size), f.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsynced = append(g.unsynced, path)
	return nil
}

// Sync makes durable the files that have been written. On macOS they leave the drive's own cache only
// with the next Draft.Commit, such as that of the journal segment that names them.
//
// Once it has failed it always fails: the system may have dropped the data, and would not say so twice.
func (g *Group) Sync() error {
	g.syncing.Lock()
	defer g.syncing.Unlock()
	if g.failure == nil {
		g.failure = syncAll(g.take())
	}
	return g.failure
}

func (g *Group) take() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	paths := g.unsynced
	g.unsynced = nil
	return paths
}

func syncAll(paths []string) error {
	if len(paths) >= manyFiles {
		if err := syncFileSystem(filepath.Dir(paths[0])); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	var folders []string
	for _, path := range paths {
		syncs.Go(func() error { return syncFile(path) })
		folders = append(folders, filepath.Dir(path))
	}
	slices.Sort(folders)
	for _, dir := range slices.Compact(folders) {
		syncs.Go(func() error { return syncFolder(dir, syncToDrive) })
	}
	return syncs.Wait()
}

func syncFile(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0) // Windows flushes only what it may write
	if err != nil {
		return err
	}
	return errors.Join(syncToDrive(f), f.Close())
}
