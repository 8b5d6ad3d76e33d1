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

// A timeHeap is a min-heap by time: it gives out the earliest of its values first. The zero value is empty.
type timeHeap[T any] []entry[T]

type entry[T any] struct {
	at    time.Time
	value T
}

func (h *timeHeap[T]) add(at time.Time, v T) { heap.Push(h, entry[T]{at, v}) }
func (h timeHeap[T]) peek() T                { return h[0].value }
func (h timeHeap[T]) due(by time.Time) bool  { return len(h) > 0 && !h[0].at.After(by) }

func (h *timeHeap[T]) pop() T {
	v := h.peek()
	heap.Pop(h)
	return v
}

// next is the earliest time, or zero.
func (h timeHeap[T]) next() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[0].at
}

// The rest is for package heap.

func (h timeHeap[T]) Len() int           { return len(h) }
func (h timeHeap[T]) Less(i, j int) bool { return h[i].at.Before(h[j].at) }
func (h timeHeap[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timeHeap[T]) Push(v any)        { *h = append(*h, v.(entry[T])) }

func (h *timeHeap[T]) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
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
