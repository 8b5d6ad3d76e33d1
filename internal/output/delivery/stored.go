package delivery

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

// readyObject is written after the rest of a stored baseline.
const readyObject = "ready"

var baselineFiles = append([]string{AcceptFile}, MemoryFiles...)

// BaselinePrefix starts the keys of a job's baseline in a fleet's store. With one there, every delivery of
// the job reports the same changes, and so do the fleet's alerts.
func BaselinePrefix(job string) string { return journal.Prefix(job) + "baseline/" }

// IsBaselineObject reports whether a stored baseline may have an object of that name.
func IsBaselineObject(name string) bool {
	return name == readyObject || slices.Contains(baselineFiles, name)
}

// HasBaseline reports whether a job has a whole baseline in the store.
func HasBaseline(ctx context.Context, from store.Reader, job string) (bool, error) {
	return store.Has(ctx, from, BaselinePrefix(job)+readyObject)
}

// A Put stores one object.
type Put func(name string, content io.Reader, size int64) error

// PutUnder stores objects under a prefix.
func PutUnder(ctx context.Context, to store.Store, prefix string) Put {
	return func(name string, content io.Reader, size int64) error { return to.Put(ctx, prefix+name, content, size) }
}

// Send stores the baseline, object by object.
func (b Baseline) Send(put Put) error {
	if err := Upload(b.dir, put); err != nil {
		return err
	}
	return put(readyObject, strings.NewReader(""), 0)
}

// Fetch sets the baseline to the files that Upload has stored under a prefix.
func (b Baseline) Fetch(ctx context.Context, from store.Reader, prefix string) error {
	return b.fill(func(dir string) error {
		for _, name := range baselineFiles {
			content, err := from.Get(ctx, prefix+name)
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			err = store.WriteFile(filepath.Join(dir, name), func(to io.Writer) error { return copyBody(to, content) })
			if err := errors.Join(err, content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

// adopt sets the baseline to a job's own, unless there is one already or the job has none.
func (b Baseline) adopt(ctx context.Context, from store.Reader, job string) error {
	if b.Exists() {
		return nil
	}
	if stored, err := HasBaseline(ctx, from, job); !stored {
		return err
	}
	return b.Fetch(ctx, from, BaselinePrefix(job))
}

// Upload stores the files of a baseline that dir has.
func Upload(dir string, put Put) error {
	for _, name := range baselineFiles {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := readFile(path, func(content io.Reader) error { return put(name, content, info.Size()) }); err != nil {
			return err
		}
	}
	return nil
}
