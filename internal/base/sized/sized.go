// Package sized reads a stream whose length is known beforehand.
package sized

import (
	"errors"
	"fmt"
	"io"
)

// A Reader reads just Left bytes. Unlike an [io.LimitedReader], it fails with
// [io.ErrUnexpectedEOF] if there are fewer.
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
		return n, fmt.Errorf("the last %d bytes are missing: %w", r.Left, io.ErrUnexpectedEOF)
	}
	return n, err
}
