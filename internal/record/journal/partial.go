package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// A Partial is the start of a body whose download was cut. Its bytes are in the store, as one object
// for each attempt that added to them. The zero Partial is none.
type Partial struct {
	Address   string      `json:"address,omitzero"`   // a hash of the host and path that served it
	Validator string      `json:"validator,omitzero"` // the version of the file, for If-Range
	Total     int64       `json:"total,omitzero"`     // the file's length, or -1
	Size      int64       `json:"size,omitzero"`      // how much of it is kept
	Parts     int         `json:"parts,omitzero"`
	Header    http.Header `json:"header,omitempty"` // what describes the file, which a later part may leave out
}

// Parts is where one task keeps its Partial. They are only a cache: if one is lost, the download starts again.
type Parts struct {
	Store store.Store
	Job   string
	Task  tasks.ID
}

func (s Parts) prefix() string { return Prefix(s.Job) + "parts/" + s.Task.String() + "/" }

// key has the version and the offset in it, so an object can only ever hold the bytes that belong there.
func (s Parts) key(p *Partial, offset int64) string {
	version := sha256.Sum256(fmt.Append(nil, p.Address, p.Total, p.Validator))
	return fmt.Sprintf("%s%x-%d", s.prefix(), version[:8], offset)
}

// Append stores the next size bytes of p, and returns what is then kept.
func (s Parts) Append(ctx context.Context, p Partial, part io.Reader, size int64) (*Partial, error) {
	if err := s.Store.Put(ctx, s.key(&p, p.Size), part, size); err != nil {
		return nil, err
	}
	p.Size, p.Parts = p.Size+size, p.Parts+1
	return &p, nil
}

// Open reads all that is kept of p. A missing part fails with store.ErrNotFound.
func (s Parts) Open(ctx context.Context, p *Partial) io.ReadCloser {
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(s.copy(ctx, w, p)) }()
	return r
}

func (s Parts) copy(ctx context.Context, to io.Writer, p *Partial) error {
	for offset := int64(0); offset < p.Size; {
		part, err := s.Store.Get(ctx, s.key(p, offset))
		if err != nil {
			return err
		}
		n, err := io.Copy(to, io.LimitReader(part, p.Size-offset))
		_ = part.Close()
		if err != nil {
			return err
		}
		if n == 0 {
			return store.ErrNotFound
		}
		offset += n
	}
	return nil
}

// Delete removes the task's parts, of every version.
func (s Parts) Delete(ctx context.Context) error { return s.Store.DeleteAll(ctx, s.prefix()) }

// OrNil returns nil in place of the zero Partial.
func (p *Partial) OrNil() *Partial {
	if p == nil || p.Size == 0 {
		return nil
	}
	return p
}
