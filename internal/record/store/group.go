package store

import (
	"context"
	"errors"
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

// A Group commits many small files on one file system. While the drive is busy with one flush,
// new files gather for the next, so a busy writer pays for few and an idle one adds no delay.
// On macOS they leave the drive's own cache only with the next Draft.Commit, such as that of
// the journal segment that names them. The zero value is ready, and safe for concurrent use.
type Group struct {
	mu       sync.Mutex
	next     *Flush
	flushing bool
}

// A Flush makes some files of a Group durable.
type Flush struct {
	paths []string
	done  chan struct{}
	err   error // set before done closes
}

// Commit closes the draft and gives it its name. Until the Flush is over, a power cut may leave
// less than the whole file under that name, but never harms an older file that had it.
func (g *Group) Commit(d *Draft) (*Flush, error) {
	err := d.Close()
	if err == nil {
		err = renameNew(d.Name(), d.path)
	}
	if errors.Is(err, fs.ErrExist) {
		if err = syncFile(d.Name()); err == nil {
			err = os.Rename(d.Name(), d.path)
		}
	}
	if err != nil {
		return nil, err
	}
	d.done = true

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.next == nil {
		g.next = &Flush{done: make(chan struct{})}
	}
	g.next.paths = append(g.next.paths, d.path)
	if !g.flushing {
		g.flushing = true
		go g.flush()
	}
	return g.next, nil
}

// Wait returns once the files are durable.
func (f *Flush) Wait(ctx context.Context) error {
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Group) flush() {
	for f := g.take(); f != nil; f = g.take() {
		f.err = syncAll(f.paths)
		close(f.done)
	}
}

// take hands over the files that have gathered, or retires the caller.
func (g *Group) take() *Flush {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.next
	g.next, g.flushing = nil, f != nil
	return f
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
