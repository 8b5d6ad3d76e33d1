package plan

import (
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan/health"
	"github.com/heed/heed/pkg/tasks"
)

// A lane is one job's tasks at one active source. Every job that has open tasks there has one.
type lane struct {
	job       *Job
	source    *source
	tasks     *backlog.Lane
	contracts []*contract // of the kinds of page that have lately broken theirs
	groups    []string    // those of the source's that the job's journal has been told of
}

// laneAt returns the job's lane at a source, and opens it if need be. It is nil if the job has no open task there.
func (j *Job) laneAt(s *source) *lane {
	if l := find(s.lanes, func(l *lane) bool { return l.job == j }); l != nil {
		return l
	}
	waiting := j.backlog.Attach(s.name)
	if waiting == nil {
		return nil
	}
	l := &lane{job: j, source: s, tasks: waiting}
	s.lanes = append(s.lanes, l)
	j.lanes[l] = true
	if waiting.Unfiled() {
		j.unfiled.push(l)
	}
	if waiting.Served() {
		s.health.RestoreServed(pageAt(waiting.KnownGood()))
	}
	s.touch()
	return l
}

func pageAt(address string) *health.Page {
	u, err := weburl.Parse(address)
	if err != nil {
		return nil
	}
	return &health.Page{Task: tasks.Task{URL: address}, URL: u}
}

// load makes an item of a task that has been taken from the backlog. It returns nil for nil, which is what a
// backlog that has failed gives.
func (l *lane) load(t *backlog.Task) *item {
	if t == nil {
		return nil
	}
	u, _ := weburl.Parse(t.URL) // as the backlog has, to file it
	it := &item{Task: t.Task, lane: l, home: l.source, own: u, hop: hop{url: u, at: l.source}}
	it.round, it.progress.Attempts = t.Round, t.Attempts
	if last := t.Last; last != nil {
		it.progress, it.failedAt, it.lastAt = last.Progress, last.At, last.At.Add(last.Duration)
		it.lostLeases, it.freeAttempts, it.last = last.Losses, last.Excuses, endingOf(last.Verdict)
		it.partial = last.Partial
	}
	l.job.items[it] = struct{}{}
	return it
}

// recordGroup tells the job's journal, once, that its requests to the source pass a group's limits.
func (l *lane) recordGroup(name string) {
	if slices.Contains(l.groups, name) {
		return
	}
	l.groups = append(l.groups, name)
	l.job.record(journal.Event{Change: &journal.Change{
		At: l.source.now, Source: l.source.name, Kind: journal.ChangeMember, Group: name, Reason: "it shares the limits of the group " + name,
	}})
}

func (l *lane) remove(it *item) {
	delete(l.job.items, it)
	l.closeIfEmpty()
}

func (l *lane) closeIfEmpty() {
	if l.job.lanes[l] && l.tasks.Open() == 0 {
		l.close()
	}
}

func (l *lane) close() {
	s := l.source
	delete(l.job.lanes, l)
	s.lanes = slices.DeleteFunc(s.lanes, func(other *lane) bool { return other == l })
	l.tasks.Detach()
	s.touch()
}

// refile moves some thousands of the tasks that a new config has given to other sources.
func (j *Job) refile() {
	for left := sweepAtOnce; left > 0 && j.unfiled.len() > 0; left-- {
		l := j.unfiled.peek()
		if j.lanes[l] {
			left -= l.tasks.Refile(left)
			l.closeIfEmpty()
		}
		if !j.lanes[l] || !l.tasks.Unfiled() {
			j.unfiled.pop()
		}
	}
	j.failUnusable()
}
