package backlog

import (
	"cmp"
	"slices"
	"time"
)

// RetryGrain is how close two retries' times may be and still come out in the wrong order.
const RetryGrain = 2 * time.Second

// A Lane is one job's tasks at one source. A planner attaches it to take tasks from it.
type Lane struct {
	backlog *Backlog
	source  string // empty for the lines that are no task
	ref     ref
	annex   ref // see writeBack
	waiting waiting

	open      int         // tasks that have not ended, waiting or taken
	openAt    map[int]int // of those, by depth above 0
	pages     int
	completed int
	knownGood ref
	attached  bool

	filed   int      // how many of the backlog's regroupings its tasks' sources allow for
	unfiled *unfiled // nil unless a regrouping may have moved some
}

type waiting struct {
	fresh   queue          // at depth 0, by the tasks' priority
	linked  map[int]*queue // the other fresh tasks, by depth
	retries queue          // by time
}

// unfiled has the tasks that waited in a lane when it was found to be regrouped.
type unfiled struct {
	waiting
	last ref // no later record is among them
}

// Attach returns a source's lane for a planner's use, or nil if that has no open tasks.
func (b *Backlog) Attach(source string) *Lane {
	b.lanes.evict()
	l := b.lanes.find(source)
	if l == nil || l.open == 0 {
		return nil
	}
	l.setAttached(true)
	l.checkFiling()
	return l
}

// checkFiling sets the waiting tasks aside for Refile, if a config since they were filed may have moved any.
func (l *Lane) checkFiling() {
	if l.unfiled != nil {
		return // it is checked again when those are done
	}
	b := l.backlog
	if slices.ContainsFunc(b.regroupings[l.filed:], func(moves func(string) bool) bool { return moves(l.source) }) {
		l.unfiled, l.waiting = &unfiled{l.waiting, ref(b.spool.file.size)}, waiting{}
	}
	l.filed = len(b.regroupings)
}

// Detach ends a planner's use of the lane. None of its tasks may be taken.
func (l *Lane) Detach() { l.setAttached(false) }

func (l *Lane) setAttached(attached bool) {
	was := l.dormant()
	l.attached = attached
	l.backlog.lanes.list(l, was)
}

func (l *Lane) addOpen(t *Task, n int) {
	l.countDepth(t.Trail.Depth, n)
	was := l.dormant()
	l.open += n
	l.backlog.lanes.list(l, was)
}

func (l *Lane) dormant() bool { return l.open > 0 && !l.attached && l.source != "" }

// Open counts the tasks that have not ended, taken or not.
func (l *Lane) Open() int { return l.open }

// Fresh counts the tasks that wait for their round's first attempt, and could have it now.
func (l *Lane) Fresh() (tasks int) {
	for _, q := range l.ready() {
		tasks += q.len
	}
	return tasks
}

// Retries counts the tasks that wait for another.
func (l *Lane) Retries() int { return l.waiting.retries.len }

// NextRetry is at most RetryGrain before the earliest retry is due. There must be one.
func (l *Lane) NextRetry() time.Time {
	return time.UnixMilli(int64(-l.waiting.retries.highest().priority) * RetryGrain.Milliseconds())
}

func retryPriority(due time.Time) int {
	return int(-max(due.UnixMilli(), 0) / RetryGrain.Milliseconds())
}

// Served reports whether any of the lane's tasks has completed.
func (l *Lane) Served() bool { return l.completed > 0 }

// KnownGood is the URL of a plain GET that completed, or is empty.
func (l *Lane) KnownGood() string {
	if l.knownGood == 0 {
		return ""
	}
	t, _ := l.backlog.read(l.knownGood)
	return t.URL
}

// Take takes the oldest fresh task of the highest priority. Like the others, it returns nil if there is none.
func (l *Lane) Take() *Task {
	ready := l.ready()
	if len(ready) == 0 {
		return nil
	}
	return l.takeFirst(slices.MaxFunc(ready, func(a, b *queue) int { return cmp.Compare(a.highest().priority, b.highest().priority) }))
}

// TakeAny takes any task that waits, whether its turn could come yet or not.
func (l *Lane) TakeAny() *Task { return l.takeFirst(l.waiting.anyQueue()) }

// TakeRetry takes the retry that is due first, whether it is due yet or not.
func (l *Lane) TakeRetry() *Task { return l.takeFirst(&l.waiting.retries) }

// TakeLast takes the fresh task at the far end: the newest of the lowest priority.
func (l *Lane) TakeLast() *Task {
	ready := l.ready()
	if len(ready) == 0 {
		return nil
	}
	return l.backlog.take(ready[len(ready)-1].lowest().last)
}

func (l *Lane) takeFirst(q *queue) *Task {
	if q == nil || q.len == 0 {
		return nil
	}
	return l.backlog.take(q.highest().first)
}

// Unfiled reports whether a new config may have given some of the lane's tasks to other sources. Until Refile
// has been through them, they count only as Open.
func (l *Lane) Unfiled() bool { return l.unfiled != nil }

// Refile puts up to n of those tasks in the lanes where they now belong, and counts them.
func (l *Lane) Refile(n int) (done int) {
	for b := l.backlog; l.unfiled != nil && done < n && b.Err() == nil; done++ {
		q := l.unfiled.anyQueue()
		if q == nil {
			l.unfiled = nil
			l.checkFiling()
			break
		}
		t, r := b.read(q.highest().first)
		q.remove(&b.spool, r)
		b.requeue(t)
	}
	return done
}

// queueOf returns the queue that a waiting task's record is in.
func (l *Lane) queueOf(t *Task, r ref) *queue {
	w := &l.waiting
	if l.unfiled != nil && r <= l.unfiled.last {
		w = &l.unfiled.waiting
	}
	if t.Last != nil {
		return &w.retries
	}
	return w.at(t.Trail.Depth)
}

// move counts one of the lane's tasks in another lane instead. The last to go takes along the pages that
// have ended, since follow.max_pages counts those too.
func (l *Lane) move(t *Task, to *Lane) {
	l.addOpen(t, -1)
	to.addOpen(t, 1)
	pages := t.pages()
	if l.open == 0 {
		pages = l.pages
	}
	l.pages -= pages
	to.pages += pages
}
