package plan

import (
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Admit adds to a job the rows that it has not seen. They must have been made under a config with the
// Planner's sources.
func (p *Planner) Admit(now time.Time, j *Job, rows []Row) error {
	p.now = now
	for i := range rows {
		r := &rows[i]
		isNew := j.backlog.Add(r.Task, r.encoded)
		if !isNew {
			continue
		}
		if r.Problem == "" && r.Parent == (tasks.ID{}) { // the user listed it
			p.origins.trust(r.host)
		}
		j.progress = now
	}
	j.failUnusable()
	return j.backlog.Err()
}

// failUnusable fails the lines of a job's input that are no task.
func (j *Job) failUnusable() {
	for t := j.backlog.TakeUnusable(); t != nil; t = j.backlog.TakeUnusable() {
		j.recordEnd(t.Task, t.Round, t.Attempts, ending{outcome: tasks.Failed, class: classify.Permanent, code: classify.CodeBadURL, reason: t.Problem})
	}
}

// Trust lets a local run fetch a host even if it is private, as Admit does for the hosts that the user lists.
func (p *Planner) Trust(host string) { p.origins.trust(host) }

// Reopen gives tasks that have failed a new round, and counts them. It skips any that has had one
// since that ending.
func (p *Planner) Reopen(now time.Time, j *Job, ends []*journal.End) (reopened int, err error) {
	p.now = now
	for _, e := range ends {
		r := e.Task
		backlog.File(p.Config, &r)
		if j.backlog.Round(r.ID) != e.Round || r.Problem != "" {
			continue
		}
		j.record(journal.Event{Reopen: &journal.Reopen{ID: r.ID, Round: e.Round + 1}})
		if s := p.sources.byName[r.Source]; s != nil {
			s.health.Revive()
		}
		reopened++
		j.progress = now
	}
	p.origins.each((*originState).Revive)
	return reopened, j.backlog.Err()
}

// Adopt waits for the reports on a job's tickets that the ledger still has from the term before, given oldest
// first. It must follow the job's first Govern at once.
func (p *Planner) Adopt(j *Job, tickets []ticket.Token) {
	adopted := map[tasks.ID]bool{}
	for _, token := range slices.Backward(tickets) { // a task's newest is the one that counts
		if token.Job != j.name || adopted[token.Task] {
			continue
		}
		adopted[token.Task] = true
		t := j.backlog.Take(token.Task, token.Attempt)
		if t == nil {
			continue // the journal has that attempt already
		}
		if l := j.laneAt(p.sources.activate(t.Source)); l != nil {
			it := l.load(t)
			if needsSitemaps(it) {
				it.enqueue()
				continue
			}
			it.progress.Attempts = token.Attempt - 1
			p.flights.adopt(it, token)
		}
	}
}
