package plan_test

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// withRobots is a healthy site whose robots.txt is read as a worker reads it.
func withRobots(text *string) func(request) ticket.Report {
	return func(r request) ticket.Report {
		report := answer(http.StatusOK)
		if r.Kind == ticket.Robots {
			report.Robots = robots.Parse([]byte(*text), cmp.Or(r.Task.Header.Get("User-Agent"), "heed"))
		}
		return report
	}
}

func TestAChallengeInPlaceOfRobotsIsWaitedOut(t *testing.T) {
	asked := 0
	s := newSim(t, brisk, func(r request) ticket.Report {
		asked++
		if asked <= 2 {
			return answer(http.StatusForbidden, "Cf-Mitigated", "challenge")
		}
		return withRobots(new("User-agent: *\nDisallow: /staff"))(r)
	})
	j := s.submit(append(pages("a.test/staff/", 2), pages("a.test/", 1)...)...)
	s.run(time.Hour)
	s.want(j, 1, 0, 2, 0)
}

func TestRobotsIsMatchedOnATasksOwnAgent(t *testing.T) {
	s := newSim(t, brisk, withRobots(new("User-agent: pricebot\nDisallow: /")))
	listed := pages("a.test/", 10)
	for i := range 4 {
		listed[2*i].Header = http.Header{"User-Agent": {fmt.Sprintf("Mozilla/5.0 (compatible; pricebot/%d)", i)}}
	}
	j := s.submit(listed...)
	s.run(time.Hour)
	s.want(j, 6, 0, 4, 0)
	wantBetween(t, "requests for robots.txt", len(s.sent)-6, 2, 2)
}

func TestCrawlDelayFallsAgain(t *testing.T) {
	const slow = "User-agent: *\nCrawl-delay: 600"
	t.Run("with the file", func(t *testing.T) {
		text := slow
		s := newSim(t, brisk, withRobots(&text))
		j := s.submit(pages("a.test/", 500)...)
		s.run(time.Hour)
		text = ""
		s.run(24 * time.Hour)
		s.want(j, 500, 0, 0, 0)
	})
	t.Run("with the config", func(t *testing.T) {
		s := newSim(t, brisk, withRobots(new(slow)))
		j := s.submit(pages("a.test/", 50)...)
		s.run(time.Minute)
		s.planner.Configure(s.now, parse(t, "defaults: {rate: 50/s, robots: ignore}"))
		s.run(5 * time.Second)
		s.want(j, 50, 0, 0, 0)
	})
}

func TestAQuotaIsSpreadOnlyIfItIsShortAndTooSmall(t *testing.T) {
	for _, c := range []struct{ left, reset, least, most int }{
		{left: 1000, reset: 3000, least: 100, most: 100},
		{left: 40, reset: 2_000_000, least: 40, most: 40},
		{left: 40, reset: 3000, least: 1, most: 10},
	} {
		left := c.left
		s := newSim(t, brisk, func(r request) ticket.Report {
			if r.Kind == ticket.Robots {
				return answer(http.StatusNotFound)
			}
			left--
			return answer(http.StatusOK, "X-RateLimit-Remaining", fmt.Sprint(left), "X-RateLimit-Reset", fmt.Sprint(c.reset))
		})
		s.submit(pages("a.test/", 100)...)
		s.run(time.Minute)
		wantBetween(t, fmt.Sprintf("requests in a minute under %+v", c), c.left-left, c.least, c.most)
	}
}

func TestAnswersThatAreNotReadyAreNoOutage(t *testing.T) {
	s := newSim(t, brisk, site(func(r request) int {
		if r.Token.Attempt <= 4 {
			return http.StatusAccepted
		}
		return http.StatusOK
	}))
	j := s.submit(pages("a.test/", 20)...)
	s.run(time.Hour)
	s.want(j, 20, 0, 0, 0)
	for _, e := range j.events {
		if e.Change != nil && e.Change.Kind == journal.ChangeCircuitOpen {
			t.Errorf("the circuit opened: %s", e.Change.Reason)
		}
	}
}

func TestALoginThatLapsesWith403IsRenewed(t *testing.T) {
	for name, c := range map[string]struct {
		lifetime, pages, private, least, most int
	}{
		"now and then":            {lifetime: 150, pages: 500, least: 4, most: 4},
		"at the last page":        {lifetime: 19, pages: 20, least: 2, most: 2},
		"runs of private pages":   {lifetime: 999, pages: 200, private: 100, least: 2, most: 2},
		"and among private pages": {lifetime: 50, pages: 200, private: 100, least: 3, most: 5},
	} {
		t.Run(name, func(t *testing.T) {
			api := tokens{lifetime: c.lifetime}
			s := newSim(t, withToken, func(r request) ticket.Report {
				if r.url.Query().Has("private") {
					return answer(http.StatusForbidden)
				}
				if report := api.web(r); report.Answer.Status != http.StatusUnauthorized {
					return report
				}
				return answer(http.StatusForbidden)
			})
			listed := pages("api.test/", c.pages)
			for i := range listed {
				if c.private > 0 && i/10%2 == 1 {
					listed[i].URL += "?private"
				}
			}
			j := s.submit(listed...)
			s.run(5 * time.Minute)
			s.want(j, c.pages-c.private, c.private, 0, 0)
			wantBetween(t, "tokens", api.issued, c.least, c.most)
		})
	}
}

func TestABlockThatRefusesTheLoginTooEndsByItself(t *testing.T) {
	api := tokens{lifetime: 999}
	var until time.Time
	s := newSim(t, withToken, func(r request) ticket.Report {
		if api.uses == 20 && until.IsZero() {
			until = r.at.Add(25 * time.Minute)
		}
		if r.at.Before(until) {
			return answer(http.StatusForbidden)
		}
		return api.web(r)
	})
	j := s.submit(pages("api.test/", 30)...)
	s.run(5 * time.Minute)
	s.wantTroubles(journal.ChangeBlocked)
	s.run(24 * time.Hour)
	s.want(j, 30, 0, 0, 0)
	wantBetween(t, "logins", len(s.requests("id.test")), 2, 2)
}

func TestSessionsWithNoModeWrittenOut(t *testing.T) {
	for rules, want := range map[string]int{
		"concurrency: 1":                        0,
		"follow: {}":                            1,
		"follow: {}, session: {mode: rotating}": 0,
		"paginate: {next: {css: a}}":            3,
	} {
		s := newSim(t, "defaults: {rate: 1/h, "+rules+"}", site(healthy))
		s.submit(pages("a.test/", 3)...)
		s.run(24 * time.Hour)
		sessions := map[string]bool{}
		for _, r := range s.requests("") {
			sessions[r.Identity.Session] = true
		}
		delete(sessions, "")
		wantBetween(t, "sessions under "+rules, len(sessions), want, want)
	}
}

func TestADownloadThatAdvancesIsNotChargedAndOutlivesATakeover(t *testing.T) {
	s := newSim(t, brisk, func(r request) ticket.Report {
		kept := cmp.Or(r.Partial, &journal.Partial{}).Size
		if r.Kind == ticket.Robots || kept == 20 {
			return site(healthy)(r)
		}
		report := answer(http.StatusOK)
		report.Verdict = classify.Verdict{Class: classify.Corrupt, Scope: classify.ScopeRequest, Code: classify.CodeCutBody}
		report.Partial, report.Advanced = &journal.Partial{Size: kept + 1}, true
		return report
	})
	j := s.submit(tasks.Task{URL: "http://a.test/disk.img"})
	s.run(2 * time.Second)
	s.restart()
	s.run(time.Hour)
	s.want(j, 1, 0, 0, 0)
	wantBetween(t, "requests", len(s.requests("")), 21, 21)
}
