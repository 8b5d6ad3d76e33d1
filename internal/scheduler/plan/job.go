package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/tasks"
)

// CodeCancelled is the code of a task whose job was cancelled.
const CodeCancelled = "cancelled"

const sweepAtOnce = 5000

// A Job is one list's tasks within a Planner.
type Job struct {
	env         *env // set by Govern
	name, nonce string
	rules       *config.JobRules
	rulesKey    string
	since       string
	priority    int
	deadline    time.Time
	ending      *ending // what every open task is to end with

	backlog  *backlog.Backlog
	lanes    map[*lane]bool
	unfiled  fifo[*lane] // those that a new config has regrouped
	items    map[*item]struct{}
	sessions map[tasks.ID]*route.Session // that a listing's next page must keep, by that page
	events   []journal.Event
	// What its status is made from.
	flying   int
	probes   int // of flying
	progress time.Time
	outlook  outlook
}

// NewJob returns a job with the tasks of a backlog. It is in no Planner yet.
func NewJob(name, nonce string, b *backlog.Backlog) *Job {
	return &Job{
		name: name, nonce: nonce, backlog: b,
		lanes: map[*lane]bool{}, items: map[*item]struct{}{}, sessions: map[tasks.ID]*route.Session{},
	}
}

// Counts reconciles the job's tasks. All that have not ended are Deferred.
func (j *Job) Counts() journal.Counts { return j.backlog.Counts() }

// Attempts counts the attempts at all its tasks.
func (j *Job) Attempts() int { return j.backlog.Attempts() }

// Warnings lists what the job may have missed so far. sealed says that no more input will come.
func (j *Job) Warnings(sealed bool) []journal.Warning { return j.backlog.Warnings(sealed) }

// TakeEvents returns what has happened since it was last called. The events must reach the journal
// together, or a crash could keep a page and lose its links.
func (j *Job) TakeEvents() []journal.Event {
	events := j.events
	j.events = nil
	return events
}

// Unwritten counts the events that TakeEvents would return.
func (j *Job) Unwritten() int { return len(j.events) }

// record journals an event, and has the backlog follow it just as a standby's will.
func (j *Job) record(e journal.Event) {
	j.events = append(j.events, e)
	var room [1]journal.Step
	for _, step := range journal.AppendSteps(room[:0], e) {
		j.backlog.Apply(step)
	}
}

// Govern adds a job to the Planner if need be, and makes it follow its record's rules, deadline and
// cancellation.
func (p *Planner) Govern(now time.Time, j *Job, record journal.Job, rules *config.JobRules) {
	p.now = now
	if !slices.Contains(p.jobs, j) {
		j.join(p.env)
	}
	j.progress, j.rules, j.since, j.priority = now, rules, record.Since, record.Priority
	j.backlog.OwnRules = rules != nil
	if key := rulesKey(record.Rules); key != j.rulesKey {
		j.rulesKey, p.pruned = key, false
		for l := range j.lanes {
			l.retryContracts()
		}
	}
	if deadline := record.Deadline; !deadline.Equal(j.deadline) && deadline.After(now) {
		p.after(deadline, func() {
			if j.deadline.Equal(deadline) && j.ending == nil {
				j.terminate(overdue(deadline))
			}
		})
	}
	j.deadline, j.ending = record.Deadline, nil
	switch {
	case record.Cancelled:
		j.terminate(ending{outcome: tasks.Excluded, code: CodeCancelled, reason: "the job was cancelled"})
	case !j.deadline.IsZero() && !j.deadline.After(now):
		j.terminate(overdue(j.deadline))
	}
}

// Rules returns the job's own rules, or nil.
func (j *Job) Rules() *config.JobRules { return j.rules }

// join opens the job's lanes at the sources that are active, now and whenever it gets a task at one.
func (j *Job) join(e *env) {
	j.env, e.jobs = e, append(e.jobs, j)
	j.backlog.Configure(e.Config)
	j.backlog.Queued = func(name string) {
		if s := e.sources.byName[name]; s != nil {
			j.laneAt(s)
			s.touch()
		}
	}
	for _, s := range e.sources.byName {
		j.laneAt(s)
	}
	j.failUnusable()
}

func rulesKey(text string) string {
	if text == "" {
		return ""
	}
	return dispatch.DocumentKey([]byte(text))
}

func overdue(deadline time.Time) ending {
	return ending{
		outcome: tasks.Failed, code: tasks.CodeDeadline,
		reason: fmt.Sprintf("the job's deadline, %s, came first", deadline.UTC().Format(time.RFC3339)),
	}
}

// terminate ends a job's open tasks: those in memory now, those in flight as they land, and those
// in lanes a few thousand at a time, by sweep.
func (j *Job) terminate(e ending) {
	j.ending = &e
	for it := range j.items {
		if it.state == stateInFlight {
			it.flight.revoke()
		} else {
			it.end(e)
		}
	}
}

func (j *Job) sweeping() bool { return j.ending != nil && j.Counts().Deferred > len(j.items) }

// sweep activates no source, however many the job has.
func (j *Job) sweep() {
	left := sweepAtOnce
	for l := range j.lanes {
		left -= j.endWaiting(l.tasks, left)
		l.closeIfEmpty()
		if left <= 0 {
			return
		}
	}
	for source, ok := j.backlog.NextDormant(); ok && left > 0; source, ok = j.backlog.NextDormant() {
		if waiting := j.backlog.Attach(source); waiting != nil {
			left -= max(j.endWaiting(waiting, left), 1)
			waiting.Detach()
		}
	}
}

// endWaiting ends up to n of the tasks that wait in a lane, and counts the work that it did.
func (j *Job) endWaiting(l *backlog.Lane, n int) int {
	done := l.Refile(n)
	for ; done < n; done++ {
		t := l.TakeAny()
		if t == nil {
			break
		}
		e := *j.ending
		e.answer.Kind = content.KindOf(j.env.Config, j.rules, &t.Task)
		j.recordEnd(t.Task, t.Round, t.Attempts, e)
	}
	return done
}

// Drop takes a job out of the Planner, whatever its state. Its tasks get no ending, and are all
// back in its backlog, ready for another Planner.
func (p *Planner) Drop(j *Job) {
	p.jobs = slices.DeleteFunc(p.jobs, func(other *Job) bool { return other == j })
	p.pruned = false
	for it := range j.items {
		it.discard()
	}
	for l := range j.lanes {
		l.close()
	}
	j.backlog.Reset()
	*j = Job{env: j.env, name: j.name, backlog: j.backlog}
}

func (j *Job) recordEnd(t journal.Task, round, attempts int, e ending) {
	end := &journal.End{
		Task: t, Round: round, At: j.env.now, Outcome: e.outcome, Class: e.class, Code: e.code,
		Reason: e.reason, Attempts: attempts, Answer: e.answer, ListingEnd: e.listingEnd,
		LinksCut: len(e.crawled.Cut), Crawled: e.crawled,
	}
	if attempts > 0 {
		end.TraceID = j.traceID(t.ID)
	}
	j.record(journal.Event{End: end})
	j.progress = j.env.now
	for _, o := range j.env.Observers {
		o.Ended(observer.Ended{End: end, Job: j.name, Began: e.began, Exhausted: e.exhausted})
	}
}

// traceID is the same in every term, so one trace follows a task through all of them.
func (j *Job) traceID(id tasks.ID) string {
	if !j.env.Traced {
		return ""
	}
	sum := sha256.Sum256(append([]byte(j.name+"/"+j.nonce), id[:]...))
	return hex.EncodeToString(sum[:16])
}
