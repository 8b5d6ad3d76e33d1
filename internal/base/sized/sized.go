// Package sized reads a stream whose length is known beforehand.
package sized

import (
	"errors"
	"fmt"
	"io"
)

// ErrShort is the [io.ErrUnexpectedEOF] of a stream that ended in good order, and too soon.
var ErrShort = fmt.Errorf("%w", io.ErrUnexpectedEOF)

// A Reader reads just Left bytes. Unlike an [io.LimitedReader], it fails with
// [ErrShort] if there are fewer.
type Reader struct {
	From io.Reader
	Left int64
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.Left == 0 {
		return 0, io.EOF
	}
	n, err := r.From.Read(p[:min(int64(len(p)), r.Left)])
	r.Left -= int64(n)
	switch {
	case r.Left == 0:
		return n, io.EOF
	case errors.Is(err, io.EOF):
		return n, fmt.Errorf("the last %d bytes are missing: %w", r.Left, ErrShort)
	}
	return n, err
}
