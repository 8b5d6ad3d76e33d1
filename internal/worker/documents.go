package worker

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/redis/ledger"
)

// How many parsed documents are kept.
const configsKept, rulesKept = 8, 1024

// documents holds the configs and jobs' rules that tickets name. A key stands for one text for
// ever, so nothing here goes stale.
type documents struct {
	configs *shelf[*config.Config]
	rules   *shelf[*config.JobRules]
}

func newDocuments(l *ledger.Ledger, overrides config.Overrides) *documents {
	return &documents{
		configs: newShelf(l, configsKept, func(text []byte) (*config.Config, error) {
			return config.Parse("the fleet's config", text, overrides)
		}),
		rules: newShelf(l, rulesKept, func(text []byte) (*config.JobRules, error) {
			return config.ParseJob("the job's rules", text)
		}),
	}
}

// A shelf reads and parses each document of one kind once, however many tickets ask at a time.
type shelf[T any] struct {
	ledger  *ledger.Ledger
	parse   func([]byte) (T, error)
	reading slow.Mutex
	kept    *lru.Cache[string, parsed[T]]
}

// parsed is what a document's text came to. This worker would fail on it in the same way again.
type parsed[T any] struct {
	value T
	flaw  error
}

func newShelf[T any](l *ledger.Ledger, size int, parse func([]byte) (T, error)) *shelf[T] {
	kept, _ := lru.New[string, parsed[T]](size) // fails only for a size below 1
	return &shelf[T]{ledger: l, parse: parse, kept: kept}
}

// get fails if the ledger cannot give the text.
func (s *shelf[T]) get(ctx context.Context, key string) (parsed[T], error) {
	if doc, ok := s.kept.Get(key); ok {
		return doc, nil
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	doc, ok := s.kept.Get(key)
	if ok {
		return doc, nil
	}
	text, err := s.ledger.Document(ctx, key)
	if err != nil {
		return doc, err
	}
	doc.value, doc.flaw = s.parse(text)
	s.kept.Add(key, doc)
	return doc, nil
}
