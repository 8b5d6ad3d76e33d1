package dashboard_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

func TestSchedulesAreShown(t *testing.T) {
	r := newRig(t, true)
	o := r.options
	o.Schedules = func(context.Context, string, int) ([]status.Schedule, error) {
		return []status.Schedule{{ScheduleSpec: status.ScheduleSpec{Name: "idle", Cron: "@daily"}}, {
			ScheduleSpec: status.ScheduleSpec{Name: "prices", Cron: "0 3 * * *", TZ: "Europe/Berlin"}, Next: time.Now().Add(time.Hour),
			Jobs:    []status.ScheduledJob{{Name: "nightly", RecordChanges: &journal.RecordChanges{Changed: 7}}},
			Skipped: &status.Skipped{Ticks: 2, Reason: "job nightly was still running"}, Error: markup,
		}}, nil
	}
	if page, _ := r.ask(r.serve(o), nil, http.StatusOK, "none yet", "Europe/Berlin", "7 changed", "skipped", "held up"); strings.Contains(page, markup) {
		t.Error("an error is taken for markup")
	}
	if strings.Contains(r.get("/jobs/nightly"), "change") {
		t.Error("a job that is compared with no other offers its changes")
	}
	r.ask(r.url+"/jobs/nightly/changes", nil, http.StatusNotFound, "has no changes")
	r.post("download", "job=nightly&file=changes.csv", nil, http.StatusNotFound, "has no changes")
}

func TestAComparisonIsShownUntilItsJobRunsAgain(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), site: testkit.NewSite(t, http.NotFound)}
	r.start("defaults: {robots: ignore}", true)
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly", Schedule: "prices"})
	r.check(err)
	r.add("first", r.site.URL)
	r.check(r.fleet.Seal(t.Context(), "nightly"))
	finished := func() bool { return r.job().State == status.Finished }
	testkit.Eventually(t, "the job to finish", finished)
	r.check(r.fleet.SaveComparison(t.Context(), "nightly", journal.Comparison{
		Finished: r.job().Finished, RecordChanges: journal.RecordChanges{Changed: 7}, Warnings: []journal.Warning{{Code: "coverage_fell"}},
	}))

	r.check(r.fleet.Stop())
	r.start("defaults: {robots: ignore}", true)
	r.get("/", "<b>7</b> changed", "1 warning")
	r.get("/jobs", "1 warning")
	r.get("/jobs/nightly", "<b>7</b> changed", "coverage_fell", `schedule <a href="/#schedules">prices`)

	r.post("retry", "job=nightly", nil, http.StatusOK, "Retrying 1 task")
	testkit.Eventually(t, "the job to finish again", finished)
	if job := r.job(); job.RecordChanges != nil || len(job.Warnings) > 0 {
		t.Errorf("the job keeps a comparison that is out of date: %+v", job)
	}
}

func TestALocalRunShowsItsChangesSoFar(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	r.site = testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><h1>` + req.URL.Path + `</h1><i>twin</i>`))
	})
	r.check(delivery.BaselineOf(r.dir).Set(t.TempDir()))
	r.start("defaults: {robots: ignore, rate: 50/s, extract: {name: {css: h1}, sku: {css: i}}, record_key: sku}", false)
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	r.add("first", r.site.URLs("/item/", 2)...)
	testkit.Eventually(t, "the pages", func() bool { return r.job().Completed == 2 })

	r.get("/jobs/nightly", `/jobs/nightly/changes">See what has changed since the run before, so far`)
	r.get("/jobs/nightly/changes", "It has not ended", "<b>1</b> new", "duplicate_key", "<code>twin")
	r.post("download", "job=nightly&file=changes.csv", nil, http.StatusOK, "new,,twin")
}
