package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

// findStrays deals with what the store holds under names that the term has no job for. A job that has lost its
// place in the list of names would otherwise vanish, and the remains of a deleted one would keep their room for ever.
func (t *term) findStrays(ctx context.Context) {
	names, _ := journal.Held(ctx, t.Store) // a store that is down shows in the saver
	t.look(func(time.Time) {
		names = slices.DeleteFunc(names, func(name string) bool { return t.jobs[name] != nil })
	})
	for _, name := range names {
		if held, _ := journal.Identify(ctx, t.Store, name); held != journal.Foreign {
			t.resolveStray(ctx, name, held)
		}
	}
}

// resolveStray lists a job again, or deletes the remains of one. It first takes the name, and then looks at the store
// once more: a job may have come and gone since the caller looked.
func (t *term) resolveStray(ctx context.Context, name string, held journal.Holdings) {
	j := &job{record: journal.Job{Name: name}}
	if held == journal.AJob {
		j.damage = &store.DamageError{Key: "names/" + name, Err: store.ErrNotFound}
	}
	j.admin.Lock()
	defer j.admin.Unlock()
	added := t.register(j)
	if !added {
		return
	}
	switch heldNow, _ := journal.Identify(ctx, t.Store, name); {
	case heldNow != held:
		t.forget(j)
	case held == journal.AJob:
		t.relist(ctx, j)
	case held == journal.Remains:
		if err := journal.DeleteJob(ctx, t.Store, name); err != nil && ctx.Err() == nil {
			t.Log.Warn("what is left of a deleted job stays in the store for now", "job", name, "error", err)
		}
		t.forget(j)
	}
}

// relist puts a job back among the names, and takes it up. The caller holds admin.
func (t *term) relist(ctx context.Context, j *job) {
	if err := journal.Relist(ctx, t.Store, j.record.Name); err != nil {
		t.forget(j)
		return
	}
	t.Log.Warn("a job was missing from the store's list of names, and is listed again", "job", j.record.Name)
	_ = t.restore(ctx, j) // failing that, it stays damaged
}
