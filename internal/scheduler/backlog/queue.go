package backlog

import (
	"encoding/binary"
	"math/rand/v2"
)

// Queue orders refs: higher priority first, and first in, first out within a priority. The zero
// value is an empty queue, and an empty queue holds no memory. It is not safe for concurrent use.
type Queue struct {
	root *level
	len  int
}

// A level holds the refs of one priority, and is never empty. Levels form a treap, so a list
// that gives every task a priority of its own still costs logarithmic time.
type level struct {
	priority      int
	first, last   Ref
	gaps          []byte // from each ref to the next, as varints: half the size of the refs, or less
	weight        uint32 // random; no level outweighs its parent
	lower, higher *level
}

// Len returns the number of refs in the queue.
func (q *Queue) Len() int { return q.len }

// Push adds ref behind all others of its priority.
func (q *Queue) Push(ref Ref, priority int) {
	q.root = q.root.with(ref, priority)
	q.len++
}

// Top returns the priority of the ref that [Queue.Pop] would return.
func (q *Queue) Top() (priority int, ok bool) {
	if q.root == nil {
		return 0, false
	}
	return (*q.highest()).priority, true
}

// Pop removes and returns the oldest ref of the highest priority.
func (q *Queue) Pop() (Ref, bool) {
	if q.root == nil {
		return 0, false
	}
	link := q.highest()
	l := *link
	ref := l.first
	if len(l.gaps) == 0 {
		*link = l.lower
	} else {
		gap, size := binary.Uvarint(l.gaps)
		l.first, l.gaps = ref+Ref(gap), l.gaps[size:]
	}
	q.len--
	return ref, true
}

// PopLast removes and returns the ref at the far end: the newest of the lowest priority.
func (q *Queue) PopLast() (Ref, bool) {
	if q.root == nil {
		return 0, false
	}
	link := q.lowest()
	l := *link
	ref := l.last
	if len(l.gaps) == 0 {
		*link = l.higher
	} else {
		start := len(l.gaps) - 1
		for start > 0 && l.gaps[start-1] >= 0x80 { // which marks every byte of a varint but its last
			start--
		}
		gap, _ := binary.Uvarint(l.gaps[start:])
		l.last, l.gaps = ref-Ref(gap), l.gaps[:start]
	}
	q.len--
	return ref, true
}

func (q *Queue) highest() **level {
	link := &q.root
	for (*link).higher != nil {
		link = &(*link).higher
	}
	return link
}

func (q *Queue) lowest() **level {
	link := &q.root
	for (*link).lower != nil {
		link = &(*link).lower
	}
	return link
}

// with adds ref to the tree under l, and returns that tree's new root.
func (l *level) with(ref Ref, priority int) *level {
	switch {
	case l == nil:
		return &level{priority: priority, first: ref, last: ref, weight: rand.Uint32()}
	case priority < l.priority:
		child := l.lower.with(ref, priority)
		l.lower = child
		if child.weight > l.weight {
			l.lower, child.higher = child.higher, l
			return child
		}
	case priority > l.priority:
		child := l.higher.with(ref, priority)
		l.higher = child
		if child.weight > l.weight {
			l.higher, child.lower = child.lower, l
			return child
		}
	default:
		l.last, l.gaps = ref, binary.AppendUvarint(l.gaps, uint64(ref-l.last))
	}
	return l
}
