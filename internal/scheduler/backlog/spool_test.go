package backlog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func wantRow(t *testing.T, s *Spool, ref Ref, want []byte) {
	t.Helper()
	if got, err := s.Read(ref); err != nil || !bytes.Equal(got, want) {
		t.Errorf("Read(%d) = %d bytes, %v; want the %d appended", ref, len(got), err, len(want))
	}
}

func TestSpoolReturnsEveryRow(t *testing.T) {
	dir := t.TempDir()
	s := NewSpool(dir)
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			rows := map[Ref][]byte{}
			for i := range 1200 {
				if i == 600 {
					i = tailSize + w
				}
				row := bytes.Repeat([]byte{byte(w + i)}, i)
				ref, err := s.Append(row)
				if err != nil {
					t.Error(err)
					return
				}
				wantRow(t, s, ref, row)
				rows[ref] = row
			}
			for ref, row := range rows {
				wantRow(t, s, ref, row)
			}
		})
	}
	writers.Wait()

	for _, ref := range []Ref{0, 1 << 40, 1 << 63} {
		if _, err := s.Read(ref); !errors.Is(err, errNoRow) {
			t.Errorf("Read(%d): %v, want %v", ref, err, errNoRow)
		}
	}
	if err := errors.Join(s.Close(), s.Close()); err != nil {
		t.Error(err)
	}
	if _, err := s.Read(1); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Read after Close: %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestSpoolOutlivesAFailedWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not-yet")
	s := NewSpool(dir)
	t.Cleanup(func() { _ = s.Close() })
	big := bytes.Repeat([]byte("x"), tailSize)
	first, err := s.Append(big)
	if err != nil {
		t.Fatalf("a small spool needs no file: %v", err)
	}
	if _, err := s.Append([]byte("lost")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("Append with nowhere to write: %v", err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	second, err := s.Append([]byte("kept"))
	if err != nil {
		t.Fatal(err)
	}
	wantRow(t, s, first, big)
	wantRow(t, s, second, []byte("kept"))
}
