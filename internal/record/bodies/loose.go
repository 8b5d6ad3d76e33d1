package bodies

import (
	"context"
	"path/filepath"

	"github.com/heed/heed/internal/record/store"
)

// looseWrites bounds the files open at once.
const looseWrites = 8

// Loose is a local run's Writer. It puts each body at its place in the delivery,
// so nothing is kept twice. Bodies that arrive together share a flush of the drive.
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
	flush, err := l.write(ctx, filepath.Join(l.dir, filepath.FromSlash(place.Path)), b)
	if err == nil {
		err = flush.Wait(ctx)
	}
	if err != nil {
		return "", err
	}
	return ref, nil
}

func (l *Loose) write(ctx context.Context, path string, b Body) (*store.Flush, error) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	d, err := store.NewDraft(path)
	if err != nil {
		return nil, err
	}
	defer d.Discard()
	if err := d.Fill(b.Reader, b.Size); err != nil {
		return nil, err
	}
	return l.group.Commit(d)
}
