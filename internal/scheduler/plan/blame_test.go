package plan_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
)

// from gives status to the nth request for a page and all that follow it for a while.
func from(n, status int, lasting time.Duration) func(request) int {
	var began time.Time
	return func(r request) int {
		if n--; n == 0 {
			began = r.at
		}
		if r.at.Before(began.Add(lasting)) {
			return status
		}
		return http.StatusOK
	}
}

func TestACircuitThatAnotherProgramMovedIsTakenOn(t *testing.T) {
	s := newSim(t, brisk, site(func(request) int { return http.StatusOK }))
	moved := func(position breaker.Snapshot) {
		s.planner.Hear(s.now, dispatch.News{Circuits: []dispatch.Circuit{{Source: "a.test", Position: position}}})
	}
	j := s.submit(pages("a.test/", 20)...)
	moved(breaker.Snapshot{Generation: 1, Open: true, Reason: "5 requests in a row failed", NextProbe: s.now.Add(time.Hour)})
	s.run(10 * time.Minute)
	s.wantWait(j, "circuit_open")
	wantBetween(t, "requests while it is open", len(s.requests("")), 0, 0)
	moved(breaker.Snapshot{Generation: 2})
	s.run(time.Minute)
	s.want(j, 20, 0, 0, 0)
}

func TestOutageCostsNoPage(t *testing.T) {
	for name, first := range map[string]int{"at the start": 1, "in the middle": 50, "with three pages left": 98} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, brisk, site(from(first, http.StatusBadGateway, 10*time.Hour)))
			j := s.submit(pages("a.test/", 100)...)
			s.run(5 * time.Minute)
			s.wantWait(j, "circuit_open")
			wantBetween(t, "requests into the outage", len(s.requests(""))-first+1, 5, 20)
			s.restart()
			s.run(time.Minute)
			s.wantTroubles("circuit_open")
			s.run(11 * time.Hour) // past any task's deadline, had its clock run
			s.want(j, 100, 0, 0, 0)
			s.wantTroubles()
		})
	}
}

func TestHostThatNeverAnsweredFailsAsAWhole(t *testing.T) {
	for _, robots := range []string{"obey", "ignore"} {
		s := newSim(t, "defaults: {rate: 20/s, robots: "+robots+"}", func(r request) ticket.Report {
			if r.url.Host == "dead.test" {
				return refusedConnection()
			}
			return site(healthy)(r)
		})
		j := s.submit(slices.Concat(pages("dead.test/", 500), pages("alive.test/", 10))...)
		s.run(time.Minute)
		s.want(j, 10, 500, 0, 0)
		wantBetween(t, "requests", len(s.sent), 10, 30)
	}
}

func TestLostNetworkFailsNothing(t *testing.T) {
	for _, robots := range []string{"obey", "ignore"} {
		offline := false
		s := newSim(t, "defaults: {rate: 20/s, robots: "+robots+"}", func(r request) ticket.Report {
			if offline {
				return noAnswer(classify.Transport, classify.CodeDNS)
			}
			return site(healthy)(r)
		})
		s.submit(pages("earlier.test/", 3)...)
		s.run(time.Minute)
		offline = true
		j := s.submit(slices.Concat(pages("large.test/", 50), pages("small.test/", 1), pages("earlier.test/more/", 1))...)
		s.run(time.Hour)
		s.want(j, 0, 0, 0, 52)
		offline = false
		s.run(time.Hour)
		s.want(j, 52, 0, 0, 0)
	}
}

func TestWorkerWithNoWayOutStandsBack(t *testing.T) {
	s := newSim(t, brisk, func(r request) ticket.Report {
		if r.worker == "b" {
			return refusedConnection()
		}
		return site(healthy)(r)
	})
	j := s.submit(pages("a.test/", 1000)...)
	s.run(25 * time.Second)
	s.want(j, 1000, 0, 0, 0)
	wantBetween(t, "wasted requests", len(s.requests(""))-1000, 1, 15)
}

func TestPrivatePagesFailOnceAndWorkGoesOn(t *testing.T) {
	s := newSim(t, brisk, site(func(r request) int {
		if strings.Contains(r.url.Path, "staff") {
			return http.StatusForbidden
		}
		return http.StatusOK
	}))
	j := s.submit(slices.Concat(pages("a.test/staff/a", 12), pages("a.test/", 10), pages("a.test/staff/b", 33), pages("a.test/last", 10))...)
	for range 8 {
		s.run(330 * time.Millisecond)
		s.restart()
	}
	s.run(time.Minute)
	s.want(j, 20, 45, 0, 0)
	wantBetween(t, "requests for private pages", len(s.requests("staff")), 45, 45)
}

func TestBlockDefersAndTeachesACeiling(t *testing.T) {
	s := newSim(t, "defaults: {rate: 50/s, refusal: {action: slow}}", site(from(101, http.StatusForbidden, 25*time.Minute)))
	j := s.submit(pages("a.test/", 300)...)
	s.run(5 * time.Minute)
	s.restart()
	s.run(17 * time.Minute)
	s.want(j, 100, 0, 0, 200)
	s.wantTroubles("blocked")
	wantBetween(t, "requests into the block", len(s.requests(""))-100, 7, 11)
	if source, _ := s.planner.Source(s.now, "a.test"); !source.VolumeLearned || source.VolumeLimit != 81 {
		t.Errorf("the volume budget is %d, want 81: four fifths of the 102 requests so far", source.VolumeLimit)
	}
	before := len(s.sent)
	s.run(time.Hour)
	s.want(j, 300, 0, 0, 0)
	wantBetween(t, "requests a second afterwards", busiest(s.sent[before:], time.Second), 10, 14)

	s.planner.Command(s.now, "a.test", plan.Forget)
	if source, _ := s.planner.Source(s.now, "a.test"); source.VolumeLimit != 0 || source.Ceiling != 50 {
		t.Errorf("after forget: %+v", source)
	}
}

func TestLongRunOfRefusalsHoldsThoughTheControlWorks(t *testing.T) {
	s := newSim(t, brisk, site(func(r request) int {
		if r.url.Path == "/0" {
			return http.StatusOK
		}
		return http.StatusForbidden
	}))
	j := s.submit(pages("a.test/", 1000)...)
	s.run(time.Hour)
	s.wantWait(j, "blocked")
	wantBetween(t, "failed", j.Counts().Failed, 190, 200)
}

func TestRunOfContractBreaksHoldsUntilFixed(t *testing.T) {
	changed := true
	s := newSim(t, brisk, func(r request) ticket.Report {
		report := site(healthy)(r)
		if changed && r.Kind == ticket.Page {
			report.Verdict = classify.Verdict{Class: classify.Invalid, Scope: classify.ScopeContract, Code: "missing_value", Reason: "no price"}
		}
		return report
	})
	j := s.submit(pages("a.test/", 100)...)
	s.run(time.Minute)
	s.wantWait(j, "contract_broken")
	s.wantTroubles("contract_broken")
	failed := j.Counts().Failed
	wantBetween(t, "failed", failed, 10, 20)

	changed = false
	s.planner.Configure(s.now, parse(t, brisk))
	n, err := s.planner.Reopen(s.now, j.Job, slices.Concat(j.ends(), j.ends()))
	s.must(err)
	wantBetween(t, "reopened", n, failed, failed)
	s.run(10 * time.Second)
	s.want(j, 100, 0, 0, 0)
}

func TestProxyThatFailsOneSourceStillServesTheOthers(t *testing.T) {
	s := newSim(t, `defaults: {rate: 5/s, pool: p, robots: ignore}
pools: {p: {proxies: ["http://only:1"]}}
sources: {a.test: {rate: 50/s}}`, func(r request) ticket.Report {
		if r.url.Host == "a.test" {
			return noAnswer(classify.Route, classify.CodeProxy)
		}
		return site(healthy)(r)
	})
	j := s.submit(append(pages("a.test/", 50), pages("b.test/", 200)...)...)
	s.run(2 * time.Minute)
	s.want(j, 200, 0, 0, 50)
	s.wantWait(j, "no_healthy_route")
	wantBetween(t, "requests to the source that it fails", len(s.requests("a.test")), 3, 20)
}

func TestAHeldSourcesTasksAreTracedAndItsProbesToldApart(t *testing.T) {
	s := newSim(t, "defaults: {robots: ignore}", func(request) ticket.Report { return answer(http.StatusInternalServerError) })
	s.planner.Traced = true
	j := s.submit(pages("a.test/", 50)...)
	var now status.Job
	for end := s.now.Add(5 * time.Minute); now.Probes == 0 && s.now.Before(end); {
		s.run(10 * time.Millisecond)
		s.planner.Progress(s.now, j.Job, &now)
	}
	if now.Probes != 1 || now.InFlight != 1 {
		t.Fatalf("%d probes among %d in flight", now.Probes, now.InFlight)
	}
	for _, e := range j.events {
		if a := e.Attempt; a != nil && (a.TraceID == "") != (a.Decision == "fail") {
			t.Fatalf("an attempt with the decision %s has the trace %q", a.Decision, a.TraceID)
		}
	}
}
