package history

import (
	"context"
	"slices"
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
	from    store.Reader
	job     string
	sources []string // nil for all
	pass    *pass
}

type pass struct {
	digest Digest
	cursor journal.Cursor
	tally  journal.Tally
	rounds map[tasks.ID]int  // nil until they have been read
	whole  *journal.Snapshot // what was read, if that was read to its end
}

// NewFollower returns a Follower that has read nothing. Its arguments are those of Read.
func NewFollower(from store.Reader, job, source string) *Follower {
	f := &Follower{from: from, job: job}
	if source != "" {
		f.sources = []string{source}
	}
	f.restart()
	return f
}

func (f *Follower) restart() {
	f.pass = &pass{}
	f.pass.digest.top.only = f.sources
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
	return f.read(ctx, snapshot, until)
}

func (f *Follower) read(ctx context.Context, snapshot *journal.Snapshot, until time.Time) (_ bool, err error) {
	p := f.pass
	p.whole = nil
	if p.rounds == nil {
		p.rounds, err = snapshot.Rounds(ctx)
		if err != nil {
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
				f.restart()
				return f.read(ctx, snapshot, until)
			}
			if !f.concerns(e) {
				continue
			}
			counts := p.tally.Add(e)
			if counts {
				p.take(e)
			}
		}
		if progress && !until.IsZero() && time.Now().After(until) {
			return false, nil
		}
		progress = true
	}
	p.whole = snapshot
	return true, nil
}

// Complete reads the journal again for those of the named sources whose history the digest lacks. It does
// nothing unless the last CatchUp reached the end.
func (f *Follower) Complete(ctx context.Context, names []string) error {
	if f.pass.whole == nil {
		return nil
	}
	return f.Digest().Complete(ctx, f.pass.whole, names)
}

// Complete reads a journal for those of the named sources whose history the digest lacks.
func (d *Digest) Complete(ctx context.Context, from *journal.Snapshot, names []string) error {
	lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !d.Lacks(name) })
	if len(lacking) == 0 {
		return nil
	}
	again := &Follower{sources: lacking}
	again.restart()
	if _, err := again.read(ctx, from, time.Time{}); err != nil {
		return err
	}
	for _, name := range lacking {
		if s := again.Digest().Source(name); s != nil {
			d.top.sources[s.Name] = s
		}
	}
	return nil
}

func (f *Follower) concerns(e journal.Event) bool {
	switch {
	case f.sources == nil:
		return true
	case e.Attempt != nil:
		return slices.Contains(f.sources, e.Attempt.Source) || slices.Contains(f.sources, e.Attempt.Target)
	case e.End != nil:
		return slices.Contains(f.sources, e.End.Task.Source)
	case e.Change != nil:
		return slices.Contains(f.sources, e.Change.Source)
	}
	return true
}

func (p *pass) take(e journal.Event) {
	if e.End != nil && e.End.Round != p.rounds[e.End.Task.ID] {
		p.digest.Supersede(e.End)
		return
	}
	p.digest.Add(e)
}
