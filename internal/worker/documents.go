package worker

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/redis/ledger"
)

// How many parsed documents are kept.
const configsKept, rulesKept = 8, 1024

// A documentCache reads and parses each config, or each job's rules, once, however many tickets name it at a time.
// A key stands for one text for ever, so nothing here goes stale.
type documentCache[T any] struct {
	ledger  *ledger.Ledger
	parse   func([]byte) (T, error)
	reading slow.Mutex
	kept    *lru.Cache[string, parsed[T]]
}

// parsed is what a document's text came to. This worker would fail on it in the same way again.
type parsed[T any] struct {
	value T
	err   error
}

func newDocumentCache[T any](l *ledger.Ledger, size int, parse func([]byte) (T, error)) *documentCache[T] {
	kept, _ := lru.New[string, parsed[T]](size) // fails only for a size below 1
	return &documentCache[T]{ledger: l, parse: parse, kept: kept}
}

// get fails if the ledger cannot give the text.
func (c *documentCache[T]) get(ctx context.Context, key string) (parsed[T], error) {
	if doc, ok := c.kept.Get(key); ok {
		return doc, nil
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	doc, ok := c.kept.Get(key)
	if ok {
		return doc, nil
	}
	text, err := c.ledger.Document(ctx, key)
	if err != nil {
		return doc, err
	}
	doc.value, doc.err = c.parse(text)
	c.kept.Add(key, doc)
	return doc, nil
}
