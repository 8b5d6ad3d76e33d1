package plan

import (
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// retriesInMemory is how many of a source's earliest retries stay items. The rest wait in their jobs' backlogs,
// as all of them do after a takeover.
const retriesInMemory = 32

// balanceRetries keeps the earliest of a source's retries in memory, and few others.
func (q *queues) balanceRetries() {
	if len(q.retries) > 2*max(retriesInMemory, q.retriesKept) {
		q.storeRetries()
	}
	q.retriesKept = min(q.retriesKept, len(q.retries))
	for l := q.earliestStored(); l != nil; l = q.earliestStored() {
		earlier := l.tasks.NextRetry().Add(backlog.RetryGrain).Before(q.retries.next())
		if len(q.retries) >= retriesInMemory && !earlier {
			return
		}
		t := l.tasks.TakeRetry()
		if t == nil {
			return
		}
		resumeAfter(l.load(t), t.Last)
	}
}

// earliestStored returns the lane whose backlog has the source's next retry that is not in memory, or nil.
func (q *queues) earliestStored() (first *lane) {
	for _, l := range q.source.lanes {
		if l.tasks.Retries() > 0 && l.job.ending == nil && (first == nil || l.tasks.NextRetry().Before(first.tasks.NextRetry())) {
			first = l
		}
	}
	return first
}

func (q *queues) storeRetries() {
	all := q.retries
	q.retries = timeHeap[*item]{}
	for len(all) > 0 {
		due, it := all.next(), all.pop()
		switch {
		case it.ended():
		case len(q.retries) < retriesInMemory || !it.storable():
			q.retries.add(due, it)
		default:
			it.store(&journal.Attempt{
				Number: it.progress.Attempts, Progress: it.progress, Losses: it.lostLeases, Excuses: it.freeAttempts, Partial: it.partial,
				At: it.failedAt, Duration: it.lastAt.Sub(it.failedAt), Decision: journal.DecisionRetry, NextAt: due,
				Verdict: classify.Verdict{Class: it.last.class, Code: it.last.code, Reason: it.last.reason},
			})
		}
	}
	q.retriesKept = len(q.retries)
}

// storable reports whether a task that is backing off would lose nothing that matters by leaving memory.
func (it *item) storable() bool {
	keepsSession := it.session != nil && it.Trail.Page > 0
	return it.chain == nil && it.refund == nil && !it.secondChance && !it.renewed && it.regrants == 0 && !keepsSession
}

// resumeAfter goes on from a task's last attempt. A refusal is not repeated, unless a block has lifted since.
func resumeAfter(it *item, last *journal.Attempt) {
	s, held := it.home, last.Decision == journal.DecisionHold
	if n := len(last.Redirects); n > 0 && held {
		if u, err := weburl.Parse(last.Redirects[n-1]); err == nil {
			s = s.sources.of(u) // only the source that refused can settle it
		}
	}
	if !held || !ticket.Refused(last.Verdict) || last.At.Before(s.refusals.LiftedAt()) || it.home.policy.Auth != nil || last.Route != "" {
		it.backOff(last.NextAt)
		return
	}
	it.last.answer = journal.Answer{Status: last.Status, FetchedAt: last.At, Body: last.Evidence}
	it.hold(s, nil)
	s.touch()
}
