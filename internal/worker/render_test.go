package worker

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

func withTabs(o *Options) { o.Tabs = 2 }

func inTab(t *ticket.Ticket) { t.Browser = true }

// scripted serves a page for each of scripts, and /api/STATUS.
func scripted(scripts map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var status int
		_, _ = fmt.Sscanf(r.URL.Path[strings.LastIndexByte(r.URL.Path, '/'):], "/%d", &status) // 0 for any other path
		switch script, ok := scripts[r.URL.Path]; {
		case ok:
			w.Header().Set("Etag", `"shell"`)
			http.SetCookie(w, &http.Cookie{Name: "served", Value: "1", Path: "/"})
			_, _ = fmt.Fprintf(w, `<!doctype html><html><title>Shop</title><body><h1>Lamp</h1><script>
				const show = url => fetch(url).then(r => r.text()).then(text => document.body.innerHTML += text, () => {})
				%s</script></body></html>`, script)
		case status == http.StatusMovedPermanently:
			http.Redirect(w, r, "/app#/new", status)
		case status == http.StatusFound:
			http.Redirect(w, r, "/api/200", status)
		case status != 0:
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(status)
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprintf(w, "<p id=price>39.50 %s</p>", body)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, `{"price": 1}`)
		}
	}
}

func TestPagesInTheBrowser(t *testing.T) {
	testkit.Need(t, "chromium")
	t.Setenv("SHOP_KEY", "key-of-the-shop")
	cdn, private := testkit.NewSite(t, scripted(nil)), testkit.NewSite(t, nil)
	site := testkit.NewSite(t, scripted(map[string]string{
		"/plain":     `document.cookie = "scripted=2"; show("/api/302"); history.pushState(0, "", "/plain/1")`,
		"/app":       `document.body.innerHTML = "<p id=price>" + location.hash`,
		"/moved":     `location = "/plain"`,
		"/reloads":   `sessionStorage.seen ? show("/api/200") : (sessionStorage.seen = 1, location.reload())`,
		"/posts":     `document.write("<form method=post action=/api/200><input name=a value=b></form>"); document.forms[0].submit()`,
		"/refused":   `show("/api/200"); show("/api/403")`,
		"/echoes":    `document.body.append("key-of-" + "the-shop"); show("/api/403")`,
		"/unwatched": `show("/api/200"); show("/stats/403"); show("/api/401")`,
		"/broken":    `fetch("/api/500")`,
		"/guarded":   `show("` + private.URL + `/admin")`,
		"/abroad":    `fetch("` + cdn.URL + `/api/403", {credentials: "include", mode: "no-cors"}).then(() => show("/api/200"))`,
		"/throttled": `show("/api/429").then(() => show("/api/after/200"))`,
		"/overdrawn": `show("/api/200").then(() => show("/api/over/200"))`,
	}))
	rules := named(site) + "    headers: {X-Api-Key: '${SHOP_KEY}'}\n    expect: {css: ['#price']}\n    browser: {enabled: true, watch: ['/api/*']}\n"
	start := func(t *testing.T, rules string) *rig {
		r := newRig(t, rules, withTabs)
		r.limits.Slots = 1
		go func() { _ = r.browser.Start(t.Context()) }() // a ticket says why not
		return r
	}
	r := start(t, rules)
	load := func(path string, changes ...func(*ticket.Ticket)) ticket.Report {
		t.Helper()
		return r.do(r.ticket(site.URL+path, append(changes, inTab)...))
	}
	check := func(ok bool, report ticket.Report, want string) {
		t.Helper()
		if !ok {
			t.Errorf("want %s, got %+v", want, report)
		}
	}
	session := func(t *ticket.Ticket) {
		t.Identity = ticket.Identity{Session: "s", Bearer: "the-token", Cookies: cookies.Jar{{Name: "login", Value: "0", Domain: "127.0.0.1", Path: "/"}}}
	}
	if r.member.Tabs != 2 {
		t.Fatalf("the worker offers %d tabs", r.member.Tabs)
	}

	got := load("/plain", session)
	r.wantVerdict(got, classify.OK, "")
	check(strings.Contains(r.body(got), `<p id="price">39.50`) && got.Background == 2, got, "the DOM, after a request and its redirect")
	check(got.Answer.Header.Get("Etag") == "" && got.Answer.FinalURL == site.URL+"/plain/1", got, "no validator, and the script's address")
	check(len(got.Cookies) == 3 && got.Answer.Screenshot == "", got, "three cookies, and no screenshot")
	if h := site.Hits()[2].Header; h.Get("X-Api-Key") != "key-of-the-shop" || h.Get("Authorization") != "Bearer the-token" ||
		h.Get("Cookie") != "login=0; served=1; scripted=2" || h.Get("User-Agent") != r.config.UserAgent {
		t.Errorf("a background request had %v", h)
	}

	got = load("/moved")
	check(got.Redirect != nil && got.Redirect.URL() == site.URL+"/plain" && len(got.Redirect.Cookies) == 1, got, "a redirect, with its cookie")
	got = load("/app#/lamps/7")
	check(strings.Contains(r.body(got), ">#/lamps/7<") && got.Answer.FinalURL == site.URL+"/app#/lamps/7", got, "the hash route's page")
	got = load("/old/301#/lamps/7")
	got = load("/old/301#/lamps/7", func(t *ticket.Ticket) { t.Chain = got.Redirect })
	check(got.Answer.FinalURL == site.URL+"/app#/new", got, "the hash route that the redirect names")
	got = load("/reloads")
	check(got.Verdict.Class == classify.OK && got.Background == 2, got, "a reload in the same tab")
	got = load("/posts")
	check(strings.Contains(r.body(got), "39.50 a=b") && got.Answer.FinalURL == site.URL+"/api/200", got, "the form's answer")
	got = load("/data")
	check(r.body(got) == `{"price": 1}` && got.Answer.Screenshot == "", got, "JSON as served")

	got = load("/refused")
	r.wantVerdict(got, classify.Refused, "http_403")
	check(strings.Contains(got.Verdict.Reason, "/api/403") && got.Answer.Screenshot != "" && got.Answer.Body != "", got, "the request named, and evidence")
	got = load("/echoes")
	check(got.Answer.Screenshot == "" && !strings.Contains(r.body(got), "key-of-the-shop"), got, "no picture of a secret")
	got = load("/api/404")
	check(got.Verdict.Code == "http_404" && got.Answer.Screenshot != "", got, "a picture of the error")
	r.wantVerdict(load("/unwatched"), classify.OK, "")
	r.wantVerdict(load("/broken"), classify.Server, "http_500")
	got = load("/guarded")
	check(len(private.Hits()) == 0 && strings.Contains(got.Verdict.Reason, "allow_networks"), got, "the guard to stop it, and say so")

	r.limits.Volume, r.limits.VolumeSpan = 2, r.limits.BarePause
	r.wantVerdict(load("/overdrawn"), classify.Throttled, ticket.CodeGateShut)
	r.limits.Volume = 0

	r.wantVerdict(load("/throttled"), classify.Throttled, "http_429")
	r.wantUnsent(load("/plain"), ticket.Paused)
	if n := site.Count("/api/after/200") + site.Count("/api/over/200"); n > 0 {
		t.Errorf("%d requests passed a shut gate", n)
	}
	r.stop()

	proxy := testkit.NewSite(t, scripted(map[string]string{"/item": `show("/api/200")`}))
	r = start(t, "allow_networks: [127.0.0.1/32]\npools: {office: {proxies: ['"+proxy.URL+"']}}\n"+rules)
	got = load("/item", func(t *ticket.Ticket) { t.Identity.Route = r.config.Pools["office"].Proxies[0].Name })
	check(got.Verdict.Class == classify.OK && proxy.Count("/api/200") == 1, got, "the page's request to take its route")

	r.wantVerdict(load("/abroad", session), classify.OK, "")
	leaks := func(h testkit.Hit) bool {
		return h.Header.Get("X-Api-Key")+h.Header.Get("Authorization") != "" || strings.Contains(h.Header.Get("Cookie"), "login")
	}
	if hits := cdn.Hits(); len(hits) != 1 || slices.ContainsFunc(hits, leaks) {
		t.Errorf("another host was sent %+v; want one request, with none of the source's secrets", hits)
	}
}

func TestAWorkerWithoutChromiumOffersNoTabs(t *testing.T) {
	t.Setenv(browser.PathVariable, "no-such-chromium")
	site, r := testkit.NewSite(t, nil), newRig(t, "", withTabs)
	r.wantUnsent(r.do(r.ticket(site.URL, inTab)), ticket.Unfit)
	if r.member.Tabs != 0 || len(site.Hits()) > 0 {
		t.Errorf("it offers %d tabs, and sent %d requests", r.member.Tabs, len(site.Hits()))
	}
}
