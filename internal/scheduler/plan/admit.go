package plan

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Admit adds to a job the rows that it has not seen, and counts them. After an error, the same rows
// may be given again.
func (p *Planner) Admit(now time.Time, j *Job, rows []Row) (added int, err error) {
	p.now = now
	for i := range rows {
		r := &rows[i]
		if j.frontier.Has(r.ID) {
			continue
		}
		if err := j.admit(r); err != nil {
			return added, err
		}
		p.origins.trustListed(r)
		added++
		j.progress = now
	}
	return added, nil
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
		if err := j.admit(&r); err != nil {
			return reopened, err
		}
		p.origins.trustListed(&r)
		j.rounds[r.ID], j.earlier[r.ID] = e.Round+1, e.Attempts
		j.counts.Add(e.Outcome, -1)
		j.record(journal.Event{Reopen: &journal.Reopen{ID: r.ID, Round: e.Round + 1}})
		if s := p.sources.named(r.Source); s.isActive() {
			s.health.Revive()
		}
		reopened++
		j.progress = now
	}
	p.origins.reviveAll()
	return reopened, nil
}

// admit puts a row in its lane, or fails it if it is no task.
func (j *Job) admit(r *Row) error {
	if r.Problem != "" {
		j.frontier.Mark(r.ID)
		j.recordEnd(*r.Task, 0, ending{outcome: tasks.Failed, class: classify.Permanent, code: classify.CodeBadURL, reason: r.Problem})
		return nil
	}
	ref, err := j.env.Spool.Append(r.encoded)
	if err != nil {
		return err
	}
	priority := r.Priority
	if r.Trail.Page > 0 {
		priority++ // a cursor may not keep
	}
	j.open(r).queue.Push(ref, priority)
	return nil
}

// open counts a task as open, and returns its lane.
func (j *Job) open(r *Row) *lane {
	j.frontier.Add(r.Task, j.countsPages)
	j.counts.Add(tasks.Deferred, 1)
	s := j.env.sources.named(r.Source)
	s.touch()
	for _, l := range s.lanes {
		if l.job == j {
			l.open++
			return l
		}
	}
	l := &lane{job: j, source: s, open: 1}
	s.lanes = append(s.lanes, l)
	j.lanes[l] = struct{}{}
	if !s.isActive() {
		j.dormant.push(s)
	}
	return l
}

// countsPages reports whether follow.max_pages may apply to the job's tasks at a source.
func (j *Job) countsPages(source string) bool {
	return j.rules != nil || j.env.Config.Policy(source).LimitsPages()
}
