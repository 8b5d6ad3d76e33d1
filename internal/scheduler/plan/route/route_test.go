package route_test

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/route"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

var (
	noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	pool = &config.Pool{Proxies: []config.Proxy{{Name: "berlin", Location: "de/berlin"}, {Name: "paris", Location: "fr"}}}
)

func proxyDown(r *route.Route, at time.Time) route.Result {
	return route.Result{Route: r, Report: &ticket.Report{Sent: at, Verdict: classify.Verdict{Class: classify.Route, Code: classify.CodeProxy}}}
}

func served(r *route.Route, at time.Time) route.Result {
	return route.Result{Route: r, Report: &ticket.Report{Sent: at, Verdict: classify.Verdict{Class: classify.OK}, Answer: journal.Answer{Status: 200}}}
}

func TestRoutesAreTakenInTurnWithinALocation(t *testing.T) {
	rt := route.NewRouter("shop", route.Table{})
	first, _ := rt.Pick(noon, pool, "", nil)
	second, _ := rt.Pick(noon, pool, "", nil)
	if first == second {
		t.Errorf("%s twice", first.Name())
	}
	for range 3 {
		if r, _ := rt.Pick(noon, pool, "DE", nil); r.Name() != "berlin" {
			t.Errorf("%q serves DE", r.Name())
		}
	}
	if route.Offers(pool, "d") || !route.Offers(pool, "de/berlin") {
		t.Error("a location is matched by its letters, and not by its parts")
	}
}

func TestAFailingProxyIsQuarantinedForAllUntilItsTrialWorks(t *testing.T) {
	table := route.Table{}
	shop, blog := route.NewRouter("shop", table), route.NewRouter("blog", table)
	paris, _ := shop.Pick(noon, pool, "fr", nil)
	var changes []route.Change
	for range 3 {
		changes = append(changes, shop.Record(noon, proxyDown(paris, noon))...)
	}
	r, shortage := blog.Pick(noon, pool, "fr", nil)
	if len(changes) != 1 || r != nil || !shortage.Until.Equal(changes[0].Until) || !shortage.Elsewhere {
		t.Fatalf("changes %+v, route %q, shortage %+v", changes, r.Name(), shortage)
	}

	later := shortage.Until
	blog.StartTrial(paris)
	if shop.Fits(later, pool, paris) {
		t.Error("a second request may try it at once")
	}
	blog.EndTrial(paris)
	trial := served(paris, later)
	trial.Trial = true
	if changes := blog.Record(later, trial); len(changes) != 1 || shop.Shut(paris) {
		t.Errorf("after a good trial: %+v", changes)
	}
}

func TestAProxyThatWorksForOthersIsQuarantinedForOneSource(t *testing.T) {
	table := route.Table{}
	shop, blog := route.NewRouter("shop", table), route.NewRouter("blog", table)
	paris, _ := shop.Pick(noon, pool, "fr", nil)
	for i := range 4 {
		at := noon.Add(time.Duration(i) * time.Second)
		shop.Record(at, proxyDown(paris, at))
		blog.Record(at, served(paris, at.Add(time.Millisecond)))
	}
	if !shop.ShutHere(paris) || blog.Shut(paris) || len(table.Troubles()) != 0 || len(shop.Troubles()) != 1 {
		t.Errorf("troubles of all: %+v, of the shop: %+v", table.Troubles(), shop.Troubles())
	}
}

func TestASessionEndsWithItsLifeAndItsCookiesWithTheLogin(t *testing.T) {
	var sessions route.Sessions
	s := &route.Session{Name: "a", Sticky: true}
	sessions.Share(s, "fr", noon.Add(time.Minute))
	if sessions.Shared(noon, "fr") != s || sessions.Shared(noon, "de") != nil || sessions.Shared(noon.Add(time.Minute), "fr") != nil {
		t.Error("a session is shared outside its location or its life")
	}
	s.Keep(cookies.Jar{{Name: "cart", Value: "1"}})
	if before, after := s.Cookies(0), s.Cookies(1); len(before) != 1 || len(after) != 0 {
		t.Errorf("cookies before a login: %v, and after: %v", before, after)
	}
}
