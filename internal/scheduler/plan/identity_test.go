package plan_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const withToken = brisk + `sources:
  api: {hosts: [api.test], auth: {oauth2: {token_url: "http://id.test/token", client_id: a, client_secret: b}}}`

// tokens is an API whose tokens last for some requests, and never open its private pages.
type tokens struct {
	lifetime, issued, uses int
	expiresIn              time.Duration
	refuse                 bool
}

func (k *tokens) web(r request) ticket.Report {
	switch {
	case r.Kind == ticket.Robots:
		return answer(http.StatusNotFound)
	case r.Kind == ticket.Login && !k.refuse:
		k.issued, k.uses = k.issued+1, 0
		report := answer(http.StatusOK)
		report.Grant = &ticket.Grant{Bearer: fmt.Sprint(k.issued), ExpiresIn: k.expiresIn}
		return report
	case r.Identity.Bearer != fmt.Sprint(k.issued) || k.uses >= k.lifetime || strings.HasSuffix(r.url.Path, "7") && k.lifetime > 999:
		return answer(http.StatusUnauthorized)
	}
	k.uses++
	return answer(http.StatusOK)
}

func TestOneLoginServesTheFleet(t *testing.T) {
	for name, c := range map[string]struct {
		api                    tokens
		completed, least, most int
	}{
		"tokens that lapse":         {tokens{lifetime: 150}, 500, 4, 4},
		"renewal ahead of time":     {tokens{lifetime: 999, expiresIn: 3 * time.Second}, 500, 4, 4},
		"private pages cause one":   {tokens{lifetime: 1000}, 450, 2, 2},
		"a token that opens none":   {tokens{}, 0, 1, 1},
		"a secret that is rejected": {tokens{refuse: true}, 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, withToken, c.api.web)
			j := s.submit(pages("api.test/", 500)...)
			s.run(24 * time.Hour)
			wantBetween(t, "tokens", c.api.issued, c.least, c.most)
			if c.completed > 0 {
				s.want(j, c.completed, 500-c.completed, 0, 0)
				return
			}
			s.want(j, 0, 0, 0, 500)
			s.wantWait(j, "auth_failed")
			s.wantTroubles("auth_failed")
			wantBetween(t, "logins", len(s.requests("id.test")), 1, 1)

			c.api = tokens{lifetime: 999}
			s.planner.Command(s.now, "api", plan.Resume)
			s.run(time.Minute)
			s.want(j, 500, 0, 0, 0)
			s.wantTroubles()
		})
	}
}

func withPool(policy string) string {
	return "defaults: {rate: 50/s, pool: p, " + policy + `}
pools: {p: {proxies: [{url: "http://de:1", location: de/berlin}, {url: "http://fr:1", location: fr}, "http://any:1"]}}`
}

func byRoute(s *sim) map[string]int {
	counts := map[string]int{}
	for _, r := range s.sent {
		counts[r.Identity.Route]++
	}
	return counts
}

func TestBadRoutesAreQuarantinedAndProbed(t *testing.T) {
	for name, bad := range map[string]ticket.Report{
		"dead":      noAnswer(classify.Route, classify.CodeProxy),
		"refused":   answer(http.StatusForbidden),
		"resetting": noAnswer(classify.Transport, classify.CodeReset),
	} {
		t.Run(name, func(t *testing.T) {
			broken := true
			s := newSim(t, withPool("refusal: {action: reroute, cooldown: 10s}"), func(r request) ticket.Report {
				if broken && r.Identity.Route == "p/fr:1" {
					return bad
				}
				return site(healthy)(r)
			})
			j := s.submit(pages("a.test/", 2000)...)
			s.run(9 * time.Second)
			s.wantTroubles("route_quarantined")
			wantBetween(t, "requests by the bad route", byRoute(s)["p/fr:1"], 3, 10)
			broken = false
			s.run(time.Minute)
			s.want(j, 2000, 0, 0, 0)
			s.wantTroubles()
			wantBetween(t, "requests by it once mended", byRoute(s)["p/fr:1"], 400, 700)
			wantBetween(t, "direct requests", byRoute(s)[""], 0, 0)
		})
	}
}

func TestRefusedRouteIsNotDodgedUnlessChosen(t *testing.T) {
	s := newSim(t, withPool("robots: ignore"), site(func(r request) int {
		if r.Identity.Route == "p/fr:1" {
			return http.StatusForbidden
		}
		return http.StatusOK
	}))
	j := s.submit(pages("a.test/", 500)...)
	s.run(time.Hour)
	s.wantWait(j, "blocked")
	wantBetween(t, "failed", j.Counts().Failed, 0, 0)
}

func TestLocationsKeepToTheirRoutes(t *testing.T) {
	s := newSim(t, withPool("robots: ignore"), func(r request) ticket.Report {
		if r.Identity.Route == "p/fr:1" {
			return noAnswer(classify.Route, classify.CodeProxy)
		}
		return site(healthy)(r)
	})
	var listed []tasks.Task
	for _, location := range []string{"fr", "de", "mars"} {
		for _, task := range pages("a.test/"+location, 20) {
			task.Location = location
			listed = append(listed, task)
		}
	}
	j := s.submit(listed...)
	s.run(time.Minute)
	s.want(j, 20, 20, 0, 20)
	s.wantWait(j, "no_healthy_route")
	if i := slices.IndexFunc(s.sent, func(r request) bool { return !strings.Contains(r.Identity.Route, r.Task.Location) }); i >= 0 {
		t.Errorf("%s went by %s", s.sent[i].url, s.sent[i].Identity.Route)
	}
}

func TestStickySessionKeepsItsCookiesThroughTrouble(t *testing.T) {
	n := 0
	s := newSim(t, withPool("robots: ignore, concurrency: 1, session: {mode: sticky, lifetime: 1m}"), func(r request) ticket.Report {
		report := answer(http.StatusOK)
		switch n++; n {
		case 1:
			report.Cookies = cookies.Jar{{Name: "sid", Value: "1", Domain: "a.test", Path: "/"}}
		case 5:
			return noAnswer(classify.Transport, classify.CodeTimeout)
		case 10:
			return answer(http.StatusTooManyRequests)
		}
		return report
	})
	j := s.submit(pages("a.test/", 20)...)
	s.run(time.Minute)
	s.want(j, 20, 0, 0, 0)
	first := s.sent[0].Identity
	for _, r := range s.sent[1:] {
		if id := r.Identity; id.Session != first.Session || id.Route != first.Route || len(id.Cookies) != 1 {
			t.Fatalf("%s went as %+v, want the session %+v with its cookie", r.url, id, first)
		}
	}
	s.now = s.now.Add(time.Minute)
	s.submit(pages("a.test/later", 1)...)
	s.run(time.Minute)
	if id := s.requests("later")[0].Identity; id.Session == first.Session || len(id.Cookies) != 0 {
		t.Errorf("past its lifetime, a request went as %+v", id)
	}
}
