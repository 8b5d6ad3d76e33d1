package plan_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const brisk = "defaults: {rate: 50/s, concurrency: 8}\n"

func TestSlowSourceDelaysNoOther(t *testing.T) {
	s := newSim(t, brisk+"sources: {slow: {hosts: [slow.test], rate: 1/s}}", site(healthy))
	s.submit(slices.Concat(pages("slow.test/", 5000), pages("fast.test/", 400))...)
	s.run(9 * time.Second)
	wantBetween(t, "fast pages", len(s.requests("fast")), 400, 400)
	wantBetween(t, "fast pages in a second", busiest(s.requests("fast"), time.Second), 49, 51)
	wantBetween(t, "slow pages", len(s.requests("slow")), 8, 9)
	if wanted := s.planner.Fleet(s.now).SlotsWanted; wanted != 1 {
		t.Errorf("a large backlog at one slow source wants %d slots, want 1", wanted)
	}
}

func TestJobsShareASourceAndPriorityOrdersEach(t *testing.T) {
	s := newSim(t, brisk, site(healthy))
	large := s.submit(pages("a.test/large/", 1000)...)
	small := s.submit(append(pages("a.test/small/", 99), tasks.Task{URL: "http://a.test/small/urgent", Priority: 1})...)
	s.run(4200 * time.Millisecond)
	s.want(small, 100, 0, 0, 0)
	wantBetween(t, "the large job's pages", large.Counts().Completed, 99, 110)
	if first := s.requests("small")[0].url.Path; first != "/small/urgent" {
		t.Errorf("%s went first", first)
	}
}

func TestRetriesKeepToTheirBudget(t *testing.T) {
	s := newSim(t, brisk, site(func(r request) int {
		if strings.HasSuffix(r.url.Path, "0") || strings.HasSuffix(r.url.Path, "5") {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	}))
	j := s.submit(pages("a.test/", 999)...)
	s.run(time.Hour)
	s.want(j, 799, 200, 0, 0)
	retries := slices.DeleteFunc(s.requests(""), func(r request) bool { return !r.Retry })
	wantBetween(t, "retries", len(retries), 400, 400)
	wantBetween(t, "retries in 5 s", busiest(retries, 5*time.Second), 45, 61)
}

func TestHoursShutASource(t *testing.T) {
	s := newSim(t, `defaults: {rate: 1/m, robots: ignore, hours: "22:00-01:00 UTC"}`, site(healthy))
	j := s.submit(pages("a.test/", 200)...)
	s.run(time.Hour)
	s.wantWait(j, "hours")
	s.run(48 * time.Hour)
	s.want(j, 200, 0, 0, 0)
	for _, r := range s.sent {
		if h := r.at.Hour(); h >= 1 && h < 22 {
			t.Fatalf("a request went at %s", r.at)
		}
	}
}

func TestRobotsIsReadOnceAndWaitedFor(t *testing.T) {
	asked := 0
	s := newSim(t, brisk, func(r request) ticket.Report {
		report := answer(http.StatusOK)
		if r.Kind == ticket.Robots {
			if asked++; asked <= 4 {
				return answer(http.StatusInternalServerError)
			}
			report.Robots = robots.Parse([]byte("User-agent: *\nDisallow: /private\nCrawl-delay: 2"), "heed")
		}
		if r.url.Path == "/moved" {
			return redirect(r, "http://a.test/private/moved")
		}
		return report
	})
	j := s.submit(slices.Concat(pages("a.test/private/", 5), pages("a.test/", 5), []tasks.Task{{URL: "http://a.test/moved"}})...)
	s.run(2 * time.Second)
	s.wantWait(j, "robots_unavailable")
	s.run(time.Hour)
	s.want(j, 5, 0, 6, 0)
	wantBetween(t, "requests for robots.txt", asked, 5, 5)
	wantBetween(t, "forbidden requests", len(s.requests("private")), 0, 0)
	wantBetween(t, "requests in 2 s", busiest(s.requests(""), 2*time.Second-20*time.Millisecond), 1, 1)
}

func TestRobotsRulesOutliveARefreshThatGetsNoAnswer(t *testing.T) {
	asked := 0
	s := newSim(t, "defaults: {rate: 1/h}", func(r request) ticket.Report {
		report := answer(http.StatusOK)
		if r.Kind == ticket.Robots {
			if asked++; asked > 1 {
				return noAnswer(classify.Permanent, classify.CodeTLS)
			}
			report.Robots = robots.Parse([]byte("User-agent: *\nDisallow: /private"), "heed")
		}
		return report
	})
	j := s.submit(slices.Concat(pages("a.test/", 26), pages("a.test/private/", 2))...)
	s.run(100 * time.Hour)
	s.want(j, 26, 0, 2, 0)
	wantBetween(t, "requests for robots.txt", asked, 2, 30)
}

func TestWaitOnARedirectDelaysItsNextHop(t *testing.T) {
	s := newSim(t, brisk, func(r request) ticket.Report {
		if r.url.Host != "a.test" || r.Kind != ticket.Page {
			return site(healthy)(r)
		}
		report := redirect(r, "http://b.test/moved")
		report.Verdict.Wait = time.Minute
		return report
	})
	j := s.submit(pages("a.test/", 1)...)
	s.run(59 * time.Second)
	other := s.submit(pages("b.test/", 3)...)
	s.run(900 * time.Millisecond)
	s.want(j, 0, 0, 0, 1)
	s.want(other, 3, 0, 0, 0)
	s.run(time.Minute)
	s.want(j, 1, 0, 0, 0)
}

func TestRedirectPassesItsOwnSourcesGate(t *testing.T) {
	s := newSim(t, brisk+"sources: {slow: {hosts: [slow.test], rate: 1/s}}", func(r request) ticket.Report {
		if r.url.Host == "short.test" && r.Kind == ticket.Page {
			return redirect(r, "http://slow.test"+r.url.Path)
		}
		return site(healthy)(r)
	})
	j := s.submit(pages("short.test/", 20)...)
	s.run(time.Minute)
	s.want(j, 20, 0, 0, 0)
	wantBetween(t, "hops in 5 s", busiest(s.requests("slow"), 5*time.Second), 5, 6)
	wantBetween(t, "attempts", j.Attempts(), 20, 20)
}

func TestCancelAndDeadlineEndEveryTask(t *testing.T) {
	s := newSim(t, brisk, site(healthy))
	cancelled, late := s.submit(pages("a.test/", 12_000)...), s.submit(pages("b.test/", 1000)...)
	late.record.Deadline = s.now.Add(2 * time.Second)
	s.planner.Govern(s.now, late.Job, late.record, nil)
	s.run(time.Second)
	cancelled.record.Cancelled = true
	s.planner.Govern(s.now, cancelled.Job, cancelled.record, nil)
	s.run(time.Minute)
	a, b := len(s.requests("a.test")), len(s.requests("b.test"))
	wantBetween(t, "pages before the cancel", a, 40, 51)
	wantBetween(t, "pages before the deadline", b, 90, 101)
	s.want(cancelled, a, 0, 12_000-a, 0)
	s.want(late, b, 1000-b, 0, 0)
}

func TestManySourcesAreWokenAndForgotten(t *testing.T) {
	s := newSim(t, "defaults: {robots: ignore}", site(healthy))
	s.members[0].Slots = 2000
	s.restart()
	var listed []tasks.Task
	for _, page := range pages("host", 20_000) {
		listed = append(listed, tasks.Task{URL: page.URL + ".test/"})
	}
	j := s.submit(listed...)
	s.run(time.Minute)
	s.step()
	s.want(j, 20_000, 0, 0, 0)
	wantBetween(t, "sources kept", len(s.planner.SourceNames()), 0, 10_000)
}

func TestPermitsTakeTurnsWithTasks(t *testing.T) {
	s := newSim(t, "defaults: {rate: 10/s, robots: ignore}", site(healthy))
	s.submit(pages("a.test/task/", 1000)...)
	for range 100 {
		s.planner.Ask(s.now, http.MethodGet, &url.URL{Scheme: "http", Host: "a.test", Path: "/permit"}, false, func(plan.Answer) {})
	}
	s.run(10 * time.Second)
	wantBetween(t, "requests", len(s.sent), 99, 101)
	wantBetween(t, "permits", len(s.requests("permit")), 49, 51)
}
