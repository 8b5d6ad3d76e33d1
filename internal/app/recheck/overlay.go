package recheck

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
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
	return store.Keys(o.Objects(ctx, prefix))
}

func (o overlay) Objects(ctx context.Context, prefix string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		shown := map[string]store.Object{}
		for _, layer := range []store.Reader{o.under, o.Store} {
			for object, err := range layer.Objects(ctx, prefix) {
				if err != nil {
					yield(store.Object{}, err)
					return
				}
				shown[object.Key] = object
			}
		}
		for _, key := range slices.Sorted(maps.Keys(shown)) {
			if !yield(shown[key], nil) {
				return
			}
		}
	}
}
