package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	gzipMark = "\x1f\x8b"
	zipMark  = "PK\x03\x04"
)

// unpack undoes gzip, and returns the content with a copy of its first bytes.
func unpack(source io.Reader) (content io.Reader, head string, err error) {
	packed := &meter{source: source}
	content, head, err = peek(packed)
	// Twice, as a server that compresses a .gz file leaves it.
	for layer := 0; layer < 2 && err == nil && strings.HasPrefix(head, gzipMark); layer++ {
		var unzipped *gzip.Reader
		unzipped, err = gzip.NewReader(content)
		if err != nil {
			return nil, "", damaged(err)
		}
		content, head, err = peek(&unpacker{packed: packed, unpacked: meter{source: unzipped}})
	}
	return content, head, err
}

// peek waits for no more than the shortest line that can hold a URL.
func peek(source io.Reader) (content io.Reader, head string, err error) {
	r := bufio.NewReaderSize(&sticky{source: source}, bufferSize)
	for size := 4; size <= 16; size++ {
		data, err := r.Peek(size)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, "", err
		}
		if err != nil || bytes.ContainsAny(data, "\r\n") {
			break
		}
	}
	data, _ := r.Peek(min(r.Buffered(), 512)) // cannot fail
	return r, string(data), nil
}

// An unpacker reads a gzip stream within maxPackRatio.
type unpacker struct {
	packed   *meter
	unpacked meter
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.unpacked.Read(p)
	switch {
	case packedTooWell(u.packed.bytes, u.unpacked.bytes):
		return 0, errPacked
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, errPacked):
		return n, err
	}
	return n, damaged(err)
}

func damaged(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short: %w", err)
}
