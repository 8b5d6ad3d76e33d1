package plan

import (
	"fmt"
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
)

// A lane is one job's tasks at one source. A source's lanes take turns, so jobs share it fairly.
type lane struct {
	job       *Job
	source    *source
	queue     backlog.Queue
	open      int         // tasks that have not ended, in the queue or not
	contracts []*contract // of the kinds of page that have lately broken theirs
}

// load brings a task from the spool into memory. It returns nil if the spool cannot be read.
func (l *lane) load(ref backlog.Ref) *item {
	env := l.job.env
	row, err := env.Spool.Read(ref)
	if err != nil {
		env.err = err
		return nil
	}
	t, err := journal.DecodeTask(row)
	if err != nil {
		env.err = fmt.Errorf("the spool is damaged: %w", err)
		return nil
	}
	return l.newItem(t)
}

func (l *lane) newItem(t journal.Task) *item {
	j := l.job
	u, err := weburl.Parse(t.URL)
	if err != nil {
		j.env.err = fmt.Errorf("the spool is damaged: task %s: %w", t.ID, err)
		return nil
	}
	it := &item{Task: t, lane: l, home: l.source, own: u, hop: hop{url: u, at: l.source}}
	it.progress.Attempts = j.earlier[t.ID]
	delete(j.earlier, t.ID)
	j.items[it] = struct{}{}
	return it
}

func (l *lane) remove(it *item) {
	delete(l.job.items, it)
	l.open--
	if l.open == 0 {
		l.close()
	}
}

func (l *lane) close() {
	s := l.source
	delete(l.job.lanes, l)
	s.lanes = slices.DeleteFunc(s.lanes, func(other *lane) bool { return other == l })
	if !s.isActive() && len(s.lanes) == 0 {
		delete(l.job.env.sources.byName, s.name)
	}
	s.touch()
}
