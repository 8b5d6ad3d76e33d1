package backlog

import (
	"maps"
	"math"
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// A lane gives out its tasks breadth first: one that a link led to waits until no open task could
// still find a shorter way to it. Its depth is then final, so follow.depth cuts off the same links
// in whatever order the answers come. Until then, a shorter way replaces its row; see shorten.

// reach is the greatest depth that is final. A link costs one, so a task at depth d can give no
// other a depth below d+1. A next page costs nothing.
func (l *Lane) reach() int {
	b := l.backlog
	if b.OwnRules || b.config.Policy(l.source).Any(func(r *config.Rules) bool { return r.Paginate != nil }) {
		return l.shallowest()
	}
	return l.shallowest() + 1
}

// shallowest is the least depth among the lane's open tasks, and its site's sitemaps on other hosts.
func (l *Lane) shallowest() int {
	least, linked := math.MaxInt-1, 0
	for depth, open := range l.openAt {
		least, linked = min(least, depth), linked+open
	}
	if l.open > linked || l.backlog.foreign.open[l.source] > 0 {
		return 0
	}
	return least
}

// ready returns the queues of fresh tasks whose depth is final, the shallowest first. None is empty.
func (l *Lane) ready() (queues []*queue) {
	if l.waiting.fresh.len > 0 {
		queues = append(queues, &l.waiting.fresh)
	}
	if len(l.waiting.linked) == 0 {
		return queues
	}
	reach := l.reach()
	for _, depth := range slices.Sorted(maps.Keys(l.waiting.linked)) {
		if q := l.waiting.linked[depth]; q.len > 0 && depth <= reach {
			queues = append(queues, q)
		}
	}
	return queues
}

// Deeper counts the fresh tasks that wait for shallower ones to end.
func (l *Lane) Deeper() int {
	tasks := l.waiting.fresh.len
	for _, q := range l.waiting.linked {
		tasks += q.len
	}
	return tasks - l.Fresh()
}

// at returns the queue of the fresh tasks at a depth.
func (w *waiting) at(depth int) *queue {
	if depth == 0 {
		return &w.fresh
	}
	if w.linked == nil {
		w.linked = map[int]*queue{}
	}
	if w.linked[depth] == nil {
		maps.DeleteFunc(w.linked, func(_ int, q *queue) bool { return q.len == 0 })
		w.linked[depth] = &queue{}
	}
	return w.linked[depth]
}

// anyQueue returns one that is not empty, or nil.
func (w *waiting) anyQueue() *queue {
	for _, q := range slices.AppendSeq([]*queue{&w.retries, &w.fresh}, maps.Values(w.linked)) {
		if q.len > 0 {
			return q
		}
	}
	return nil
}

func (l *Lane) countDepth(depth, n int) {
	if depth == 0 {
		return
	}
	if l.openAt == nil {
		l.openAt = map[int]int{}
	}
	l.openAt[depth] += n
	if l.openAt[depth] == 0 {
		delete(l.openAt, depth)
	}
}

// WaitsDeeper reports whether a task at a source has not been tried yet, and is known only by a way
// longer than depth.
func (b *Backlog) WaitsDeeper(source string, id tasks.ID, depth int) bool {
	l := b.lanes.find(source)
	if l == nil {
		return false
	}
	deepest := 0
	for d := range l.openAt {
		deepest = max(deepest, d)
	}
	if deepest <= depth { // as for nearly every link, which saves reading its row
		return false
	}
	e := b.table.get(id)
	if _, taken := b.taken[id]; taken || !e.is(flagOpen) || e.attempts > 0 {
		return false
	}
	t, _ := b.read(e.ref)
	return t.Trail.Depth > depth
}

// shorten replaces the row of a task that a shorter way has been found to.
func (b *Backlog) shorten(found *journal.Task) {
	if !b.WaitsDeeper(found.Source, found.ID, found.Trail.Depth) {
		return
	}
	t := b.unlink(b.table.get(found.ID).ref)
	l := b.lanes.of(t.Source)
	l.countDepth(t.Trail.Depth, -1)
	l.countDepth(found.Trail.Depth, 1)
	found.Source = t.Source // requeue moves it, if the config has
	b.requeue(&Task{Task: *found})
}

// foreignSitemaps are those that are open in another lane than that of the site which named them.
type foreignSitemaps struct {
	site map[tasks.ID]string // the source of each one's site
	open map[string]int      // by that source
}

func (f *foreignSitemaps) add(c *config.Config, t *journal.Task) {
	if !t.Trail.Foreign {
		return
	}
	site, err := weburl.Parse(t.Trail.Site)
	if err != nil {
		return
	}
	if f.site == nil {
		f.site, f.open = map[tasks.ID]string{}, map[string]int{}
	}
	f.site[t.ID] = c.SourceOf(site)
	f.open[f.site[t.ID]]++
}

// remove returns the source that the sitemap held back, or "" if the task is none of them.
func (f *foreignSitemaps) remove(id tasks.ID) (source string) {
	source, found := f.site[id]
	if !found {
		return ""
	}
	delete(f.site, id)
	f.open[source]--
	if f.open[source] == 0 {
		delete(f.open, source)
	}
	return source
}
