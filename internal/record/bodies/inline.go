package bodies

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/heed/heed/internal/record/store"
)

// A worker reports a page only once its body is stored, and its source waits for that report. So at a polite
// pace a Packer never has two bodies at once, and each costs a request to the store. Such a body can instead
// travel inside its Ref to the scheduler, which packs it before it journals the page.

// MaxInline is the size of the largest body that may travel in its Ref.
const MaxInline = 256 << 10

const inlineMark = " ="

// Inline returns a Ref that holds the body itself. It has no Place until a Pack has taken it.
func Inline(b Body) (Ref, error) {
	data := make([]byte, b.Size)
	if _, err := io.ReadFull(b.Reader, data); err != nil {
		return "", fmt.Errorf("read the body of task %s: %w", b.ID, err)
	}
	return looseRef(b) + Ref(inlineMark+base64.StdEncoding.EncodeToString(data)), nil
}

// A Pack gathers one job's inline bodies into one object. The zero value is empty.
type Pack struct {
	name string
	data []byte
}

// Size is the bytes that it holds.
func (p *Pack) Size() int { return len(p.data) }

// Take returns the Ref that an inline body will have once the pack is written. Any other Ref it returns as it is.
func (p *Pack) Take(r Ref) Ref {
	loose, encoded, inline := strings.Cut(string(r), inlineMark)
	if !inline {
		return r
	}
	data, err := base64.StdEncoding.AppendDecode(p.data, []byte(encoded))
	if err != nil {
		return Ref(loose) // which a delivery finds missing
	}
	if p.name == "" {
		p.name = packName()
	}
	packed := Ref(loose).packedAt(p.name, int64(len(p.data)))
	p.data = data
	return packed
}

// Write stores the pack, unless it is empty. After an error it may be called again.
func (p *Pack) Write(ctx context.Context, s store.Store, job string) error {
	if p.name == "" {
		return nil
	}
	return store.PutBytes(ctx, s, packKey(job, p.name), p.data)
}
