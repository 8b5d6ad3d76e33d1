package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
)

func TestRefusalThatOvertakesATokensFirstPageCostsNoTask(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for slow := 50 * time.Millisecond; slow < 400*time.Millisecond; slow += 30 * time.Millisecond {
			t.Run(fmt.Sprint(method, slow), func(t *testing.T) {
				api := tokens{lifetime: 1}
				s := newSim(t, withToken, func(r request) ticket.Report {
					report := api.web(r)
					if api.issued > 1 {
						api.lifetime = 999
					} else if r.Kind == ticket.Page && report.Answer.Status == http.StatusOK {
						report.Duration = slow
					}
					return report
				})
				listed := pages("api.test/", 20)
				listed[1].Method = method
				j := s.submit(listed...)
				s.run(time.Hour)
				s.want(j, 20, 0, 0, 0)
				wantBetween(t, "tokens", api.issued, 2, 2)
			})
		}
	}
}

func TestPrivatePageFailsThoughNoTokenIsUsedTwice(t *testing.T) {
	api := tokens{lifetime: 1000, expiresIn: 30 * time.Second}
	s := newSim(t, strings.Replace(withToken, brisk, "defaults: {rate: 1/1m}\n", 1), api.web)
	j := s.submit(pages("api.test/", 10)...)
	s.run(24 * time.Hour)
	s.want(j, 9, 1, 0, 0)
	wantBetween(t, "requests for the private page", len(s.requests("/7")), 1, 4)
	wantBetween(t, "tokens", api.issued, 1, len(s.requests("api.test")))
}

func TestTasksThatARedirectBringsDoNotWaitForTheLogin(t *testing.T) {
	api := tokens{refuse: true}
	s := newSim(t, strings.Replace(withToken, "hosts: [api.test],", "hosts: [api.test], rate: 1/20s,", 1), func(r request) ticket.Report {
		if r.url.Host == "a.test" && r.Kind == ticket.Page {
			return redirect(r, "http://api.test/public")
		}
		return api.web(r)
	})
	s.submit(pages("api.test/", 1)...)
	s.run(time.Minute)
	j := s.submit(pages("a.test/", 2)...)
	s.run(5 * time.Second)
	for _, w := range s.planner.Waits(s.now, j.Job) {
		if w.Code == "auth_failed" {
			t.Errorf("they wait for %+v", w)
		}
	}
}
