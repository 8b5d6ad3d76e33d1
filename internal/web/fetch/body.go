package fetch

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/heed/heed/pkg/classify"
)

const (
	// inMemory is how much of a body is held in memory. The rest spills to a file.
	inMemory = 1 << 20
	// maxPooled keeps a few large pages from making every buffer large.
	maxPooled = 256 << 10
)

var (
	errOverLimit = errors.New("the body is past its limit")

	buffers = sync.Pool{New: func() any { return new(make([]byte, 0, 8<<10)) }}
)

// A Body is the content of an answer. It and all that it returns are valid
// until the Response is closed. A nil Body is empty.
type Body struct {
	memory []byte
	pooled *[]byte
	spill  *spill
	cut    bool
	owner  *exchange // is asked for room, if set
}

// A spill is the part of a body that is not in memory.
type spill struct {
	file   *os.File
	linked bool // the system could not remove it while open
	size   int64
	sum    hash.Hash // of the whole body
}

// Size returns the body's length.
func (b *Body) Size() int64 {
	switch {
	case b == nil:
		return 0
	case b.spill == nil:
		return int64(len(b.memory))
	}
	return int64(len(b.memory)) + b.spill.size
}

// SHA256 returns the body's hash, in hex.
func (b *Body) SHA256() string {
	if b != nil && b.spill != nil {
		return hex.EncodeToString(b.spill.sum.Sum(nil))
	}
	data, _ := b.Head()
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Head returns the first MiB without copying it, and whether that is less than
// the server meant to send.
func (b *Body) Head() (data []byte, partial bool) {
	if b == nil {
		return nil, false
	}
	return b.memory, b.spill != nil || b.cut
}

// Reader returns a new reader of the whole body.
func (b *Body) Reader() io.Reader {
	data, _ := b.Head()
	if b == nil || b.spill == nil {
		return bytes.NewReader(data)
	}
	return io.MultiReader(bytes.NewReader(data), io.NewSectionReader(b.spill.file, 0, b.spill.size))
}

// Bytes returns the whole body. Only a large one is copied.
func (b *Body) Bytes() ([]byte, error) {
	if b == nil || b.spill == nil {
		data, _ := b.Head()
		return data, nil
	}
	all := make([]byte, b.Size())
	if _, err := io.ReadFull(b.Reader(), all); err != nil {
		return nil, diskFailure(err)
	}
	return all, nil
}

func newBody() *Body {
	pooled, _ := buffers.Get().(*[]byte)
	return &Body{memory: (*pooled)[:0], pooled: pooled}
}

// fill reads r to its end, or to one byte past limit. What was read is kept.
func (b *Body) fill(r io.Reader, limit int64) error {
	for len(b.memory) < inMemory {
		held := len(b.memory)
		if held >= maxPooled && b.owner != nil {
			if err := b.owner.takeRoom(); err != nil {
				return err
			}
		}
		if held == cap(b.memory) {
			b.memory = slices.Grow(b.memory, min(held, inMemory-held))
		}
		n, err := r.Read(b.memory[held:min(int64(cap(b.memory)), inMemory, limit+1)])
		b.memory = b.memory[:held+n]
		if done, err := b.ended(err, limit); done {
			return err
		}
	}
	chunk := make([]byte, 64<<10)
	for {
		n, err := r.Read(chunk[:min(int64(len(chunk)), limit+1-b.Size())])
		if err := b.overflow(chunk[:n]); err != nil {
			return diskFailure(err)
		}
		if done, err := b.ended(err, limit); done {
			return err
		}
	}
}

func (b *Body) ended(readErr error, limit int64) (bool, error) {
	switch {
	case b.Size() > limit:
		return true, errOverLimit
	case errors.Is(readErr, io.EOF):
		return true, nil
	}
	return readErr != nil, readErr
}

func (b *Body) overflow(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if b.spill == nil {
		file, err := os.CreateTemp("", "heed-body-")
		if err != nil {
			return err
		}
		// Removed at once, it cannot outlive a killed process.
		b.spill = &spill{file: file, linked: os.Remove(file.Name()) != nil, sum: sha256.New()}
		_, _ = b.spill.sum.Write(b.memory)
	}
	n, err := b.spill.file.Write(p)
	b.spill.size += int64(n)
	_, _ = b.spill.sum.Write(p[:n])
	return err
}

func (b *Body) free() {
	if b == nil || b.pooled == nil {
		return
	}
	if cap(b.memory) <= maxPooled {
		*b.pooled = b.memory
	}
	buffers.Put(b.pooled)
	if b.spill != nil {
		_ = b.spill.file.Close()
		if b.spill.linked {
			_ = os.Remove(b.spill.file.Name())
		}
	}
	*b = Body{}
}

func diskFailure(err error) error {
	f := fail(classify.Transport, classify.CodeResources, "a large body could not be kept in a temporary file: "+err.Error())
	f.verdict.Scope, f.cause = classify.ScopeWorker, err
	return f
}
