package recheck

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/heed/heed/internal/record/store"
)

// An overlay takes all writes, and shows them on top of a store that is only read.
type overlay struct {
	store.Store
	under store.Reader
}

func (o overlay) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	r, err := o.Store.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return o.under.Get(ctx, key)
	}
	return r, err
}

func (o overlay) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	r, err := o.Store.GetRange(ctx, key, offset, length)
	if errors.Is(err, store.ErrNotFound) {
		return o.under.GetRange(ctx, key, offset, length)
	}
	return r, err
}

func (o overlay) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var keys []string
		for _, layer := range []store.Reader{o.under, o.Store} {
			for key, err := range layer.List(ctx, prefix) {
				if err != nil {
					yield("", err)
					return
				}
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if !yield(key, nil) {
				return
			}
		}
	}
}
