package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A fleet is a Scheduler with fixed answers, and its metrics.
type fleet struct {
	*Counts
	t        testing.TB
	policy   *config.Config
	err      error
	jobs     []status.Job
	troubles []status.Trouble
}

func newFleet(t testing.TB) *fleet {
	policy, err := config.Parse("heed.yaml", []byte("sources: {shop: {hosts: [shop.example]}}"), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return &fleet{Counts: NewCounts(policy), t: t, policy: policy}
}

func (f *fleet) Config() *config.Config { return f.policy }

func (f *fleet) Fleet(context.Context) (status.Fleet, error) {
	return status.Fleet{SlotsWanted: 3, Workers: []status.Worker{{Slots: 8}, {Slots: 8}}}, f.err
}

func (f *fleet) Jobs(context.Context, string, int) ([]status.Job, error) { return f.jobs, f.err }

func (f *fleet) Troubles(context.Context) ([]status.Trouble, error) { return f.troubles, f.err }

func (f *fleet) Source(_ context.Context, name string) (status.Source, error) {
	return status.Source{Name: name, Pace: 2, Circuit: "open"}, f.err
}

func (f *fleet) scrape() string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(f.Counts, Levels{f, f.Counts})
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if page.Code != http.StatusOK {
		f.t.Fatal(page.Body)
	}
	return page.Body.String()
}

func (f *fleet) wants(lines ...string) string {
	f.t.Helper()
	page := f.scrape()
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			f.t.Errorf("no line %s", line)
		}
	}
	return page
}

func served(source string) observer.Attempted {
	return observer.Attempted{Attempt: &journal.Attempt{Source: source, Number: 1, Status: 200, Verdict: classify.Verdict{Class: classify.OK}}}
}

func TestWhatIsDecidedIsCounted(t *testing.T) {
	f := newFleet(t)
	f.Attempted(observer.Attempted{Attempt: &journal.Attempt{Source: "shop", Number: 1, Status: 429, Verdict: classify.Verdict{
		Class: classify.Throttled, Scope: classify.ScopeSource, Code: "http_429", Wait: 30 * time.Second,
	}}})
	f.Attempted(observer.Attempted{Attempt: &journal.Attempt{Source: "shop", Number: 2, Verdict: classify.Verdict{
		Class: classify.Transport, Scope: classify.ScopeRequest, Code: classify.CodeTimeout,
	}}})
	a := served("shop")
	a.Number, a.Bytes, a.Records, a.Cost, a.NewSession = 3, 900, 20, 0.5, true
	a.Route, a.Session, a.Sticky, a.Location = "office/proxy.example:3128", "s1", true, "de"
	f.Attempted(a)
	task := journal.Task{Source: "shop"}
	f.Ended(observer.Ended{End: &journal.End{Task: task, Outcome: tasks.Completed, Attempts: 3}})
	f.Ended(observer.Ended{End: &journal.End{Task: task, Outcome: tasks.Failed, Class: classify.Server}, Exhausted: true})
	f.Changed(journal.Change{Source: "shop", Kind: journal.ChangeLogin})
	f.wants(
		`heed_attempts_total{class="throttled",source="shop"} 1`,
		`heed_responses_total{source="shop",status="429"} 1`,
		`heed_responses_total{source="shop",status="2xx"} 1`,
		`heed_attempt_failures_total{class="throttled",code="http_status",scope="source",source="shop"} 1`,
		`heed_attempt_failures_total{class="transport",code="timeout",scope="request",source="shop"} 1`,
		`heed_retries_total{class="ok",source="shop"} 1`,
		`heed_retry_after_seconds_sum{source="shop"} 30`,
		`heed_records_total{source="shop"} 20`,
		`heed_received_bytes_total{class="ok",source="shop"} 900`,
		`heed_completed_task_attempts_bucket{source="shop",le="2"} 0`,
		`heed_completed_task_attempts_bucket{source="shop",le="3"} 1`,
		`heed_tasks_total{outcome="failed",source="shop"} 1`,
		`heed_tasks_exhausted_total{class="server",source="shop"} 1`,
		`heed_logins_total{result="ok",source="shop"} 1`,
		`heed_sessions_total{mode="sticky",source="shop"} 1`,
		`heed_pool_attempts_total{class="ok",location="de",mode="sticky",pool="office",retry="true"} 1`,
		`heed_pool_attempts_total{class="throttled",location="any",mode="none",pool="_direct",retry="false"} 1`,
		`heed_pool_cost_total{location="de",mode="sticky",pool="office"} 0.5`,
	)
}

func TestManyHostsMakeFewSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		crawl := func(from, to int) {
			for n := from; n < to; n++ {
				a := served(fmt.Sprintf("host%d.example", n))
				a.Location = fmt.Sprint("place", n)
				f.Attempted(a)
				f.troubles = append(f.troubles, status.Trouble{Source: a.Source, Kind: "blocked"})
			}
		}
		odd := served("\xff")
		odd.Location = strings.Repeat("far", 1000)
		f.Attempted(odd)
		crawl(0, 200)
		few := strings.Count(f.scrape(), "\n")
		crawl(200, 20_000)
		if many := strings.Count(f.scrape(), "\n"); many != few {
			t.Errorf("%d lines grew to %d", few, many)
		}
		f.Attempted(served("shop"))
		f.wants(`heed_attempts_total{class="ok",source="_other"} 19901`, `heed_incidents{kind="blocked",source="_other"} 19900`)

		f.troubles = nil
		time.Sleep(2 * idleFor)
		if page := f.wants(`heed_attempts_total{class="ok",source="shop"} 1`); strings.Contains(page, "host1") || strings.Contains(page, "place1") {
			t.Error("idle labels were kept")
		}
		f.Attempted(served("late.example"))
		f.wants(`heed_attempts_total{class="ok",source="late.example"} 1`)
	})
}

func TestOnlyTheLeaderSaysHowThingsStand(t *testing.T) {
	f := newFleet(t)
	late := status.Job{State: status.Running, Deadline: time.Now().Add(time.Hour), Forecast: 2 * time.Hour, Stalled: &status.Wait{Code: status.StoreFull}}
	late.Deferred = 7
	f.jobs = []status.Job{late, {State: status.Finished}, {State: status.Damaged}}
	f.wants("heed_scheduler_leading 1", "heed_slots_wanted 3", "heed_slots 16", "heed_jobs_running 1", "heed_jobs_at_risk 1",
		"heed_tasks_deferred 7", `heed_stalled{code="store_full"} 1`, `heed_source_pace{source="shop"} 2`, `heed_source_circuit_open{source="shop"} 1`)
	f.wants(`heed_incidents{kind="deadline_at_risk",source="_other"} 1`, `heed_incidents{kind="job_damaged",source="_other"} 1`)
	f.err = errors.New("standing by")
	if page := f.wants("heed_scheduler_leading 0"); strings.Contains(page, "heed_slots_wanted") {
		t.Errorf("a standby says:\n%s", page)
	}
}

func BenchmarkAttempted(b *testing.B) {
	f, a := newFleet(b), served("host.example")
	for b.Loop() {
		f.Attempted(a)
	}
}
