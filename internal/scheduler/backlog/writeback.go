package backlog

import (
	"encoding/binary"
	"math/rand/v2"
)

// The body of a lane's record has the ref of its annex, room for its state, and its source's name. A state that
// outgrows the room, through tasks at many depths or priorities, goes to the annex: a record of its own.
const (
	stateAt = 8
	nameAt  = 104

	// largestState is in bytes. A lane with more stays in memory, since each task that joined it would move them all.
	largestState = 2 << 10
)

// writeBack stores the lane's state in the spool, unless that is too large, and reports which.
func (l *Lane) writeBack() (stored bool) {
	s := &l.backlog.spool
	state := l.appendState(make(numbers, 0, nameAt-stateAt))
	if len(state) > largestState {
		return false
	}
	if l.annex == 0 && len(state) <= nameAt-stateAt {
		s.file.write(l.ref.offset()+headerSize+stateAt, state)
		return true
	}
	if l.annex == 0 || len(state) > len(s.read(l.annex).body) {
		l.annex = s.add(make([]byte, 2*len(state)))
		s.set(l.ref, headerSize, int64(l.annex))
	}
	s.file.write(l.annex.offset()+headerSize, state)
	return true
}

// readBack undoes writeBack. If the spool fails, the lane stays empty.
func (l *Lane) readBack() {
	s := &l.backlog.spool
	body := s.read(l.ref).body
	if len(body) < nameAt {
		return
	}
	state := numbers(body[stateAt:nameAt])
	l.annex = ref(binary.LittleEndian.Uint64(body))
	if l.annex != 0 {
		state = s.read(l.annex).body
	}
	l.takeState(&state)
}

// numbers are varints, one after another. A zero ends each list among them.
type numbers []byte

func (n numbers) with(values ...int) numbers {
	for _, v := range values {
		n = binary.AppendVarint(n, int64(v))
	}
	return n
}

// take returns the first, or zero if there is none.
func (n *numbers) take() int {
	v, size := binary.Varint(*n)
	*n = (*n)[max(size, 0):]
	return int(v)
}

func (l *Lane) appendState(n numbers) numbers {
	n = n.with(l.open, l.pages, l.filed, l.completed, int(l.knownGood))
	for depth, open := range l.openAt {
		n = n.with(depth, open)
	}
	n = l.waiting.appendState(n.with(0))
	if l.unfiled == nil {
		return n.with(0)
	}
	return l.unfiled.appendState(n.with(int(l.unfiled.last)))
}

func (l *Lane) takeState(n *numbers) {
	l.open, l.pages, l.filed, l.completed, l.knownGood = n.take(), n.take(), n.take(), n.take(), ref(n.take())
	for depth := n.take(); depth != 0; depth = n.take() {
		l.countDepth(depth, n.take())
	}
	l.waiting.takeState(n)
	if last := ref(n.take()); last != 0 {
		l.unfiled = &unfiled{last: last}
		l.unfiled.takeState(n)
	}
}

func (w *waiting) appendState(n numbers) numbers {
	n = w.retries.appendState(w.fresh.appendState(n))
	for depth, q := range w.linked {
		n = q.appendState(n.with(depth))
	}
	return n.with(0)
}

func (w *waiting) takeState(n *numbers) {
	w.fresh.takeState(n)
	w.retries.takeState(n)
	for depth := n.take(); depth != 0; depth = n.take() {
		w.at(depth).takeState(n)
	}
}

func (q *queue) appendState(n numbers) numbers { return q.root.appendState(n.with(q.len)).with(0) }

func (q *queue) takeState(n *numbers) {
	q.len = n.take()
	for first := ref(n.take()); first != 0; first = ref(n.take()) {
		q.root = q.root.with(&level{first: first, last: ref(n.take()), priority: n.take(), weight: rand.Uint32()})
	}
}

// appendState adds the levels of the tree under l, but stops once they are too many to store.
func (l *level) appendState(n numbers) numbers {
	if l == nil || len(n) > largestState {
		return n
	}
	return l.higher.appendState(l.lower.appendState(n.with(int(l.first), int(l.last), l.priority)))
}
