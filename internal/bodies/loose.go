package bodies

import (
	"context"
	"path/filepath"

	"github.com/heed/heed/internal/store"
)

// looseWrites bounds the files open at once. It is enough for the file system to share
// each flush among many.
const looseWrites = 32

// Loose is a local run's Writer. It puts each body at its place in the delivery,
// so nothing is kept twice.
type Loose struct {
	dir   string
	turns chan struct{}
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
	d, err := store.NewDraft(filepath.Join(l.dir, filepath.FromSlash(place.Path)))
	if err != nil {
		return "", err
	}
	defer d.Discard()
	if err := d.Fill(b.Reader, b.Size); err != nil {
		return "", err
	}
	if err := d.CommitEarly(); err != nil {
		return "", err
	}
	return ref, nil
}
