package journal

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Repair makes a damaged job sound, and keeps all of it that can still be read. A task whose ending or body is
// lost is open again; an unsafe one keeps its claim, and so is not sent twice. stored says whether a body is
// whole. Nobody else may be using the job. If it is interrupted, it can be repeated.
//
// Rows of the input that are lost come back only when their list is added again.
func Repair(ctx context.Context, s store.Store, name string, stored func(bodies.Ref) bool) (lostRows bool, err error) {
	job, err := LoadListed(ctx, s, name)
	if store.Damaged(err) {
		job = Job{Name: name, Created: time.Now()}
	} else if err != nil {
		return lostRows, err
	}
	if err := dropForeign(ctx, s, name); err != nil {
		return lostRows, err
	}
	lostRows, err = repairInput(ctx, s, job)
	if err != nil {
		return lostRows, err
	}
	// The job is open again before its old segments go, so that it never claims more than it has.
	job.Finished, job.Counts, job.Attempts, job.Extent = time.Time{}, Counts{}, 0, nil
	if err := SaveJob(ctx, s, job); err != nil {
		return lostRows, err
	}
	return lostRows, rewriteJournal(ctx, s, name, &salvage{stored: stored, rounds: map[tasks.ID]int{}})
}

// dropForeign deletes the objects that stand among a job's parts and segments and are neither.
func dropForeign(ctx context.Context, s store.Store, job string) error {
	for {
		_, err := listParts(ctx, s, job)
		if err == nil {
			_, err = listSegments(ctx, s, job)
		}
		foreign, ok := errors.AsType[*store.DamageError](err)
		if !ok {
			return err
		}
		if err := s.Delete(ctx, foreign.Key); err != nil {
			return err
		}
	}
}

// repairInput deletes the parts that cannot be read, and the marks that refer to a lost one, so that their
// rows count as new when they are added again.
func repairInput(ctx context.Context, s store.Store, job Job) (lost bool, err error) {
	parts, err := listParts(ctx, s, job.Name)
	if err != nil {
		return false, err
	}
	lost = job.Extent != nil && job.Extent.checkParts(job.Name, parts) != nil
	readable := map[string]bool{} // by the digest of the rows
	for _, p := range parts {
		if strings.HasSuffix(p.key, linesSuffix) {
			_, err := readPart(ctx, s, p, nil, DecodeTask)
			if err != nil && !store.Damaged(err) {
				return false, err
			}
			readable[p.rows] = err == nil
		}
		if !readable[p.rows] {
			lost = true
			if err := s.Delete(ctx, p.key); err != nil {
				return false, err
			}
		}
	}
	return lost, nil
}

// rewriteJournal copies what is sound to a new writer's segments, and then deletes the old ones.
func rewriteJournal(ctx context.Context, s store.Store, job string, keep *salvage) error {
	var old []string
	for _, prefix := range []string{checkpointPrefix(job), segmentPrefix(job)} {
		for key, err := range s.List(ctx, prefix) {
			if err != nil {
				return err
			}
			old = append(old, key)
		}
	}
	segments, err := listSegments(ctx, s, job)
	if err != nil {
		return err
	}
	snapshot, writer := &Snapshot{from: s, job: job}, writerAfter(s, job, segments)
	for _, g := range segments {
		events, err := snapshot.load(ctx, g)
		if err == nil {
			err = writer.Append(ctx, keep.filter(events))
		}
		if err != nil && !store.Damaged(err) {
			return err
		}
	}
	for _, key := range old {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// A salvage picks the events that are worth keeping, and makes up those that they need and lost segments held.
type salvage struct {
	stored func(bodies.Ref) bool
	found  idset.Set
	rounds map[tasks.ID]int
}

// filter takes one segment's events, which hold each ending together with the attempt that caused it.
func (s *salvage) filter(events []Event) (kept []Event) {
	lost := map[tasks.ID]bool{} // the pages whose bodies are
	for _, e := range events {
		if end := e.End; end != nil && end.Outcome == tasks.Completed && end.Answer.Body != s.ifStored(end.Answer.Body) {
			lost[end.Task.ID] = true
		}
	}
	for _, e := range events {
		switch {
		case e.Found != nil:
			s.found.Add(e.Found.ID)
		case e.Reopen != nil:
			s.rounds[e.Reopen.ID] = max(s.rounds[e.Reopen.ID], e.Reopen.Round)
		case e.Attempt != nil:
			if lost[e.Attempt.ID] && e.Attempt.Decision == DecisionComplete {
				continue
			}
			kept = s.reach(kept, e.Attempt.ID, e.Attempt.Round)
			e.Attempt.Evidence = s.ifStored(e.Attempt.Evidence)
		case e.End != nil:
			t := &e.End.Task
			if t.Parent != (tasks.ID{}) && !s.found.Has(t.ID) {
				s.found.Add(t.ID)
				kept = append(kept, Event{Found: t})
			}
			kept = s.reach(kept, t.ID, e.End.Round)
			if lost[t.ID] && e.End.Outcome == tasks.Completed {
				continue
			}
			a := &e.End.Answer
			a.Body, a.Screenshot = s.ifStored(a.Body), s.ifStored(a.Screenshot)
		}
		kept = append(kept, e)
	}
	return kept
}

// reach adds the Reopen of a round that has begun without one.
func (s *salvage) reach(events []Event, id tasks.ID, round int) []Event {
	if round <= s.rounds[id] {
		return events
	}
	s.rounds[id] = round
	return append(events, Event{Reopen: &Reopen{ID: id, Round: round}})
}

func (s *salvage) ifStored(ref bodies.Ref) bodies.Ref {
	if ref == "" || !s.stored(ref) {
		return ""
	}
	return ref
}
