package journal

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/internal/record/store"
)

const (
	linesSuffix = ".jsonl.zst"
	readAhead   = 4 // objects fetched and decoded while the caller works on one
)

// Both are safe for concurrent use, and fail only on a bad option.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4<<30))
		return d
	})
)

func putLines(ctx context.Context, s store.Store, key string, lines []byte) error {
	return store.PutBytes(ctx, s, key, compressor().EncodeAll(lines, make([]byte, 0, len(lines)/4)))
}

// getLines undoes putLines. zstd's checksum shows up any damage.
func getLines(ctx context.Context, from store.Reader, key string) ([]byte, error) {
	data, err := store.ReadAll(ctx, from, key)
	if err != nil {
		return nil, store.Expected(key, err)
	}
	lines, err := decompressor().DecodeAll(data, nil)
	if err != nil {
		return nil, &store.DamageError{Key: key, Err: err}
	}
	if len(lines) == 0 {
		return nil, &store.DamageError{Key: key, Err: errors.New("it is empty")}
	}
	return lines, nil
}

// loadEach yields, in order, the items that load finds in each object. It loads a few objects
// ahead, ends at the first error, and leaves no goroutine behind.
func loadEach[O, T any](ctx context.Context, objects []O, load func(context.Context, O) ([]T, error)) iter.Seq2[T, error] {
	type loaded struct {
		items []T
		err   error
	}
	return func(yield func(T, error) bool) {
		var loading sync.WaitGroup
		defer loading.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var ahead []chan loaded
		for next := 0; next < len(objects) || len(ahead) > 0; ahead = ahead[1:] {
			for ; next < len(objects) && len(ahead) < readAhead; next++ {
				object, done := objects[next], make(chan loaded, 1)
				ahead = append(ahead, done)
				loading.Go(func() {
					items, err := load(ctx, object)
					done <- loaded{items, err}
				})
			}
			got := <-ahead[0]
			if got.err != nil {
				var none T
				yield(none, got.err)
				return
			}
			for _, item := range got.items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
