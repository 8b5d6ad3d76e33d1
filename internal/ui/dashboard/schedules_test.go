package dashboard_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

// withBaseline is a store in which the job nightly has a run to be compared with.
type withBaseline struct{ store.Reader }

func (s withBaseline) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if strings.HasPrefix(key, delivery.BaselinePrefix("nightly")) {
		return http.NoBody, nil
	}
	return s.Reader.Get(ctx, key)
}

func TestSchedulesAndTheirChangesAreShown(t *testing.T) {
	r := newRig(t, false)
	o := r.options
	o.Schedules = func(context.Context, string, int) ([]status.Schedule, error) {
		return []status.Schedule{{ScheduleSpec: status.ScheduleSpec{Name: "idle", Cron: "@daily"}}, {
			ScheduleSpec: status.ScheduleSpec{Name: "prices", Cron: "0 3 * * *", TZ: "Europe/Berlin"}, Next: time.Now().Add(time.Hour),
			Jobs: []status.ScheduledJob{{
				Name: "nightly", Finished: r.job().Finished, RecordChanges: &status.RecordChanges{Changed: 7}, Warnings: []journal.Warning{{Code: "coverage_fell"}},
			}},
			Skipped: &status.Skipped{Ticks: 2, Reason: "job nightly was still running"}, Error: markup,
		}}, nil
	}
	url := r.serve(o)
	if page, _ := r.ask(url, nil, http.StatusOK, "none yet", "Europe/Berlin", "7 changed", "2 ticks", "held up"); strings.Contains(page, markup) {
		t.Error("an error is taken for markup")
	}
	r.ask(url+"/jobs/nightly", nil, http.StatusOK, "<b>7</b> changed", "coverage_fell", "changes.csv")
	r.ask(url, nil, http.StatusOK, `<span class="pill warn">1 warning</span>`)
	if strings.Contains(r.get("/jobs/nightly"), "changes.csv") {
		t.Error("a job that is compared with no other offers its changes")
	}
	r.post("download", "job=nightly&file=changes.csv", nil, http.StatusNotFound, "has no changes")
}

func TestAJobOfAClientsSeriesOffersItsChanges(t *testing.T) {
	r := newRig(t, true)
	r.check(r.fleet.Cancel(t.Context(), "nightly"))
	testkit.Eventually(t, "the job to end", func() bool { return r.job().State == status.Cancelled })
	o := r.options
	o.Store = withBaseline{o.Store}
	r.ask(r.serve(o)+"/jobs/nightly", nil, http.StatusOK, "changes.csv")
}
