package plan_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func TestHigherPriorityGoesFirstAndEqualsTakeTurns(t *testing.T) {
	s := newSim(t, brisk, site(healthy))
	first, second := s.submit(pages("a.test/first/", 500)...), s.submit(pages("a.test/second/", 500)...)
	urgent := s.submit(pages("a.test/urgent/", 50)...)
	urgent.record.Priority = 1
	s.restart()
	s.run(10 * time.Second)
	s.want(urgent, 50, 0, 0, 0)
	if last := s.requests("")[49]; last.Token.Job != urgent.record.Name || len(s.requests("/urgent/")) != 50 || !last.at.Equal(s.requests("/urgent/")[49].at) {
		t.Errorf("the 50th request was for %s", last.url)
	}
	wantBetween(t, "the lead of one equal over the other", first.Counts().Completed-second.Counts().Completed, -1, 1)
}

func TestHostThatStallsOnEveryPageIsGivenUp(t *testing.T) {
	stall := noAnswer(classify.Transport, classify.CodeTimeout)
	stall.Verdict.NotActedOn = false
	afterHeaders := stall
	afterHeaders.Answer.Status = http.StatusOK
	for name, c := range map[string]struct {
		report ticket.Report
		method string
	}{"at once": {stall, ""}, "after the headers": {afterHeaders, ""}, "with no page to probe with": {stall, http.MethodPut}} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, brisk, func(r request) ticket.Report {
				if r.url.Path == "/robots.txt" {
					return answer(http.StatusNotFound)
				}
				return c.report
			})
			listed := pages("stalls.test/", 200)
			for i := range listed {
				listed[i].Method = c.method
			}
			j := s.submit(listed...)
			s.run(10 * time.Second)
			s.restart()
			s.run(10 * time.Minute)
			s.want(j, 0, 200, 0, 0)
			wantBetween(t, "requests", len(s.sent), 5, 60)
		})
	}
}

func TestHostThatServedPagesIsWaitedForThoughItStalls(t *testing.T) {
	stalling := false
	s := newSim(t, brisk, func(r request) ticket.Report {
		if stalling && r.Kind != ticket.Robots {
			return noAnswer(classify.Transport, classify.CodeTimeout)
		}
		return site(healthy)(r)
	})
	j := s.submit(pages("a.test/", 100)...)
	s.run(time.Second)
	stalling = true
	s.restart()
	s.run(time.Hour)
	stalling = false
	s.run(time.Hour)
	s.want(j, 100, 0, 0, 0)
}

func TestWaitingRetriesLeaveMemoryAndKeepTheirPlace(t *testing.T) {
	const yaml = "defaults: {rate: 1000/s, robots: ignore, retry: {server: {attempts: 2, base: 30m, cap: 30m}}}"
	tries := map[string]int{}
	s := newSim(t, yaml, site(func(r request) int {
		tries[r.url.Path]++
		if strings.HasSuffix(r.url.Path, "0") || strings.HasSuffix(r.url.Path, "5") && tries[r.url.Path] == 1 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	}))
	j := s.submit(pages("a.test/", 2000)...)
	s.run(time.Minute)
	source, _ := s.planner.Source(s.now, "a.test")
	wantBetween(t, "retries", source.Retrying, 350, 400)
	wantBetween(t, "retries in memory", j.InMemory(), 1, 100)
	s.run(24 * time.Hour)
	s.want(j, 1800, 200, 0, 0)
	due := map[tasks.ID]time.Time{}
	for _, e := range j.events {
		if a := e.Attempt; a != nil {
			if a.At.Before(due[a.ID].Add(-time.Second)) {
				t.Fatalf("%s was tried at %s, and was due at %s", a.URL, a.At, due[a.ID])
			}
			due[a.ID] = a.NextAt
		}
	}
	audit(t, s, j)
}

func TestNewConfigMovesDormantTasksWithoutANewPlanner(t *testing.T) {
	const before = "defaults: {rate: 1/h, robots: ignore}\n"
	s := newSim(t, before, site(healthy))
	busy := s.submit(pages("busy.test/", 5)...)
	s.run(time.Second)
	moved := s.submit(slices.Concat(pages("a.test/", 30), pages("b.test/", 30))...)
	if s.planner.CanFollow(parse(t, before+"sources: {all: {hosts: [busy.test]}}")) {
		t.Error("the planner would follow a config that takes an active source's URLs")
	}
	s.config = parse(t, before+"sources: {both: {hosts: [a.test, b.test], rate: 20/s}}")
	if !s.planner.CanFollow(s.config) {
		t.Fatal("the planner cannot follow a config that leaves its active source alone")
	}
	s.planner.Configure(s.now, s.config)
	s.run(time.Minute)
	s.want(moved, 60, 0, 0, 0)
	s.want(busy, 1, 0, 0, 4)
	if ends := moved.ends(); ends[0].Task.Source != "both" || busiest(s.requests(".test/"), time.Second) > 23 {
		t.Errorf("the tasks ran under %s, up to %d a second", ends[0].Task.Source, busiest(s.requests(""), time.Second))
	}
}

func TestCancelActivatesNoSource(t *testing.T) {
	s := newSim(t, brisk, site(healthy))
	var listed []tasks.Task
	for i := range 6000 {
		listed = append(listed, tasks.Task{URL: fmt.Sprintf("http://h%d.test/", i)})
	}
	j := s.submit(listed...)
	j.record.Cancelled = true
	s.planner.Govern(s.now, j.Job, j.record, nil)
	s.run(time.Second)
	s.want(j, 0, 0, 6000, 0)
	wantBetween(t, "gates", len(s.holds), 0, 0)
}

func TestTheFirstTicketsDoNotWaitForEverySourceToBeActivated(t *testing.T) {
	const hosts = 2000
	s := newSim(t, brisk, site(healthy))
	var listed []tasks.Task
	for i := range hosts {
		listed = append(listed, tasks.Task{URL: fmt.Sprintf("http://h%d.test/", i)})
	}
	j := s.submit(listed...)
	for len(s.requests("")) == 0 {
		s.run(time.Millisecond)
	}
	if active := s.planner.ActiveSources(); active > hosts/2 {
		t.Errorf("%d sources were activated before the first request", active)
	}
	s.run(time.Minute)
	s.want(j, hosts, 0, 0, 0)
}
