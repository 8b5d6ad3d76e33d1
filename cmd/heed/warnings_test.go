package main

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

func lamps(t *testing.T) *testkit.Site {
	return siteOf(t, map[string]http.HandlerFunc{"/lamp/": func(w http.ResponseWriter, _ *http.Request) {
		sendAs(w, "text/html", `<h1>Lamp</h1><b class="price">4</b><a href="/lamp/2">Another</a><a href="mailto:a@example.com">Mail</a>`)
	}})
}

func TestAWarningLastsUntilItsRuleIsFixed(t *testing.T) {
	u, site := newUser(t), lamps(t)
	command := "heed run " + site.URL + "/lamp/1" + configured
	u.write("heed.yaml", "defaults: {follow: {}, extract: {name: {css: h1}, price: {css: .cost}}}")
	u.run(command, exit.OK, "1 warning", "field_never_found: extract.price")
	u.run(command+" --strict", exit.Failures, "field_never_found")
	if report, _ := os.ReadFile(u.path("heed-out/report.html")); !strings.Contains(string(report), "field_never_found") {
		t.Error("the report lacks the warning")
	}

	u.write("heed.yaml", "defaults: {follow: {}, extract: {name: {css: h1}, price: {css: .price}}}")
	u.run("heed recheck --config heed.yaml --strict", exit.OK)
	s, err := delivery.ReadSummary(u.path("heed-out"))
	if err != nil || s.Fields[""].Records != 2 || s.Fields[""].Values["price"] != 2 || s.LinksSkipped["not_web"] != 2 {
		t.Errorf("got the fields %+v and the skipped links %v, %v", s.Fields, s.LinksSkipped, err)
	}
}

func TestAFleetShowsTheSameWarningsAfterARestart(t *testing.T) {
	o, site := newOperator(t), lamps(t)
	o.write("rules.yaml", "defaults: {follow: {include: [/chair/]}}")
	o.run("heed run "+site.URL+"/lamp/1 --config rules.yaml --job lamps", exit.OK, "follow_added_nothing")
	o.scheduler.Signal(syscall.SIGTERM)
	o.ends(o.scheduler, exit.OK)
	o.startScheduler()
	o.run("heed status lamps", exit.OK, "follow_added_nothing")

	var job status.Job
	s, err := delivery.ReadSummary(o.path("heed-out"))
	if err == nil {
		err = json.Unmarshal([]byte(o.run("heed status lamps --json", exit.OK)), &job)
	}
	if err != nil || !slices.Equal(job.Warnings, s.Warnings) {
		t.Errorf("the status has %+v and the summary %+v, %v", job.Warnings, s.Warnings, err)
	}
}

func TestAListingShortOfItsTotalFails(t *testing.T) {
	u := newUser(t)
	site := siteOf(t, map[string]http.HandlerFunc{"/rows": func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("from") != "" {
			http.NotFound(w, r)
			return
		}
		sendAs(w, "application/json", `{"count":9,"rows":[1,2]}`)
	}})
	u.write("heed.yaml", "defaults: {expect: {records: {json: rows}}, paginate: {offset: {param: from}, total: {json: count}}}")
	u.run("heed run "+site.URL+"/rows"+configured, exit.Failures, "listing_short", "2 of the 9 records")
}

func TestASitemapOnAnotherHostGetsNoCredentialsAndAddsOnlyItsSitesPages(t *testing.T) {
	u, padding := newUser(t), strings.Repeat(" ", 5000)
	store := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "" || r.URL.Path != "/map.xml" {
			t.Errorf("the store was asked for %s with %v", r.URL, r.Header)
		}
		sendAs(w, "text/xml", "<urlset>%s<url><loc>http://%s/lamp</loc></url><url><loc>/own</loc></url></urlset>", padding, r.FormValue("of"))
	})
	shop := siteOf(t, map[string]http.HandlerFunc{
		"/robots.txt": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "text/plain", "Sitemap: %s/map.xml?of=%s", store.URL, r.Host)
		},
		"/{$}":   func(w http.ResponseWriter, _ *http.Request) { sendAs(w, "text/html", "<p>Welcome") },
		"/lamp":  func(w http.ResponseWriter, _ *http.Request) { sendAs(w, "text/html", "<h1>Lamp</h1>") },
		"/large": func(w http.ResponseWriter, _ *http.Request) { sendAs(w, "text/html", "<h1>Large</h1>%s", padding) },
	})
	u.write("heed.yaml", loopback, "defaults: {max_body: 2kB}", "sources:",
		"  shop: {hosts: ['"+hostOf(shop)+"'], follow: {sitemaps: true}, extract: {name: {css: h1}}}",
		"  store: {hosts: ['"+hostOf(store)+"'], robots: ignore, headers: {X-Api-Key: made-up}}")
	u.run("heed run "+shop.URL+"/ "+shop.URL+"/large"+configured, exit.Failures, "3 completed", "too_large")
	u.wantRecords("heed-out", `{"name":"Lamp"}`)
}

func TestAnEmptyListIsNoWarning(t *testing.T) {
	u := newUser(t)
	site := siteOf(t, map[string]http.HandlerFunc{"/orders": func(w http.ResponseWriter, _ *http.Request) {
		sendAs(w, "application/json", `{"count":0,"rows":[],"next":null}`)
	}})
	u.write("heed.yaml", "defaults:", "  expect: {records: {json: rows}}", "  extract: {id: {json: id}}",
		"  follow: {json: id, url: '/orders/{}'}", "  paginate: {next: {json: next}, total: {json: count}}")
	u.run("heed run "+site.URL+"/orders --strict"+configured, exit.OK, "1 listing reached the last page")
}
