package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A lane is one job's tasks at one source. A source's lanes take turns, so jobs share it fairly.
type lane struct {
	job      *Job
	source   *source
	queue    backlog.Queue
	open     int       // tasks that have not ended, in the queue or not
	contract *contract // nil while pages keep it
}

// Admit adds to a job the rows that it has not seen, and counts them. After an error, the same rows
// may be given again.
func (p *Planner) Admit(now time.Time, j *Job, rows []Row) (added int, err error) {
	p.now = now
	for i := range rows {
		r := &rows[i]
		if j.frontier.seen.Has(r.ID) {
			continue
		}
		if err := p.admit(j, r); err != nil {
			return added, err
		}
		added++
		j.progress = now
	}
	return added, nil
}

func (p *Planner) admit(j *Job, r *Row) error {
	if r.Problem != "" {
		j.frontier.seen.Add(r.ID)
		p.journalEnd(j, *r.Task, 0, ending{outcome: tasks.Failed, class: classify.Permanent, code: classify.CodeBadURL, reason: r.Problem})
		return nil
	}
	ref, err := p.Spool.Append(r.encoded)
	if err != nil {
		return err
	}
	priority := r.Priority
	if r.Trail.Page > 0 {
		priority++ // a cursor may not keep
	}
	p.enrol(j, r).queue.Push(ref, priority)
	return nil
}

// enrol counts a task as open, and returns its lane.
func (p *Planner) enrol(j *Job, r *Row) *lane {
	j.frontier.Add(r.Task, func(source string) bool { return p.countsPages(j, source) })
	j.counts.Add(tasks.Deferred, 1)
	s := p.source(r.Source)
	if r.Parent == (tasks.ID{}) {
		p.trust(r.host)
	}
	p.touch(s)
	for _, l := range s.lanes {
		if l.job == j {
			l.open++
			return l
		}
	}
	l := &lane{job: j, source: s, open: 1}
	s.lanes = append(s.lanes, l)
	j.lanes[l] = struct{}{}
	if s.controls == nil {
		j.dormant.push(s)
	}
	return l
}

func (p *Planner) closeLane(l *lane) {
	s := l.source
	delete(l.job.lanes, l)
	s.lanes = slices.DeleteFunc(s.lanes, func(other *lane) bool { return other == l })
	if s.controls == nil && len(s.lanes) == 0 {
		delete(p.sources, s.name)
	}
	p.touch(s)
}

// load brings a task from the spool into memory. It returns nil if the spool cannot be read.
func (p *Planner) load(l *lane, ref backlog.Ref) *item {
	row, err := p.Spool.Read(ref)
	if err != nil {
		p.err = err
		return nil
	}
	t, err := journal.DecodeTask(row)
	if err != nil {
		p.err = fmt.Errorf("the spool is damaged: %w", err)
		return nil
	}
	return p.newItem(l, t)
}

func (p *Planner) newItem(l *lane, t journal.Task) *item {
	u, err := weburl.Parse(t.URL)
	if err != nil {
		p.err = fmt.Errorf("the spool is damaged: task %s: %w", t.ID, err)
		return nil
	}
	j := l.job
	it := &item{Task: t, lane: l, home: l.source, own: u, url: u, at: l.source}
	if attempts, ok := j.earlier[t.ID]; ok {
		it.progress.Attempts = attempts
		delete(j.earlier, t.ID)
	}
	j.items[it] = struct{}{}
	return it
}

// fresh takes a task from the next lane that has one to give. Failing that, it says when one may.
func (p *Planner) fresh(s *source) (it *item, wake time.Time) {
	for range s.lanes {
		s.nextLane = (s.nextLane + 1) % len(s.lanes)
		l := s.lanes[s.nextLane]
		if l.queue.Len() == 0 || l.job.ending != nil {
			continue
		}
		if until, open := l.contract.lets(p.now, s.policy.Refusal.Cooldown); !open {
			wake = clock.Sooner(wake, until)
			continue
		}
		ref, _ := l.queue.Pop()
		return p.load(l, ref), time.Time{}
	}
	return nil, wake
}

// Reopen gives tasks that have failed a new round, and counts them. It skips any that has had one
// since that ending.
func (p *Planner) Reopen(now time.Time, j *Job, ends []*journal.End) (reopened int, err error) {
	p.now = now
	for _, e := range ends {
		r := newRow(p.Config, e.Task)
		if j.rounds[r.ID] != e.Round || r.Problem != "" {
			continue
		}
		if err := p.admit(j, &r); err != nil {
			return reopened, err
		}
		j.rounds[r.ID], j.earlier[r.ID] = e.Round+1, e.Attempts
		j.counts.Add(e.Outcome, -1)
		j.record(journal.Event{Reopen: &journal.Reopen{ID: r.ID, Round: e.Round + 1}})
		if s := p.sources[r.Source]; s.controls != nil {
			s.health.dead = nil
		}
		reopened++
		j.progress = now
	}
	p.pardonOrigins()
	return reopened, nil
}

// trust lets a local run fetch a host that its list names, even if that is private.
func (p *Planner) trust(host string) {
	if _, known := p.trusted[host]; known || !p.Local {
		return
	}
	p.trusted[strings.Clone(host)] = struct{}{}
	for _, scheme := range [...]string{"http://", "https://"} {
		if o := p.origins[scheme+host]; o != nil {
			o.pardon()
		}
	}
}
