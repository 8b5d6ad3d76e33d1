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
		switch held, _ := journal.Identify(ctx, t.Store, name); held {
		case journal.AJob:
			t.relist(ctx, name)
		case journal.Remains:
			t.deleteRemains(ctx, name)
		case journal.Foreign:
		}
	}
}

// takeName registers j, if its name is free and the store still holds that kind of thing under it: a job may have
// come and gone since the caller looked. The caller holds admin.
func (t *term) takeName(ctx context.Context, j *job, expected journal.Holdings) (taken bool) {
	added := t.register(j)
	if !added {
		return false
	}
	if held, _ := journal.Identify(ctx, t.Store, j.record.Name); held != expected {
		t.forget(j)
		return false
	}
	return true
}

func (t *term) relist(ctx context.Context, name string) {
	j := &job{record: journal.Job{Name: name}, damage: &store.DamageError{Key: "names/" + name, Err: store.ErrNotFound}}
	j.admin.Lock()
	defer j.admin.Unlock()
	taken := t.takeName(ctx, j, journal.AJob)
	if !taken {
		return
	}
	if err := journal.Relist(ctx, t.Store, name); err != nil {
		t.forget(j)
		return
	}
	t.Log.Warn("a job was missing from the store's list of names, and is listed again", "job", name)
	_ = t.restore(ctx, j) // failing that, it stays damaged
}

func (t *term) deleteRemains(ctx context.Context, name string) {
	j := &job{record: journal.Job{Name: name}}
	j.admin.Lock()
	defer j.admin.Unlock()
	taken := t.takeName(ctx, j, journal.Remains)
	if !taken {
		return
	}
	defer t.forget(j)
	if err := journal.DeleteJob(ctx, t.Store, name); err != nil && ctx.Err() == nil {
		t.Log.Warn("what is left of a deleted job stays in the store for now", "job", name, "error", err)
	}
}
