package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/web/fetch"
)

// What reading a body by rules takes, in bytes of memory.
const (
	costPerByte      = 4   // the body, its text, and the strings and records that are cut from it
	costPerNode      = 128 // of an HTML tree
	costPerAttribute = 64
	denseMarkup      = 25 // for each byte of a page that is too small to be worth counting

	// negligible is the size of a body that is read without asking for room.
	negligible = 32 << 10
)

// A budget shares out the worker's memory limit: half for parsing large pages, and an eighth each for
// parsing the others and for bodies as they arrive. The rest is for garbage and all else. Large pages
// have their own share so that the others never queue behind them.
//
// A request takes room for its body first and for parsing last, and takes neither twice, so no two
// can wait for each other.
type budget struct {
	limit        int64
	large, small share
}

type share struct {
	*semaphore.Weighted
	size int64
}

// newBudget takes the runtime's memory limit in place of 0.
func newBudget(limit int64) *budget {
	limit = cmp.Or(limit, debug.SetMemoryLimit(-1))
	part := func(size int64) share { return share{semaphore.NewWeighted(size), size} }
	return &budget{limit: limit, large: part(limit / 2), small: part(limit / 8)}
}

func (b *budget) forBodies() int64 { return b.limit / 8 }

// inspect calls read with the page, once there is room for what the rules may build from its body.
func (b *budget) inspect(ctx context.Context, page content.Page, body *fetch.Body, read func(content.Page) content.Findings) content.Findings {
	if body.Size() <= negligible {
		return read(page)
	}
	r := &reservation{budget: b}
	defer r.release()
	if body.Size() > int64(len(page.Body)) {
		// A large body is loaded only if a rule reads it, so a download of any size needs no room.
		page.Full = func() ([]byte, error) {
			if err := r.takeLarge(ctx, body); err != nil {
				return nil, err
			}
			return body.Bytes()
		}
	} else if err := r.take(ctx, b.small, min(denseMarkup*body.Size(), b.small.size)); err != nil {
		return content.Findings{Verdict: fetch.Judge(err)}
	}
	found := read(page)
	if r.tooLarge != nil {
		return content.Findings{Verdict: tooLarge(r.tooLarge.Error())}
	}
	return found
}

// A reservation is the room that one page holds while it is read.
type reservation struct {
	*budget
	from     share
	held     int64
	tooLarge error // set if the page can never have room
}

func (r *reservation) takeLarge(ctx context.Context, body *fetch.Body) error {
	var size markupSize
	if _, err := io.Copy(&size, body.Reader()); err != nil {
		return err
	}
	if size.cost() > r.large.size {
		r.tooLarge = fmt.Errorf("the rules would need about %s of memory for this page of %s, and one page may have %s, half of the worker's limit; raise its memory and GOMEMLIMIT",
			humanize.IBytes(uint64(size.cost())), humanize.IBytes(uint64(body.Size())), humanize.IBytes(uint64(r.large.size)))
		return r.tooLarge
	}
	// Parsing more pages at once than there are cores takes more memory and no less time.
	return r.take(ctx, r.large, max(size.cost(), r.large.size/int64(runtime.GOMAXPROCS(0))))
}

func (r *reservation) take(ctx context.Context, from share, amount int64) error {
	if err := from.Acquire(ctx, amount); err != nil {
		return err
	}
	r.from, r.held = from, amount
	return nil
}

func (r *reservation) release() {
	if r.held > 0 {
		r.from.Release(r.held)
	}
}

// A markupSize counts what decides the size of a body's tree.
type markupSize struct {
	bytes, nodes, attributes int64
	json                     bool // so any markup is inside its strings
}

func (m *markupSize) Write(p []byte) (int, error) {
	if m.bytes == 0 {
		start := bytes.TrimLeft(p, "\uFEFF \t\r\n")
		m.json = bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
	}
	m.bytes += int64(len(p))
	if m.json {
		return len(p), nil
	}
	count := func(mark string) int64 { return int64(bytes.Count(p, []byte(mark))) }
	tags := count("<")
	elements, texts := tags-count("</"), tags-count("><")
	m.nodes += elements + texts
	m.attributes += count("=")
	return len(p), nil
}

func (m *markupSize) cost() int64 {
	return costPerByte*m.bytes + costPerNode*m.nodes + costPerAttribute*m.attributes
}
