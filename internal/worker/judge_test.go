package worker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// serve answers every request alike. header holds names and values in turn.
func serve(status int, contentType, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func redirect(status int, to string, header ...string) http.HandlerFunc {
	return serve(status, "text/plain", "", append(header, "Location", to)...)
}

type routes map[string]http.HandlerFunc

// site serves each route by its path, and an ordinary page for any other.
func (rs routes) site(t *testing.T) *testkit.Site {
	return testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		if handler, ok := rs[req.URL.Path]; ok {
			handler(w, req)
		} else {
			testkit.Page(w, req)
		}
	})
}

func TestPageIsStoredWithItsFindings(t *testing.T) {
	const page = `<html><title>Teas</title><h1>Teas</h1><a href="/green">Green</a><a rel="next" href="?page=2">Next</a></html>`
	const rules = "defaults:\n  extract: {title: {css: h1}}\n  follow: {depth: 1}\n  paginate: {next: {css: 'a[rel=next]'}}"
	site, r := testkit.NewSite(t, serve(200, "text/html", page, "Set-Cookie", "cart=1", "Etag", "a")), newRig(t, "")
	r.must(r.opts.Ledger.Publish(t.Context(), []byte(rules)))
	report := r.do(r.ticket(site.URL+"/teas", func(t *ticket.Ticket) { t.Rules, t.Identity.Session = dispatch.DocumentKey([]byte(rules)), "s1" }))

	r.wantVerdict(report, classify.OK, "")
	a := report.Answer
	if r.body(report) != page || a.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(page))) || a.Size != int64(len(page)) ||
		a.Status != 200 || a.FinalURL != site.URL+"/teas" || a.Header.Get("Etag") != "a" || a.Header["Set-Cookie"] != nil {
		t.Errorf("the answer is %+v", a)
	}
	if report.Worker != "w1" || report.Bytes <= a.Size || report.Latency <= 0 || report.Duration < report.Latency || len(report.Cookies) != 1 {
		t.Errorf("the report is %+v", report)
	}
	if got := fmt.Sprintf("%s", a.Records); got != `[{"title":"Teas"}]` {
		t.Errorf("the records are %s", got)
	}
	green := tasks.Task{URL: site.URL + "/green"}
	if len(report.Links) != 1 || report.Links[0].ID != green.ID() || report.Links[0].Trail.Depth != 1 || report.Next == nil || report.Next.Trail.Page != 1 {
		t.Errorf("it leads to %+v and %+v", report.Links, report.Next)
	}
}

func TestLargeBodyIsWholeAndEvidenceIsCapped(t *testing.T) {
	large := strings.Repeat("line of text\n", 200_000)
	site := routes{"/good": serve(200, "text/plain", large), "/bad": serve(500, "text/plain", large), "/same": serve(304, "", "")}.site(t)
	r := newRig(t, "")
	if got := r.body(r.do(r.ticket(site.URL + "/good"))); got != large {
		t.Errorf("stored %d bytes of %d", len(got), len(large))
	}
	bad := r.do(r.ticket(site.URL + "/bad"))
	r.wantVerdict(bad, classify.Server, "http_500")
	if got := r.body(bad); got != large[:maxEvidence] {
		t.Errorf("the evidence has %d bytes", len(got))
	}
	same := r.do(r.ticket(site.URL+"/same", func(t *ticket.Ticket) { t.Task.Header = http.Header{"If-None-Match": {`"a"`}} }))
	if r.wantVerdict(same, classify.OK, ""); !same.Answer.Unchanged || same.Answer.Body != "" {
		t.Errorf("a 304 gave %+v", same.Answer)
	}
}

func TestRequestsThatGetNoAnswer(t *testing.T) {
	site, r := testkit.NewSite(t, nil), newRig(t, "")
	r.wantVerdict(r.do(r.ticket(site.URL, func(t *ticket.Ticket) { t.Trusted = false })), classify.Permanent, failure.CodeGuarded)
	r.wantVerdict(r.do(r.ticket(site.URL, func(t *ticket.Ticket) { t.Task.URL = "http://" })), classify.Permanent, classify.CodeBadURL)
	r.wantVerdict(r.do(r.ticket("http://"+testkit.FreeAddr(t))), classify.Transport, classify.CodeConnect)
	if len(site.Hits()) > 0 {
		t.Errorf("the site got %+v", site.Hits())
	}
}

func TestRedirects(t *testing.T) {
	site := routes{
		"/order":   redirect(307, "/orders", "Set-Cookie", "visit=1"),
		"/orders":  redirect(303, "/receipt"),
		"/receipt": redirect(308, "/done"),
		"/loop":    redirect(302, "/loop"),
		"/barred":  redirect(302, "/sorry"),
	}.site(t)
	r := newRig(t, "defaults:\n  classify: [{header: Location, equals: /sorry, class: refused}]")

	last, all := r.follow(r.ticket(site.URL+"/order", post))
	r.wantVerdict(last, classify.OK, "")
	var seen []string
	for _, hit := range site.Hits() {
		seen = append(seen, strings.Join(strings.Fields(hit.Method+" "+hit.Path+" "+hit.Header.Get("Content-Length")+" "+hit.Header.Get("Cookie")), " "))
	}
	if want := []string{"POST /order 7", "POST /orders 7 visit=1", "GET /receipt visit=1", "GET /done visit=1"}; !slices.Equal(seen, want) {
		t.Errorf("the site saw %q, want %q", seen, want)
	}
	chain := all[2].Redirect
	if len(chain.Hops) != 3 || !chain.Began.Equal(all[0].Sent) || chain.Bytes != all[0].Bytes+all[1].Bytes+all[2].Bytes ||
		all[2].Answer.Body != "" || last.Answer.FinalURL != site.URL+"/done" {
		t.Errorf("the chain is %+v, and it ends at %s", chain, last.Answer.FinalURL)
	}

	last, all = r.follow(r.ticket(site.URL + "/loop"))
	if r.wantVerdict(last, classify.Permanent, fetch.CodeTooManyRedirects); len(all) != fetch.MaxRedirects+1 {
		t.Errorf("a loop took %d requests", len(all))
	}
	r.wantVerdict(r.do(r.ticket(site.URL+"/barred")), classify.Refused, "source_rule")
}

func TestUnsafeRequestIsNeverSentTwice(t *testing.T) {
	site := routes{"/pay": redirect(303, "/busy"), "/busy": serve(429, "text/plain", "")}.site(t)
	r := newRig(t, "")
	r.wantVerdict(r.do(r.ticket(site.URL+"/order", post)), classify.OK, "")
	again := r.do(r.ticket(site.URL+"/order", post))
	if r.wantVerdict(again, classify.Transport, tasks.CodeOutcomeUnknown); again.Verdict.NotActedOn || site.Count("/order") != 1 {
		t.Errorf("got %+v after %d requests", again.Verdict, site.Count("/order"))
	}

	for range 2 {
		r.wantVerdict(r.do(r.ticket(site.URL+"/keyed", post, func(t *ticket.Ticket) { t.Task.IdempotencyKey = "k1" })), classify.OK, "")
	}
	if key := site.Hits()[2].Header.Get("Idempotency-Key"); key != "k1" {
		t.Errorf("the key was sent as %q", key)
	}

	last, _ := r.follow(r.ticket(site.URL+"/pay", post))
	if r.wantVerdict(last, classify.Throttled, "http_429"); last.Verdict.NotActedOn {
		t.Error("a throttle after the POST was answered would have it sent again")
	}
}

func TestErrandsStoreNothing(t *testing.T) {
	long := "User-agent: heed\nDisallow: /private\n" + strings.Repeat("# padding\n", 60_000) + "Disallow: /\n"
	site := routes{
		"/robots.txt": redirect(301, "/rules.txt"),
		"/rules.txt":  serve(200, "text/plain", long),
		"/none.txt":   serve(404, "text/plain", "Disallow: /"),
		"/links":      serve(200, "text/html", `<h1>Tea</h1><a href="/more">More</a>`),
	}.site(t)
	r := newRig(t, "defaults:\n  max_body: 1KiB\n  follow: {depth: 1}\n  expect: {contains: [Tea]}")

	found, _ := r.follow(r.ticket(site.URL+"/robots.txt", kind(ticket.Robots)))
	if r.wantVerdict(found, classify.OK, ""); found.Answer.Status != 200 || found.Robots == nil || len(found.Robots.Paths) != 1 {
		t.Errorf("got status %d and %+v", found.Answer.Status, found.Robots)
	}
	none := r.do(r.ticket(site.URL+"/none.txt", kind(ticket.Robots)))
	if r.wantVerdict(none, classify.Permanent, "http_404"); none.Answer.Status != 404 || none.Robots != nil {
		t.Errorf("got %+v", none)
	}

	check := r.do(r.ticket(site.URL+"/links", kind(ticket.HealthCheck)))
	if r.wantVerdict(check, classify.OK, ""); check.Links != nil {
		t.Errorf("a health check leads to %+v", check.Links)
	}
	r.wantVerdict(r.do(r.ticket(site.URL+"/coffee", kind(ticket.HealthCheck))), classify.Invalid, "missing_text")
	r.wantNothingStored()
}

func TestSigns(t *testing.T) {
	cfg, err := config.Parse("test", []byte("sources:\n  club:\n    hosts: [club.example]\n    auth: {login: {url: 'https://club.example/in', form: {a: b}}}"), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		ticket ticket.Ticket
		status int
		class  classify.Class
		scope  classify.Scope
		want   ledger.Sign
	}{
		"a page":                 {status: 200, class: classify.OK, want: ledger.Well},
		"a 404":                  {status: 404, class: classify.Permanent, want: ledger.Well},
		"a bad URL":              {class: classify.Permanent},
		"a throttle":             {status: 429, class: classify.Throttled},
		"a 500":                  {status: 500, class: classify.Server, want: ledger.Failure},
		"a timeout":              {class: classify.Transport, want: ledger.Failure},
		"our own fault":          {class: classify.Transport, scope: classify.ScopeWorker},
		"a second attempt":       {ticket: ticket.Ticket{Token: ticket.Token{Attempt: 2}}, class: classify.Server},
		"a probe":                {ticket: ticket.Ticket{Probe: true}, class: classify.Server},
		"robots.txt":             {ticket: ticket.Ticket{Kind: ticket.Robots}, class: classify.Refused},
		"a 403":                  {status: 403, class: classify.Refused, want: ledger.Refusal},
		"a 401":                  {status: 401, class: classify.Auth, want: ledger.Refusal},
		"a 401 to a credential":  {ticket: ticket.Ticket{Source: "club"}, status: 401, class: classify.Auth},
		"a 403 through a proxy":  {ticket: ticket.Ticket{Identity: ticket.Identity{Route: "a"}}, status: 403, class: classify.Refused},
		"a page through a proxy": {ticket: ticket.Ticket{Identity: ticket.Identity{Route: "a"}}, status: 200, class: classify.OK, want: ledger.Well},
	} {
		x := exchange{request: &request{ticket: &c.ticket, config: cfg}, response: &fetch.Response{}, report: &ticket.Report{}}
		x.report.Answer.Status, x.report.Verdict = c.status, classify.Verdict{Class: c.class, Scope: c.scope}
		if got := x.sign(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
