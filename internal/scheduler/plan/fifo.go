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
type agenda[T any] []entry[T]

type entry[T any] struct {
	at    time.Time
	value T
}

func (a *agenda[T]) add(at time.Time, v T) { heap.Push(a, entry[T]{at, v}) }
func (a agenda[T]) peek() T                { return a[0].value }
func (a agenda[T]) due(by time.Time) bool  { return len(a) > 0 && !a[0].at.After(by) }

func (a *agenda[T]) pop() T {
	v := a.peek()
	heap.Pop(a)
	return v
}

// next is the earliest time, or zero.
func (a agenda[T]) next() time.Time {
	if len(a) == 0 {
		return time.Time{}
	}
	return a[0].at
}

// The rest is for package heap.

func (a agenda[T]) Len() int           { return len(a) }
func (a agenda[T]) Less(i, j int) bool { return a[i].at.Before(a[j].at) }
func (a agenda[T]) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda[T]) Push(v any)        { *a = append(*a, v.(entry[T])) }

func (a *agenda[T]) Pop() any {
	*a = slices.Delete(*a, len(*a)-1, len(*a))
	return nil
}

// find returns the first item that fits, or nil.
func find[T any](items []*T, fits func(*T) bool) *T {
	if i := slices.IndexFunc(items, fits); i >= 0 {
		return items[i]
	}
	return nil
}

// sum adds up a count of each item.
func sum[T any, N int | float64](items []T, count func(T) N) (n N) {
	for _, item := range items {
		n += count(item)
	}
	return n
}
