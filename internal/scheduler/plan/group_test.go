package plan_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var oneAddress = netip.MustParseAddr("192.0.2.7")

// hosts lists some pages on each of n hosts, whose names a format gives.
func hosts(format string, n, each int) (listed []tasks.Task) {
	for i := range n {
		listed = append(listed, pages(fmt.Sprintf(format, i)+"/", each)...)
	}
	return listed
}

// A bucket is a server's token bucket.
type bucket struct {
	rate, burst, used float64
	last              time.Time
}

func (b *bucket) status(at time.Time, refusal int) int {
	b.used, b.last = max(0, b.used-at.Sub(b.last).Seconds()*b.rate), at
	if b.used+1 > b.burst {
		return refusal
	}
	b.used++
	return http.StatusOK
}

// at is a web whose hosts all answer from one address.
func at(address netip.Addr, web func(request) ticket.Report) func(request) ticket.Report {
	return func(r request) ticket.Report {
		report := web(r)
		report.Address = address
		return report
	}
}

func (j *simJob) changes(kind string) (n int) {
	for _, e := range j.events {
		if e.Change != nil && e.Change.Kind == kind {
			n++
		}
	}
	return n
}

func TestHostsThatShareALimitArePacedAsOne(t *testing.T) {
	for _, c := range []struct {
		name, format string
		hosts, each  int
		address      netip.Addr
		refusal      int
		group        string
	}{
		{"200 at one address", "shop%d.test", 200, 15, oneAddress, 429, "@192.0.2.7"},
		{"500 at one address", "shop%d.test", 500, 6, oneAddress, 429, "@192.0.2.7"},
		{"20, which reach the limit as they speed up", "shop%d.test", 20, 150, oneAddress, 429, "@192.0.2.7"},
		{"200 under one domain, by bare 503s", "shop%d.platform.test", 200, 15, netip.Addr{}, 503, "@platform.test"},
	} {
		t.Run(c.name, func(t *testing.T) {
			limit := &bucket{rate: 50, burst: 25}
			s := newSim(t, "", at(c.address, site(func(r request) int { return limit.status(r.at, c.refusal) })))
			began := s.now
			j := s.submit(hosts(c.format, c.hosts, c.each)...)
			s.run(10 * time.Minute)
			s.want(j, 3000, 0, 0, 0)
			t.Logf("%d refusals in %s", len(s.requests(""))-3000, s.now.Sub(began))
			wantBetween(t, "refusals", len(s.requests(""))-3000, 1, c.hosts+60)
			wantBetween(t, "seconds, where 60 is the best", int(s.now.Sub(began).Seconds()), 59, 70)
			if groups := s.planner.Groups(s.now, nil); len(groups) != 1 || groups[0].Name != c.group || !groups[0].Learned {
				t.Errorf("groups are %+v, want the learned %s", groups, c.group)
			}
		})
	}
}

func TestALearnedGroupOutlivesATakeoverUntilItIsForgotten(t *testing.T) {
	limit := &bucket{rate: 50, burst: 25}
	s := newSim(t, "", at(oneAddress, site(func(r request) int { return limit.status(r.at, 429) })))
	j := s.submit(hosts("shop%d.test", 200, 30)...)
	s.run(30 * time.Second)
	refused := func() int { return len(s.requests("")) - j.Counts().Completed }
	before := refused()
	s.restart()
	s.run(20 * time.Second)
	wantBetween(t, "refusals after the takeover", refused()-before, -5, 20)

	s.planner.Command(s.now, "@192.0.2.7", plan.Forget)
	if source, _ := s.planner.Source(s.now, "shop150.test"); len(source.Groups) > 0 {
		t.Errorf("it is still in %v", source.Groups)
	}
}

func TestAMembersShareOfASmallGroupIsNotRememberedAsItsLimit(t *testing.T) {
	limit := &bucket{rate: 4, burst: 1}
	s := newSim(t, "", at(oneAddress, site(func(r request) int { return limit.status(r.at, 429) })))
	s.submit(hosts("shop%d.test", 4, 200)...)
	s.run(3 * time.Minute)
	members := 0
	for _, n := range s.notes {
		if n.Group != "" {
			members++
		}
		if n.Group != "" && n.Pace.Limit > 0 {
			t.Errorf("%s is remembered with a limit of %.2f/s", n.Source, n.Pace.Limit)
		}
	}
	wantBetween(t, "members", members, 3, 4)
}

func TestStrictHostsDoNotSlowTheirNeighbours(t *testing.T) {
	for _, strict := range []int{1, 5} {
		limits := map[string]*bucket{}
		s := newSim(t, "defaults: {rate: 10/s}", at(oneAddress, func(r request) ticket.Report {
			if limits[r.Source] == nil {
				limits[r.Source] = &bucket{rate: 1, burst: 1}
			}
			if strings.HasPrefix(r.Source, "strict") && r.Kind == ticket.Page && limits[r.Source].status(r.at, 429) == 429 {
				return answer(429, "Retry-After", "5")
			}
			return site(healthy)(r)
		}))
		s.submit(hosts("strict%d.test", strict, 50)...)
		others := s.submit(hosts("shop%d.test", 50, 50)...)
		s.run(6 * time.Second)
		s.want(others, 2500, 0, 0, 0)
	}
}

func TestHostsWithLimitsOfTheirOwnStillGetMostOfThemIfGrouped(t *testing.T) {
	limits := map[string]*bucket{}
	s := newSim(t, "", at(oneAddress, site(func(r request) int {
		if limits[r.Source] == nil {
			limits[r.Source] = &bucket{rate: 5, burst: 3}
		}
		return limits[r.Source].status(r.at, 429)
	})))
	began := s.now
	j := s.submit(hosts("shop%d.test", 20, 300)...)
	s.run(10 * time.Minute)
	s.want(j, 6000, 0, 0, 0)
	wantBetween(t, "refusals", len(s.requests(""))-6000, 20, 90)
	wantBetween(t, "seconds, where 60 is the best", int(s.now.Sub(began).Seconds()), 59, 85)
}

func TestHostsWithNothingInCommonAreOnlyPointedOut(t *testing.T) {
	limit := &bucket{rate: 50, burst: 25}
	s := newSim(t, "", site(func(r request) int { return limit.status(r.at, 429) }))
	j := s.submit(hosts("shop%d.test", 100, 2)...)
	s.run(5 * time.Second)
	if groups := s.planner.Groups(s.now, nil); len(groups) > 0 || j.changes(journal.ChangeTogether) < 50 {
		t.Errorf("groups are %+v, and %d sources were pointed out", groups, j.changes(journal.ChangeTogether))
	}
}

func TestADeclaredGroupKeepsItsLimitsAndItsMembersTakeTurns(t *testing.T) {
	const yaml = `
groups:
  platform: {hosts: ["*.shops.test"], max_rate: 20/s}
  rack: {networks: [192.0.2.0/24], rate: 30/s}`
	s := newSim(t, yaml, at(oneAddress, site(healthy)))
	j := s.submit(slices.Concat(hosts("s%d.shops.test", 40, 20), hosts("other%d.test", 10, 30))...)
	s.run(20 * time.Second)
	wantBetween(t, "the platform's requests in any second", busiest(s.requests("shops.test"), time.Second), 18, 21)
	wantBetween(t, "the rack's pages in any second", busiest(s.requests(""), time.Second), 28, 31)
	for i := range 40 {
		wantBetween(t, "one shop's pages", len(s.requests(fmt.Sprintf("/s%d.", i))), 6, 7)
	}

	s.planner.Command(s.now, "@platform", plan.Pause)
	s.run(time.Second)
	sent := len(s.requests("shops.test"))
	s.run(time.Minute)
	wantBetween(t, "requests to a paused group", len(s.requests("shops.test"))-sent, 0, 0)
	s.wantWait(j, "paused_by_operator")
	s.planner.Command(s.now, "@platform", plan.Resume)
	s.run(time.Minute)
	s.want(j, 1100, 0, 0, 0)
}

func TestPagesThatAreCarriedOverSpendNoTurnOfAGroup(t *testing.T) {
	s := newSim(t, `groups: {platform: {hosts: ["*.test"], max_rate: 1/s}}`, func(r request) ticket.Report {
		if r.Carry {
			return ticket.Report{Answer: journal.Answer{Carried: true}}
		}
		return site(healthy)(r)
	})
	j := s.submit()
	j.record.Since = "earlier"
	s.planner.Govern(s.now, j.Job, j.record, nil)
	for _, page := range hosts("shop%d.test", 2, 50) {
		j.rows = append(j.rows, journal.Task{ID: page.ID(), Task: page, Trail: journal.Trail{Lastmod: "2020-01-01"}})
	}
	s.must(s.planner.Admit(s.now, j.Job, s.rowsOf(j.rows)))
	s.run(20 * time.Second) // where a turn for each would take 100
	s.want(j, 100, 0, 0, 0)
}

func TestOneMembersWaitHoldsForADeclaredGroup(t *testing.T) {
	var asked time.Time
	s := newSim(t, `groups: {platform: {hosts: ["*.test"], rate: 10/s}}`, func(r request) ticket.Report {
		if r.Kind == ticket.Page && asked.IsZero() {
			asked = r.at
			return answer(429, "Retry-After", "60")
		}
		return site(healthy)(r)
	})
	j := s.submit(hosts("shop%d.test", 5, 10)...)
	s.run(30 * time.Second)
	s.restart()
	s.run(time.Hour)
	s.want(j, 50, 0, 0, 0)
	for _, r := range s.sent {
		if since := r.at.Sub(asked); since > 2*latency && since < time.Minute {
			t.Fatalf("%s was asked %s into the wait", r.url, since)
		}
	}
}

func TestTarpitsDoNotHoldUpHostsThatAnswer(t *testing.T) {
	s := newSim(t, "", func(r request) ticket.Report {
		if r.Kind == ticket.Robots || !strings.HasPrefix(r.Source, "pit") {
			return site(healthy)(r)
		}
		report := noAnswer(classify.Transport, classify.CodeTimeout)
		report.Duration = 30 * time.Second
		return report
	})
	shops := s.submit(hosts("shop%d.test", 20, 900)...)
	s.run(time.Second)
	s.submit(hosts("pit%d.test", 400, 10)...)
	s.run(25 * time.Second)
	wantBetween(t, "requests to tarpits, with 128 slots", len(s.requests("pit")), 90, 96)
	wantBetween(t, "slots wanted", s.planner.Fleet(s.now).SlotsWanted, 400, 420)
	s.run(70 * time.Second)
	s.want(shops, 18_000, 0, 0, 0)
}
