// Package backlog keeps the tasks that wait for their turn. Their rows lie in a [Spool], on disk,
// and a [Queue] orders references to them, so a waiting task costs a few bytes of memory.
// Nothing here is durable: a backlog is rebuilt from the store.
package backlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

const (
	tailSize  = 1 << 20 // rows gather in memory up to this size before they are written
	readAhead = 512     // one read of this size covers most rows, with their length
)

// Ref names a row of a [Spool]. No row has the zero Ref, and a later row has a greater one.
type Ref uint64

// Spool is an append-only sequence of rows in a temporary file. A small one never leaves
// memory. It is safe for concurrent use.
type Spool struct {
	dir string

	mu       sync.RWMutex
	file     *os.File // nil until the first flush
	unlinked bool
	flushed  int64  // bytes in file; always a whole number of rows
	tail     []byte // the rows after those, each behind its length as a uvarint
	closed   bool
}

// NewSpool returns an empty spool that keeps its file in dir, or in the system's temporary
// folder if dir is empty.
func NewSpool(dir string) *Spool { return &Spool{dir: dir} }

// Append adds a copy of row. If it fails, as on a full disk, the spool is unchanged and can be
// used on.
func (s *Spool) Append(row []byte) (Ref, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, fmt.Errorf("write spool: %w", fs.ErrClosed)
	}
	if len(s.tail) >= tailSize {
		if err := s.flush(); err != nil {
			return 0, fmt.Errorf("write spool: %w", err)
		}
	}
	offset := s.flushed + int64(len(s.tail))
	s.tail = append(binary.AppendUvarint(s.tail, uint64(len(row))), row...)
	return Ref(offset + 1), nil
}

func (s *Spool) flush() error {
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, "heed-spool-")
		if err != nil {
			return err
		}
		// Where an open file can lose its name, not even a killed process leaves it behind.
		s.file, s.unlinked = file, os.Remove(file.Name()) == nil
	}
	if _, err := s.file.WriteAt(s.tail, s.flushed); err != nil {
		return err
	}
	s.flushed += int64(len(s.tail))
	s.tail = s.tail[:0]
	return nil
}

// Read returns the row that ref names. The caller owns the result.
func (s *Spool) Read(ref Ref) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	row, err := s.readAt(int64(ref) - 1)
	if err != nil {
		return nil, fmt.Errorf("read spool at %d: %w", ref, err)
	}
	return row, nil
}

var errNoRow = errors.New("no row starts there")

func (s *Spool) readAt(offset int64) ([]byte, error) {
	switch {
	case s.closed:
		return nil, fs.ErrClosed
	case offset < 0 || offset >= s.flushed+int64(len(s.tail)):
		return nil, errNoRow
	case offset >= s.flushed:
		rest := s.tail[offset-s.flushed:]
		start, end, err := bounds(rest, int64(len(rest)))
		return bytes.Clone(rest[start:end]), err
	}
	head := make([]byte, min(readAhead, s.flushed-offset))
	if _, err := s.file.ReadAt(head, offset); err != nil {
		return nil, err
	}
	start, end, err := bounds(head, s.flushed-offset)
	if end <= len(head) {
		return head[start:end], err
	}
	row := make([]byte, end-start)
	_, err = s.file.ReadAt(row, offset+int64(start))
	return row, err
}

// bounds locates the row whose length begins head, and which must end within limit bytes.
func bounds(head []byte, limit int64) (start, end int, err error) {
	size, n := binary.Uvarint(head)
	if n <= 0 || size > uint64(limit-int64(n)) {
		return 0, 0, errNoRow
	}
	return n, n + int(size), nil
}

// Close discards the rows and the file. Closing twice does nothing.
func (s *Spool) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.file
	s.closed, s.file, s.tail = true, nil, nil
	if file == nil {
		return nil
	}
	err := file.Close()
	if !s.unlinked {
		err = errors.Join(err, os.Remove(file.Name()))
	}
	return err
}
