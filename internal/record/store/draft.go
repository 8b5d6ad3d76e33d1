package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const draftPrefix = ".draft-"

// A Draft is a file that takes its name only once it is whole. Until then, whatever has the
// name stays as it is, so neither a crash nor a full disk leaves half a file under it.
type Draft struct {
	*os.File
	path string
	done bool
}

// NewDraft starts the file at path, making its folder if need be. Defer Discard.
func NewDraft(path string) (*Draft, error) {
	f, err := createNew(filepath.Join(filepath.Dir(path), draftPrefix+rand.Text()))
	if err != nil {
		return nil, err
	}
	return &Draft{File: f, path: path}, nil
}

// createNew makes a file, and its folder if need be. It fails with fs.ErrExist if the name is taken.
func createNew(path string) (*os.File, error) {
	// O_NONBLOCK means nothing for a file, but spares Go four system calls to set it and take it back.
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL | syscall.O_NONBLOCK
	f, err := os.OpenFile(path, flags, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, 0o666)
}

// WriteFile replaces the file at path with what write gives, through a Draft.
func WriteFile(path string, write func(io.Writer) error) error {
	return writeDraft(path, write, (*Draft).Commit)
}

func writeDraft(path string, write func(io.Writer) error, commit func(*Draft) error) error {
	draft, err := NewDraft(path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := write(draft); err != nil {
		return err
	}
	return commit(draft)
}

// fill copies exactly size bytes from r, for the file at path.
func fill(w io.Writer, path string, r io.Reader, size int64) error {
	n, err := io.Copy(w, r)
	if err == nil && n != size {
		err = fmt.Errorf("write %s: got %d bytes, want %d", path, n, size)
	}
	return err
}

// Commit gives the file its name, durably.
func (d *Draft) Commit() error { return d.commit((*os.File).Sync, os.Rename) }

// CommitEarly is Commit for one of many files that a later Commit on the same drive will refer
// to. It is safe from a power cut by the time that one returns, and on macOS far cheaper.
func (d *Draft) CommitEarly() error { return d.commit(syncToDrive, os.Rename) }

// commitNew is Commit for a name that must be free. Otherwise it fails with fs.ErrExist.
func (d *Draft) commitNew() error { return d.commit((*os.File).Sync, renameNew) }

func (d *Draft) commit(sync func(*os.File) error, rename func(from, to string) error) error {
	if err := errors.Join(sync(d.File), d.Close()); err != nil {
		return err
	}
	if err := rename(d.Name(), d.path); err != nil {
		return err
	}
	d.done = true
	return syncFolder(filepath.Dir(d.path), sync)
}

// Discard removes the file, unless it was committed.
func (d *Draft) Discard() {
	if !d.done {
		_ = d.Close()
		_ = os.Remove(d.Name())
	}
}

// SweepDrafts removes the drafts that a killed process left directly in dir.
// Nobody else may be writing there.
func SweepDrafts(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

// renameNew renames without replacing. Where there are no hard links (FAT, some network
// mounts) it takes the name with an empty file first, which a reader may glimpse.
func renameNew(from, to string) error {
	switch err := os.Link(from, to); {
	case err == nil:
		_ = os.Remove(from) // a draft left behind is never listed
		return nil
	case errors.Is(err, fs.ErrExist):
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_ = f.Close()
	return os.Rename(from, to)
}

// makeFolder is os.MkdirAll, made durable.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeFolder(parent); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncFolder(parent, syncToDrive)
}
