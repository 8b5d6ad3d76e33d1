package journal

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/heed/heed/internal/record/store"
)

// The sample was written by the release that brought in its format, and is never changed. That of format 1 is
// among the delivery's.
func TestSampleOfFormat2StillReads(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format2")))
	s, err := store.OpenFolder(dir)
	check(t, err)
	r, err := Open(ctx, s, job)
	check(t, err)
	saved, err := LoadJob(ctx, s, job)
	if err != nil || saved.Priority != 2 || !reflect.DeepEqual(saved.Extent, r.Job.Extent) {
		t.Errorf("the job is %+v, with %+v; %v", saved, saved.Extent, err)
	}
	want := AppendSteps(nil, collect(t, r.Journal.Events(ctx))...)
	check(t, store.PutBytes(ctx, s, r.Journal.segments[0].key(job), nil)) // so only its checkpoint can stand for it
	if got := slices.Concat(collect(t, r.Journal.Steps(ctx, &Cursor{}))...); len(got) != 8 || !reflect.DeepEqual(got, want) {
		t.Errorf("the steps are %+v, want %+v", got, want)
	}
}
