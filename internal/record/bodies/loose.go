package bodies

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/heed/heed/internal/record/store"
)

// looseWrites bounds the files open at once.
const looseWrites = 8

// Loose is a local run's Writer. It puts each body at its place in the delivery, so nothing is kept twice.
// No request waits for the drive: the journal does, if it is written through [Loose.SyncBefore].
type Loose struct {
	dir   string
	turns chan struct{}
	group store.Group
}

// NewLoose returns a Writer into the delivery at dir.
func NewLoose(dir string) *Loose {
	return &Loose{dir: dir, turns: make(chan struct{}, looseWrites)}
}

// Put implements Writer. A delivery holds one job, so the job's name plays no part.
func (l *Loose) Put(ctx context.Context, job string, b Body) (Ref, error) {
	ref := looseRef(b)
	place, err := ref.Place(job)
	if err != nil {
		return "", err
	}
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := l.group.Write(filepath.Join(l.dir, filepath.FromSlash(place.Path)), b.Reader, b.Size); err != nil {
		return "", err
	}
	return ref, nil
}

// SyncBefore returns a view of s whose Put first makes durable all the bodies that have been put.
// A journal that is written through it never names a body that a power cut could take.
func (l *Loose) SyncBefore(s store.Store) store.Store { return afterBodies{s, &l.group} }

type afterBodies struct {
	store.Store
	bodies *store.Group
}

func (s afterBodies) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	if err := s.bodies.Sync(); err != nil {
		return fmt.Errorf("the latest bodies may not be on the disk; stop, and run the command again to fetch them anew: %w", err)
	}
	return s.Store.Put(ctx, key, r, size)
}
