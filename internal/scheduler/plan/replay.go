package plan

import (
	"cmp"
	"maps"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// A Replay rebuilds a job from its record. Give it every event, which needs no Planner; then put
// the job in a Planner with Govern, and Restore each task that is Open: the input's, then the found.
type Replay struct {
	Job *Job

	config *config.Config
	ruled  bool                          // the job has rules of its own
	last   map[tasks.ID]*journal.Attempt // of the tasks that have not ended
	out    map[tasks.ID]ticket.Token
	past   map[string]*past // by source
	hosts  map[string]struct{}
}

// past is what a source's ended tasks show.
type past struct {
	knownGood string
	pages     int
}

// NewReplay starts a job whose reopened tasks are in the given rounds. Tickets are those that the
// ledger still has from the term before, oldest first.
func NewReplay(c *config.Config, record journal.Job, rounds map[tasks.ID]int, tickets []ticket.Token) *Replay {
	r := &Replay{
		Job: NewJob(record.Name, record.Nonce), config: c, ruled: record.Rules != "", last: map[tasks.ID]*journal.Attempt{},
		out: map[tasks.ID]ticket.Token{}, past: map[string]*past{}, hosts: map[string]struct{}{},
	}
	maps.Copy(r.Job.rounds, rounds)
	for _, t := range tickets {
		if t.Job == record.Name {
			r.out[t.Task] = t
		}
	}
	return r
}

// Event takes in the journal's next event. Repeats do no harm.
func (r *Replay) Event(e journal.Event) {
	j := r.Job
	if a := e.Attempt; a != nil && !j.frontier.Has(a.ID) {
		if last := r.last[a.ID]; last == nil || a.Number > last.Number {
			r.last[a.ID] = a
			j.attempts++
		}
	}
	if end := e.End; end != nil && end.Round == j.rounds[end.Task.ID] && !j.frontier.Has(end.Task.ID) {
		j.frontier.Mark(end.Task.ID)
		j.counts.Add(end.Outcome, 1)
		delete(r.last, end.Task.ID)
		r.ended(end)
	}
}

func (r *Replay) ended(e *journal.End) {
	t := e.Task
	u, err := weburl.Parse(t.URL)
	if err != nil || t.Problem != "" {
		return
	}
	name := r.config.SourceOf(u)
	if r.past[name] == nil {
		r.past[name] = &past{}
	}
	if !t.Trail.Sitemap {
		r.past[name].pages++
	}
	plain := (t.Method == "" || t.Method == http.MethodGet) && len(t.Header) == 0 && t.Location == ""
	if e.Outcome == tasks.Completed && plain {
		r.past[name].knownGood = t.URL
	}
	if (r.ruled || r.config.Policy(name).Follows()) && e.Outcome == tasks.Completed {
		if final, err := weburl.Parse(cmp.Or(e.Answer.FinalURL, t.URL)); err == nil {
			r.Job.frontier.Alias(t, final)
		}
	}
	if t.Parent == (tasks.ID{}) {
		r.hosts[weburl.Host(u)] = struct{}{}
	}
}

// Open reports whether a task had not ended when the journal did, and has not been restored yet.
// It must be called as the Planner's own methods are.
func (r *Replay) Open(id tasks.ID) bool { return !r.Job.frontier.Has(id) }

// Restore puts open tasks back where the journal left them.
func (p *Planner) Restore(now time.Time, r *Replay, rows []Row) error {
	p.now = now
	j := r.Job
	for host := range r.hosts {
		p.origins.trust(host)
	}
	r.hosts = nil
	for i := range rows {
		row := &rows[i]
		if !r.Open(row.ID) {
			continue
		}
		p.origins.trustListed(row)
		if row.Problem == "" {
			r.restoreSource(row.Source)
		}
		last := r.last[row.ID]
		if last != nil && last.Round != j.rounds[row.ID] {
			j.earlier[row.ID], last = last.Number, nil
		}
		token, out := r.out[row.ID]
		out = out && token.Attempt > j.earlier[row.ID] && (last == nil || token.Attempt > last.Number)
		if last == nil && !out || row.Problem != "" {
			if err := j.admit(row); err != nil {
				return err
			}
			continue
		}
		l := j.open(row)
		p.sources.activate(l.source)
		it := l.newItem(*row.Task)
		if it == nil {
			return p.err
		}
		if last != nil {
			it.progress, it.failedAt, it.lastAt = last.Progress, last.At, last.At.Add(last.Duration)
			it.partial = last.Partial
		}
		if out {
			it.progress.Attempts = token.Attempt - 1
			p.flights.adopt(it, token)
		} else {
			resumeAfter(it, last)
		}
	}
	return nil
}

// restoreSource tells a source what its ended tasks showed, once.
func (r *Replay) restoreSource(name string) {
	past := r.past[name]
	if past == nil {
		return
	}
	delete(r.past, name)
	if s := r.Job.env.sources.named(name); !s.isActive() && past.knownGood != "" {
		s.knownGood = past.knownGood
	}
	if r.Job.countsPages(name) {
		r.Job.frontier.CountPages(name, past.pages)
	}
}

// resumeAfter goes on from a task's last attempt. A refusal is not repeated, unless a block has lifted since.
func resumeAfter(it *item, last *journal.Attempt) {
	s, v := it.home, last.Verdict
	if n := len(last.Redirects); n > 0 && last.Decision == decideHold {
		if u, err := weburl.Parse(last.Redirects[n-1]); err == nil {
			s = s.sources.of(u) // only the source that refused can settle it
		}
	}
	if last.Decision != decideHold || !ticket.Refused(v) || last.At.Before(s.refusals.LiftedAt()) || it.home.policy.Auth != nil || last.Route != "" {
		it.backOff(last.NextAt)
		return
	}
	it.last = endingOf(v)
	it.last.answer = journal.Answer{Status: last.Status, FetchedAt: last.At, Body: last.Evidence}
	it.hold(s, nil)
	s.touch()
}
