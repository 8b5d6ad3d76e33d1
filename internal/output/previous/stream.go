package previous

import (
	"context"
	"errors"
	"io"

	"github.com/heed/heed/internal/record/store"
)

// A streamWriter stores what it is given in chunks, so that no body is too large to send.
type streamWriter struct {
	put     func(object string, data []byte) error
	chunk   []byte
	written int64 // in all
}

func (w *streamWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		some := p[n:min(len(p), n+chunkSize-len(w.chunk))]
		w.chunk = append(w.chunk, some...)
		w.written += int64(len(some))
		n += len(some)
		if len(w.chunk) == chunkSize {
			err = w.flush()
		}
	}
	return n, err
}

// flush stores the chunk in hand. If that is not full, it is the last.
func (w *streamWriter) flush() error {
	if len(w.chunk) == 0 {
		return nil
	}
	chunk := w.chunk
	w.chunk = nil // a transport may still be reading it
	return w.put(chunkName((w.written-1)/chunkSize), chunk)
}

// An index is the address of one job's index.
type index struct{ job, name string }

// A streamReader reads a range of an index's stream. It fails, rather than ends, if any is missing.
type streamReader struct {
	ctx      context.Context
	from     store.Reader
	index    index
	at, left int64

	chunk   io.ReadCloser // nil between chunks
	inChunk int64         // bytes still to come from it
}

func (r *streamReader) Read(p []byte) (n int, err error) {
	if r.left <= 0 {
		return 0, io.EOF
	}
	if r.chunk == nil {
		r.inChunk = min(r.left, chunkSize-r.at%chunkSize)
		chunk, err := r.from.GetRange(r.ctx, Key(r.index.job, r.index.name, chunkName(r.at/chunkSize)), r.at%chunkSize, r.inChunk)
		if err != nil {
			return 0, err
		}
		r.chunk = chunk
	}
	n, err = r.chunk.Read(p)
	r.at, r.left, r.inChunk = r.at+int64(n), r.left-int64(n), r.inChunk-int64(n)
	switch {
	case r.inChunk == 0:
		return n, r.Close()
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *streamReader) Close() error {
	chunk := r.chunk
	r.chunk = nil
	if chunk == nil {
		return nil
	}
	return chunk.Close()
}
