package backlog

import "math/rand/v2"

// A queue orders records of a spool: higher priority first, and first in, first out within a priority. It
// takes memory only for each distinct priority. The zero value is empty.
type queue struct {
	root *level
	len  int
}

// A level is the records of one priority, as a doubly linked list in the spool, and is never empty. The
// links that lead out of first and last mean nothing, so taking either costs no write. Levels form a treap,
// so a list that gives every task a priority of its own still costs logarithmic time.
type level struct {
	priority      int
	first, last   ref
	weight        uint32 // random; no level outweighs its parent
	lower, higher *level
}

// push puts a record that is in no queue behind all others of its priority.
func (q *queue) push(s *spool, r ref, priority int) {
	var previous ref
	if l := *q.find(priority); l != nil {
		previous, l.last = l.last, r
		s.set(previous, nextAt, int64(r))
	} else {
		q.root = q.root.with(&level{priority: priority, first: r, last: r, weight: rand.Uint32()})
	}
	s.set(r, previousAt, int64(previous), 0, int64(priority))
	q.len++
}

// remove takes out a record that is in the queue.
func (q *queue) remove(s *spool, r record) {
	link := q.find(r.priority)
	switch l := *link; {
	case l == nil: // the spool has failed
		return
	case l.first == l.last:
		*link = join(l.lower, l.higher)
	case r.ref == l.first:
		l.first = r.next
	case r.ref == l.last:
		l.last = r.previous
	default:
		s.set(r.previous, nextAt, int64(r.next))
		s.set(r.next, previousAt, int64(r.previous))
	}
	q.len--
}

// highest returns the level whose first record is the head of a queue that is not empty.
func (q *queue) highest() *level {
	l := q.root
	for l.higher != nil {
		l = l.higher
	}
	return l
}

// lowest returns the level whose last record is the far end of a queue that is not empty.
func (q *queue) lowest() *level {
	l := q.root
	for l.lower != nil {
		l = l.lower
	}
	return l
}

// find returns the link to a priority's level, which is nil if there is none.
func (q *queue) find(priority int) **level {
	link := &q.root
	for *link != nil && (*link).priority != priority {
		if priority < (*link).priority {
			link = &(*link).lower
		} else {
			link = &(*link).higher
		}
	}
	return link
}

// with adds a level to the tree under l, and returns that tree's new root.
func (l *level) with(added *level) *level {
	switch {
	case l == nil:
		return added
	case added.priority < l.priority:
		l.lower = l.lower.with(added)
		if child := l.lower; child.weight > l.weight {
			l.lower, child.higher = child.higher, l
			return child
		}
	default:
		l.higher = l.higher.with(added)
		if child := l.higher; child.weight > l.weight {
			l.higher, child.lower = child.lower, l
			return child
		}
	}
	return l
}

// join makes one tree of two. All of lower's priorities are below higher's.
func join(lower, higher *level) *level {
	switch {
	case lower == nil:
		return higher
	case higher == nil:
		return lower
	case lower.weight > higher.weight:
		lower.higher = join(lower.higher, higher)
		return lower
	}
	higher.lower = join(lower, higher.lower)
	return higher
}
