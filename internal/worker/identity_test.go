package worker

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/internal/worker/login"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const secret = "open sesame/&1"

func TestWhatEachHopCarries(t *testing.T) {
	t.Setenv("HEED_TEST_SECRET", secret)
	cfg, err := config.Parse("test", []byte(`
sources:
  shop:
    hosts: [shop.example, www.shop.example]
    headers: {X-Shop: "${HEED_TEST_SECRET}", X-Plain: a}
  cdn:
    hosts: [cdn.example]
    headers: {X-Cdn: a}`), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	jar := cookies.Jar{{Name: "sid", Value: "1", Domain: "shop.example", Subdomains: true, Path: "/"}}
	for hop, want := range map[string]string{
		"https://shop.example/b":      "Accept Authorization User-Agent X-Api-Key X-Plain X-Shop X-View sid",
		"https://www.shop.example/b":  "Accept Authorization User-Agent X-Plain X-Shop X-View sid",
		"http://shop.example/b":       "Accept User-Agent X-Plain X-View",
		"https://shop.example:8443/b": "Accept User-Agent",
		"https://cdn.example/b":       "Accept User-Agent X-Cdn",
	} {
		r, err := newRequest(&ticket.Ticket{
			Home: "shop", Source: cfg.SourceOf(parseURL(hop)),
			Identity: ticket.Identity{Bearer: "token", Cookies: jar},
			Task:     tasks.Task{URL: "https://shop.example/a", Header: http.Header{"Accept": {"a"}, "x-api-key": {"a"}, "X-View": {"a"}}},
			Chain:    &ticket.Chain{Hops: []string{hop}, Cookies: jar},
		}, cfg, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		carried := slices.Sorted(maps.Keys(r.Header))
		for _, c := range r.Cookies.For(r.target) {
			carried = append(carried, c.Name)
		}
		if got := strings.Join(carried, " "); got != want {
			t.Errorf("%s gets %s, want %s", hop, got, want)
		}
	}
}

func TestCookiesComeBackFromAnotherSource(t *testing.T) {
	paths := routes{}
	home := paths.site(t)
	away := testkit.NewSite(t, redirect(302, home.URL+"/back"))
	paths["/out"] = redirect(302, away.URL)
	r := newRig(t, "")
	r.follow(r.ticket(home.URL+"/out", func(t *ticket.Ticket) {
		t.Identity.Cookies = cookies.Jar{{Name: "sid", Value: "1", Domain: "127.0.0.1", Path: "/"}}
	}))
	if there, back := away.Hits()[0].Header.Get("Cookie"), home.Hits()[1].Header.Get("Cookie"); there != "" || back != "sid=1" {
		t.Errorf("the other source got %q, and the task's own %q", there, back)
	}
}

func TestEchoedSecretsAreKeptNowhere(t *testing.T) {
	t.Setenv("HEED_TEST_SECRET", secret)
	site := routes{
		"/a": redirect(302, "/echo?key="+url.QueryEscape(secret)),
		"/echo": func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("X-Seen", req.Header.Get("Authorization"))
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(map[string]string{"error": fmt.Sprint("bad request ", req.Header["X-Shop"], req.Header["Cookie"])})
		},
	}.site(t)
	r := newRig(t, named(site)+`    headers: {X-Shop: "${HEED_TEST_SECRET}"}`)
	report, _ := r.follow(r.ticket(site.URL+"/a", func(t *ticket.Ticket) {
		t.Identity = ticket.Identity{Bearer: "sesame-token", Cookies: cookies.Jar{{Name: "sid", Value: "sesame-cookie", Domain: "127.0.0.1", Path: "/"}}}
	}))
	r.wantVerdict(report, classify.Invalid, classify.CodeErrorBody)
	for _, kept := range []string{r.body(report), report.Verdict.Reason, report.Answer.FinalURL, report.Answer.Header.Get("X-Seen")} {
		if strings.Contains(kept, "sesame") || !strings.Contains(kept, redacted) {
			t.Errorf("kept %q", kept)
		}
	}
}

func TestWhatTheWorkerLacksFailsNoTask(t *testing.T) {
	t.Setenv("HEED_TEST_PROXY", "sesame://a")
	site := testkit.NewSite(t, nil)
	r := newRig(t, named(site)+`    headers: {X-Shop: "${HEED_TEST_UNSET}"}
  pooled: {hosts: [pooled.example], pool: office}
pools:
  office: {proxies: ["${HEED_TEST_PROXY}"]}`)
	r.must(r.opts.Ledger.Publish(t.Context(), []byte("a_later_key: 1")))
	route := r.config.Pools["office"].Proxies[0].Name
	for want, change := range map[string]func(*ticket.Ticket){
		"HEED_TEST_UNSET": func(*ticket.Ticket) {},
		"pool office":     func(t *ticket.Ticket) { t.Source = "pooled" },
		"proxy " + route:  func(t *ticket.Ticket) { t.Source, t.Identity.Route = "pooled", route },
		"office/gone":     func(t *ticket.Ticket) { t.Source, t.Identity.Route = "pooled", "office/gone" },
		"a_later_key":     func(t *ticket.Ticket) { t.Config = dispatch.DocumentKey([]byte("a_later_key: 1")) },
		"a_later_kind":    func(t *ticket.Ticket) { t.Source, t.Kind = "other", "a_later_kind" },
		"has no auth":     func(t *ticket.Ticket) { t.Source, t.Kind = "other", ticket.Login },
	} {
		stop := r.wantUnsent(r.do(r.ticket(site.URL, change)), ticket.Unfit)
		if !strings.Contains(stop.Detail, want) || strings.Contains(stop.Detail, "sesame") {
			t.Errorf("the detail is %q, want it to name %s", stop.Detail, want)
		}
	}
	if len(site.Hits()) > 0 {
		t.Errorf("the site got %+v", site.Hits())
	}
}

func TestRouteOutranksTheEnvironmentsProxy(t *testing.T) {
	site, pooled, ambient := testkit.NewSite(t, nil), testkit.NewSite(t, nil), testkit.NewSite(t, nil)
	r := newRig(t, "pools:\n  office: {proxies: ['"+pooled.URL+"']}", func(o *Options) {
		o.Proxy = func(*url.URL) (*url.URL, error) { return url.Parse(ambient.URL) }
	})
	r.do(r.ticket(site.URL+"/a", func(t *ticket.Ticket) { t.Identity.Route = r.config.Pools["office"].Proxies[0].Name }))
	r.do(r.ticket(site.URL + "/b"))
	if pooled.Count("/a") != 1 || ambient.Count("/b") != 1 || len(site.Hits()) > 0 {
		t.Errorf("the pool got %v, the other proxy %v, and the site %v", pooled.Hits(), ambient.Hits(), site.Hits())
	}
}

func TestOAuth2FallsBackToTheForm(t *testing.T) {
	t.Setenv("HEED_TEST_SECRET", secret)
	issuer := testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.PostFormValue("client_secret") != secret || req.PostFormValue("grant_type") != "client_credentials" {
			serve(401, "application/json", `{"error":"invalid_client"}`)(w, req)
			return
		}
		serve(200, "application/json", `{"access_token":"t1","expires_in":60}`)(w, req)
	})
	r := newRig(t, `sources:
  shop:
    hosts: [shop.example]
    auth: {oauth2: {token_url: '`+issuer.URL+`', client_id: me, client_secret: "${HEED_TEST_SECRET}"}}`)
	ask := func() (ticket.Report, []ticket.Report) {
		return r.follow(r.ticket(issuer.URL, kind(ticket.Login), func(t *ticket.Ticket) { t.Home = "shop" }))
	}
	last, all := ask()
	if r.wantVerdict(last, classify.OK, ""); len(all) != 2 || last.Grant == nil || last.Grant.Bearer != "t1" || last.Grant.ExpiresIn != time.Minute {
		t.Errorf("got %+v in %d steps", last.Grant, len(all))
	}

	t.Setenv("HEED_TEST_SECRET", "wrong")
	last, all = ask()
	if r.wantVerdict(last, classify.Auth, login.CodeFailed); len(all) != 2 || !strings.Contains(last.Verdict.Reason, "invalid_client") {
		t.Errorf("got %+v in %d steps", last.Verdict, len(all))
	}
}

func TestFormLogin(t *testing.T) {
	t.Setenv("HEED_TEST_SECRET", secret)
	form := serve(200, "text/html", `<title>Sign in</title><form action="/session" method="post">
		<input type="hidden" name="csrf" value="c1"><input name="user"><input type="password" name="pw"></form>`, "Set-Cookie", "csrf=c1")
	site := routes{
		"/account": redirect(302, "/login"),
		"/login":   form,
		"/session": func(w http.ResponseWriter, req *http.Request) {
			if req.PostFormValue("pw") != secret || req.Header.Get("Cookie") != "csrf="+req.PostFormValue("csrf") {
				redirect(303, "/login")(w, req)
				return
			}
			redirect(303, "/home", "Set-Cookie", "sid=s1")(w, req)
		},
	}.site(t)
	r := newRig(t, named(site)+`    auth: {login: {url: '`+site.URL+`/account', form: {user: me, pw: "${HEED_TEST_SECRET}"}}}`)

	last, all := r.follow(r.ticket(site.URL+"/account", kind(ticket.Login)))
	if r.wantVerdict(last, classify.OK, ""); last.Grant == nil || len(last.Grant.Cookies) != 2 || len(all) != 4 {
		t.Errorf("got %+v in %d steps", last.Grant, len(all))
	}
	if reported, _ := json.Marshal(all); strings.Contains(string(reported), "sesame") {
		t.Errorf("the password reached the ledger: %s", reported)
	}

	t.Setenv("HEED_TEST_SECRET", "wrong")
	last, _ = r.follow(r.ticket(site.URL+"/account", kind(ticket.Login)))
	if r.wantVerdict(last, classify.Auth, login.CodeFailed); last.Grant != nil || site.Count("/session") != 2 {
		t.Errorf("got %+v after %d posts", last.Grant, site.Count("/session"))
	}
	r.wantNothingStored()
}
