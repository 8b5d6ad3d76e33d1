package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A folder is a store with a file for each object. Several processes may share it.
type folder struct{ root string }

// OpenFolder opens the store in dir, which it makes if need be.
func OpenFolder(dir string) (Store, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		err = makeFolder(root)
	}
	if err == nil {
		err = checkFormat(context.Background(), folder{root})
	}
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", dir, err)
	}
	return folder{root}, nil
}

// folderOf reads file:///abs, file://localhost/abs, file:///C:/abs, file://./rel and file:rel.
func folderOf(u *url.URL) (string, error) {
	dir := u.Opaque + u.Path
	switch {
	case u.Host != "" && u.Host != "localhost":
		dir = u.Host + dir
	case filepath.VolumeName(strings.TrimPrefix(dir, "/")) != "":
		dir = strings.TrimPrefix(dir, "/")
	}
	if dir == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", fmt.Errorf("%w %q: want file:///PATH", ErrBadURL, u.Redacted())
	}
	return filepath.FromSlash(dir), nil
}

// path is the only way from a key to a file name.
func (f folder) path(ctx context.Context, key string) (string, error) {
	if err := ValidKey(key); err != nil {
		return "", err
	}
	name, err := filepath.Localize(key)
	if err != nil {
		return "", fmt.Errorf("%w %q", ErrBadKey, key)
	}
	return filepath.Join(f.root, name), ctx.Err()
}

// present fails when the folder has been moved, unmounted or emptied. Such a store is down:
// taking it for a new one would lose the record.
func (f folder) present() error {
	if _, err := os.Stat(filepath.Join(f.root, formatKey)); err != nil {
		return fmt.Errorf("the store's folder is gone: %w", err)
	}
	return nil
}

func (f folder) open(ctx context.Context, key string) (*os.File, error) {
	name, err := f.path(ctx, key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err := f.present(); err != nil && key != formatKey {
			return nil, err
		}
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return file, nil
}

func (f folder) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	file, err := f.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f folder) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := validRange(key, offset, length); err != nil {
		return nil, err
	}
	file, err := f.open(ctx, key)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		offset, err = file.Seek(min(offset, size), io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return FileRange{&io.LimitedReader{R: file, N: min(length, size-offset)}, file}, nil
}

// A FileRange is what a folder's GetRange returns. N is its exact size, and R is the file, which the
// system can send to a socket without a copy.
type FileRange struct {
	*io.LimitedReader
	io.Closer
}

func (f folder) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := errors.Join(validPrefix(prefix), f.present()); err != nil {
			yield("", err)
			return
		}
		dir, start := path.Split(prefix)
		f.walk(ctx, dir, start, yield)
	}
}

func (f folder) Objects(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for key, err := range f.List(ctx, prefix) {
			if err != nil {
				yield(Object{}, err)
				return
			}
			switch info, err := os.Stat(filepath.Join(f.root, filepath.FromSlash(key))); {
			case errors.Is(err, fs.ErrNotExist): // deleted since it was listed
			case err != nil:
				yield(Object{}, err)
				return
			case !yield(Object{key, info.Size()}, nil):
				return
			}
		}
	}
}

// walk yields the keys under dir whose next name begins with start, and reports whether to go on.
func (f folder) walk(ctx context.Context, dir, start string, yield func(string, error) bool) bool {
	entries, err := os.ReadDir(filepath.Join(f.root, filepath.FromSlash(dir)))
	if errors.Is(err, fs.ErrNotExist) {
		return true
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		yield("", err)
		return false
	}
	var names []string
	for _, e := range entries {
		name := e.Name()
		if name[0] == '.' || !strings.HasPrefix(name, start) {
			continue
		}
		if e.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	slices.Sort(names) // with its slash, a folder sorts where its keys do
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			if !f.walk(ctx, dir+name, "", yield) {
				return false
			}
		} else if !yield(dir+name, nil) {
			return false
		}
	}
	return true
}

func (f folder) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	return f.write(ctx, key, r, size, (*Draft).Commit)
}

func (f folder) Create(ctx context.Context, key string, data []byte) error {
	err := f.write(ctx, key, bytes.NewReader(data), int64(len(data)), (*Draft).commitNew)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", key, ErrExists)
	}
	return err
}

func (f folder) write(ctx context.Context, key string, r io.Reader, size int64, commit func(*Draft) error) error {
	name, err := f.path(ctx, key)
	if err == nil && key != formatKey {
		err = f.present()
	}
	if err != nil {
		return err
	}
	return writeDraft(name, func(w io.Writer) error { return fill(w, name, r, size) }, commit)
}

func (f folder) Delete(ctx context.Context, key string) error {
	name, err := f.path(ctx, key)
	if err != nil {
		return err
	}
	if err = os.Remove(name); errors.Is(err, fs.ErrNotExist) {
		return f.present()
	}
	return err
}

func (f folder) DeleteAll(ctx context.Context, prefix string) error {
	if err := errors.Join(validFolder(prefix), f.present()); err != nil {
		return err
	}
	name, err := f.path(ctx, strings.TrimSuffix(prefix, "/"))
	if err != nil {
		return err
	}
	return os.RemoveAll(name)
}

func (f folder) URL(key string) string {
	u := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(f.root), key)}
	return u.String()
}
