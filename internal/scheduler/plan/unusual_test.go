package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// behindApex is a site at www.a.test, to which a.test redirects every page.
func behindApex(page func(request) int) func(request) ticket.Report {
	return func(r request) ticket.Report {
		if r.url.Host == "a.test" && r.Kind != ticket.Robots {
			return redirect(r, "http://www.a.test"+r.url.Path)
		}
		return site(page)(r)
	}
}

func TestTroubleBehindARedirectCostsNoPage(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(status, restart), func(t *testing.T) {
				s := newSim(t, "defaults: {rate: 5/s}", behindApex(from(21, status, 15*time.Minute)))
				j := s.submit(pages("a.test/", 400)...)
				s.run(5 * time.Minute)
				wantBetween(t, "requests to the apex", len(s.requests("//a.test")), 21, 60)
				if restart {
					s.restart()
				}
				s.run(2 * time.Hour)
				s.want(j, 400, 0, 0, 0)
			})
		}
	}
}

func TestCredentialThatLapsedUnusedIsReplaced(t *testing.T) {
	for name, lapses := range map[string]bool{"it lapsed": true, "it never works": false} {
		t.Run(name, func(t *testing.T) {
			var issued time.Time
			logins, throttled := 0, false
			s := newSim(t, withToken, func(r request) ticket.Report {
				switch {
				case r.Kind == ticket.Robots:
					return answer(http.StatusNotFound)
				case r.Kind == ticket.Login:
					report := answer(http.StatusOK)
					logins, issued, report.Grant = logins+1, r.at, &ticket.Grant{Bearer: "t"}
					return report
				case !throttled:
					throttled = true
					return answer(http.StatusTooManyRequests, "Retry-After", "3600")
				case !lapses || r.at.Sub(issued) > 20*time.Minute:
					return answer(http.StatusUnauthorized)
				}
				return answer(http.StatusOK)
			})
			s.config = parse(t, strings.Replace(withToken, brisk, "defaults: {rate: 1/2m}\n", 1))
			s.restart()
			j := s.submit(pages("api.test/", 8)...)
			s.run(24 * time.Hour)
			if lapses {
				s.want(j, 8, 0, 0, 0)
			} else {
				s.wantWait(j, "auth_failed")
			}
			wantBetween(t, "logins", logins, 2, 2)
		})
	}
}

func TestBlockBehindARedirectDefersTheLastPages(t *testing.T) {
	s := newSim(t, "defaults: {rate: 5/s}", behindApex(from(21, http.StatusForbidden, 15*time.Minute)))
	j := s.submit(pages("a.test/", 24)...)
	s.run(time.Hour)
	s.want(j, 24, 0, 0, 0)
}

func TestCredentialThatLapsesDuringABlockIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		afterwards, completed, logins int
	}{
		"the block lifts":       {http.StatusOK, 50, 3}, // the first, one for the run of 403s, and one for the lapse,
		"the account is closed": {http.StatusUnauthorized, 9, 3},
	} {
		t.Run(name, func(t *testing.T) {
			var issued time.Time
			logins, page := 0, from(10, http.StatusForbidden, 25*time.Minute)
			s := newSim(t, withToken, func(r request) ticket.Report {
				switch {
				case r.Kind == ticket.Robots:
					return answer(http.StatusNotFound)
				case r.Kind == ticket.Login:
					report := answer(http.StatusOK)
					logins, issued, report.Grant = logins+1, r.at, &ticket.Grant{Bearer: "t"}
					return report
				case r.at.Sub(issued) > 15*time.Minute:
					return answer(http.StatusUnauthorized)
				case logins > 2 && c.afterwards != http.StatusOK:
					return answer(c.afterwards)
				}
				return answer(page(r))
			})
			j := s.submit(pages("api.test/", 50)...)
			s.run(24 * time.Hour)
			s.want(j, c.completed, 0, 0, 50-c.completed)
			wantBetween(t, "logins", logins, c.logins, c.logins)
		})
	}
}

func TestLongThrottleCostsASmallListNoPage(t *testing.T) {
	s := newSim(t, "defaults: {}", site(from(2, http.StatusTooManyRequests, 20*time.Minute)))
	j := s.submit(pages("a.test/", 3)...)
	s.run(time.Hour)
	s.want(j, 3, 0, 0, 0)
}

func TestOnlyProxyIsNotBlamedForAnOutage(t *testing.T) {
	n := 0
	s := newSim(t, `defaults: {rate: 20/s, pool: p}
pools: {p: {proxies: ["http://only:1"]}}`, func(r request) ticket.Report {
		if n++; n < 10 || n == 11 { // one is served after the first has begun to hang
			return site(healthy)(r)
		}
		report := noAnswer(classify.Transport, classify.CodeTimeout)
		report.Duration = time.Second
		return report
	})
	s.submit(pages("a.test/", 50)...)
	s.run(time.Minute)
	s.wantTroubles("circuit_open")
}

func TestFailingProxyOutsideAPoolIsWaitedFor(t *testing.T) {
	for _, robots := range []string{"obey", "ignore"} {
		broken := true
		s := newSim(t, "defaults: {robots: "+robots+"}", func(r request) ticket.Report {
			if broken {
				return noAnswer(classify.Route, classify.CodeProxy)
			}
			return site(healthy)(r)
		})
		j := s.submit(pages("a.test/", 20)...)
		s.run(20 * time.Minute)
		s.wantWait(j, "misconfigured")
		wantBetween(t, "requests", len(s.sent), 3, 25)
		broken = false
		s.run(6 * time.Minute)
		s.want(j, 20, 0, 0, 0)
	}
}
