package scheduler_test

import (
	"os"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// The samples are jobs in mid-course. Their sites do not exist, so no worker runs, and cancelling ends them.
func TestSampleStoresResumeAndFinish(t *testing.T) {
	for sample, want := range map[string]journal.Counts{
		"../output/delivery/testdata/format1/store": {Discovered: 6, Completed: 3, Failed: 1, Excluded: 1, Deferred: 1},
		"../record/journal/testdata/format2":        {Discovered: 7, Completed: 3, Deferred: 4},
	} {
		t.Run(sample, func(t *testing.T) {
			r, dir, ctx := newIdleRig(t), t.TempDir(), t.Context()
			check(t, os.CopyFS(dir, os.DirFS(sample)))
			r.store = must(store.OpenFolder(dir))
			s, _ := r.scheduler(brisk)
			check(t, s.Wait(ctx))
			if job := must(s.Job(ctx, "job")); job.Counts != want || job.State != status.Running {
				t.Fatalf("the job is %+v, want %+v", job, want)
			}
			_, _, err := s.Open(ctx, scheduler.Spec{Name: "job"})
			check(t, err)
			check(t, s.Add(ctx, "job", "more", rowsOf([]string{"https://shop.example/more"})))
			check(t, s.Cancel(ctx, "job"))
			r.until(s, "the job's end", func(j status.Job) bool { return j.State == status.Cancelled })
			check(t, s.Flush(ctx, "job"))
			saved := must(journal.LoadJob(ctx, r.store, "job"))
			if saved.Format != journal.Format || saved.Extent == nil || saved.Counts.Excluded != want.Excluded+want.Deferred+1 {
				t.Errorf("it was saved as %+v", saved)
			}
		})
	}
}
