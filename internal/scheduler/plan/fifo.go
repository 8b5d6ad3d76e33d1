package plan

import (
	"container/heap"
	"slices"
	"time"
)

// A fifo is a queue: first in, first out. The zero value is empty.
type fifo[T any] struct{ items []T }

func (q *fifo[T]) len() int { return len(q.items) }
func (q *fifo[T]) push(v T) { q.items = append(q.items, v) }
func (q *fifo[T]) peek() T  { return q.items[0] }

// unpop puts v back at the head.
func (q *fifo[T]) unpop(v T) { q.items = slices.Insert(q.items, 0, v) }

func (q *fifo[T]) pop() T {
	v := q.items[0]
	clear(q.items[:1])
	q.items = q.items[1:]
	if len(q.items) == 0 {
		q.items = nil
	}
	return v
}

// An agenda is a min-heap by time: it gives out the earliest of its values first. The zero value is empty.
type agenda[T any] struct{ entries entries[T] }

func (a *agenda[T]) len() int              { return len(a.entries) }
func (a *agenda[T]) add(at time.Time, v T) { heap.Push(&a.entries, entry[T]{at, v}) }
func (a *agenda[T]) peek() T               { return a.entries[0].value }

func (a *agenda[T]) pop() T {
	v := a.peek()
	heap.Pop(&a.entries)
	return v
}

// next is the earliest time, or zero.
func (a *agenda[T]) next() time.Time {
	if len(a.entries) == 0 {
		return time.Time{}
	}
	return a.entries[0].at
}

func (a *agenda[T]) due(by time.Time) bool { return len(a.entries) > 0 && !a.entries[0].at.After(by) }

type entry[T any] struct {
	at    time.Time
	value T
}

type entries[T any] []entry[T]

func (e entries[T]) Len() int           { return len(e) }
func (e entries[T]) Less(i, j int) bool { return e[i].at.Before(e[j].at) }
func (e entries[T]) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }

func (e *entries[T]) Push(v any) {
	added, _ := v.(entry[T])
	*e = append(*e, added)
}

func (e *entries[T]) Pop() any {
	*e = slices.Delete(*e, len(*e)-1, len(*e))
	return nil
}
