package dashboard

import (
	"slices"
	"sync"
	"time"
)

// A listCache keeps lists for a multiple of the time that they took to get. A few
// sources are always fresh, and sorting a million takes only a small share of the scheduler's time.
type listCache[T any] struct {
	mu    sync.Mutex
	lists []cachedList[T]
}

type cachedList[T any] struct {
	key     string
	items   []T
	expires time.Time
}

const (
	cheapList = 20 * time.Millisecond
	listLives = 30
)

// clear makes the next lists show what an operator has just done.
func (c *listCache[T]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists = nil
}

func (c *listCache[T]) get(key string, list func() ([]T, error)) ([]T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	c.lists = slices.DeleteFunc(c.lists, func(l cachedList[T]) bool { return began.After(l.expires) })
	for _, l := range c.lists {
		if l.key == key {
			return slices.Clone(l.items), nil
		}
	}
	items, err := list()
	if took := time.Since(began); err == nil && took > cheapList {
		c.lists = append(c.lists, cachedList[T]{key, slices.Clone(items), began.Add(listLives * took)})
	}
	return items, err
}
