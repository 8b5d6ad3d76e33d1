package history

import (
	"context"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Read digests a job's journal as it stands: all of it, or, unless source is empty, that source's part.
func Read(ctx context.Context, from store.Reader, job, source string) (*Digest, error) {
	f := NewFollower(from, job, source)
	_, err := f.CatchUp(ctx, time.Time{})
	return f.Digest(), err
}

// A Follower keeps the digest of a running job up to date, reading only what is new. It starts over
// when failed tasks are reopened, since their endings then no longer count. It is not safe for
// concurrent use.
type Follower struct {
	from        store.Reader
	job, source string
	pass        *pass
}

type pass struct {
	digest Digest
	cursor journal.Cursor
	tally  journal.Tally
	rounds map[tasks.ID]int // nil until they have been read
}

// NewFollower returns a Follower that has read nothing. Its arguments are those of Read.
func NewFollower(from store.Reader, job, source string) *Follower {
	return &Follower{from: from, job: job, source: source, pass: &pass{}}
}

// Digest is what has been read. CatchUp changes it.
func (f *Follower) Digest() *Digest { return &f.pass.digest }

// CatchUp reads on, and reports whether it reached the end. Unless until is zero, it stops soon after
// that time, though never without progress. After an error, too, the next call goes on from there.
func (f *Follower) CatchUp(ctx context.Context, until time.Time) (bool, error) {
	snapshot, err := journal.TakeSnapshot(ctx, f.from, f.job)
	if err != nil {
		return false, err
	}
	p := f.pass
	if p.rounds == nil {
		if p.rounds, err = snapshot.Rounds(ctx); err != nil {
			return false, err
		}
	}
	progress := false
	for events, err := range snapshot.Unread(ctx, &p.cursor) {
		if err != nil {
			return false, err
		}
		for _, e := range events {
			if e.Reopen != nil && e.Reopen.Round > p.rounds[e.Reopen.ID] {
				f.pass = &pass{}
				return f.CatchUp(ctx, until)
			}
			if f.concerns(e) && p.tally.Add(e) {
				p.take(e)
			}
		}
		if progress && !until.IsZero() && time.Now().After(until) {
			return false, nil
		}
		progress = true
	}
	return true, nil
}

func (f *Follower) concerns(e journal.Event) bool {
	switch {
	case f.source == "":
		return true
	case e.Attempt != nil:
		return e.Attempt.Source == f.source
	case e.End != nil:
		return e.End.Task.Source == f.source
	case e.Change != nil:
		return e.Change.Source == f.source
	}
	return true
}

func (p *pass) take(e journal.Event) {
	if e.End != nil && e.End.Round != p.rounds[e.End.Task.ID] {
		delete(p.digest.failing, e.End.Task.ID)
		return
	}
	p.digest.Add(e)
}
