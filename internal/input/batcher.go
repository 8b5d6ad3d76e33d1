package input

import (
	"iter"
	"sync"

	"github.com/heed/heed/internal/record/journal"
)

const (
	// A part is full at either of these. They depend on the rows alone, so a list that is given again
	// falls into the same parts and is stored once, unless it comes so slowly that it lingers.
	partRows  = 8192
	partBytes = 1 << 20

	// A batch has two parts, so that the scheduler can admit one while it stores the next. A request has two
	// batches, so that it can read one while it adds the other. More would be a little faster, but a row takes
	// 400 bytes of memory.
	streamedParts = 2
	sentParts     = 2 * streamedParts
	batchBytes    = 6 << 20
)

// batches yields rows as the parts of one batch after another. An error ends it.
func batches(rows iter.Seq2[journal.Task, error]) iter.Seq2[[][]journal.Task, error] {
	return func(yield func([][]journal.Task, error) bool) {
		p := batcher{most: streamedParts}
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			p.add(row)
			if p.full() && !yield(p.take(), nil) {
				return
			}
		}
		p.cut()
		if len(p.parts) > 0 {
			yield(p.take(), nil)
		}
	}
}

// A batcher gathers rows into the parts of a batch.
type batcher struct {
	most  int // parts
	parts [][]journal.Task
	bytes int // of those

	rows     []journal.Task // of the part that is not full yet
	rowBytes int
}

func (p *batcher) add(row journal.Task) {
	if len(p.rows) == 64 { // a list this long usually fills its parts
		p.rows = append(spareParts.Get().(*[partRows]journal.Task)[:0], p.rows...)
	}
	p.rows = append(p.rows, row)
	p.rowBytes += len(row.URL) + len(row.Body) + len(row.Meta)
	for name, values := range row.Header {
		for _, value := range values {
			p.rowBytes += len(name) + len(value)
		}
	}
	if len(p.rows) == partRows || p.rowBytes >= partBytes {
		p.cut()
	}
}

// cut ends a part here.
func (p *batcher) cut() {
	if len(p.rows) > 0 {
		*p = batcher{most: p.most, parts: append(p.parts, p.rows), bytes: p.bytes + p.rowBytes}
	}
}

func (p *batcher) full() bool { return len(p.parts) == p.most || p.bytes >= batchBytes }

// take removes the parts that have been cut.
func (p *batcher) take() [][]journal.Task {
	parts := p.parts
	p.parts, p.bytes = nil, 0
	return parts
}

// Parts would otherwise be a quarter of the garbage that admitting a list makes.
var spareParts = sync.Pool{New: func() any { return new([partRows]journal.Task) }}

func recycle(parts [][]journal.Task) {
	for _, part := range parts {
		if cap(part) == partRows {
			clear(part)
			spareParts.Put((*[partRows]journal.Task)(part[:partRows]))
		}
	}
}
