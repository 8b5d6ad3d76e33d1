package main

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

const rightPassword = "open:sesame@9"

// A doorman issues passes, and takes back the first once it has been shown five times.
type doorman struct {
	mu            sync.Mutex
	issued, shown int
}

func (d *doorman) issue() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.issued++
	return fmt.Sprint("pass-number-", d.issued)
}

func (d *doorman) admits(pass string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shown++
	return pass == "pass-number-2" || pass == "pass-number-1" && d.shown <= 5
}

func TestTheOAuthExample(t *testing.T) {
	u := newUser(t, "CLIENT_ID=harvester", "CLIENT_SECRET=client-secret-1")
	var door doorman
	issuer := siteOf(t, map[string]http.HandlerFunc{"POST /oauth/token": func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "harvester" || secret != "client-secret-1" || r.FormValue("scope") != "orders.read" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		sendAs(w, "application/json", `{"access_token":%q,"expires_in":3600}`, door.issue())
	}})
	api := siteOf(t, map[string]http.HandlerFunc{"/orders/": func(w http.ResponseWriter, r *http.Request) {
		if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); !door.admits(token) {
			http.Error(w, token+" has been revoked", http.StatusUnauthorized)
			return
		}
		sendAs(w, "application/json", `{"order":%q}`, r.URL.Path)
	}})
	urls := api.URLs("/orders/", 20)
	u.example("oauth", "api.example.com", hostOf(api), "id.example.com", hostOf(issuer))
	u.write("urls.txt", urls...)

	out := u.run("heed run urls.txt"+configured, exit.OK, "20 completed")
	u.wantBodies("heed-out", api, urls)
	u.wantUnsaid(out, "client-secret-1", "pass-number-")
	if n := issuer.Count("/oauth/token"); n != 2 {
		t.Errorf("a token was asked for %d times, want 2", n)
	}

	u.env = append(u.env, "CLIENT_SECRET=mistyped-secret")
	out = u.run("heed run urls.txt --fresh"+configured, exit.Deferred, "Fix the credential", "invalid_client", "20 deferred", "auth_failed")
	u.wantUnsaid(out, "mistyped-secret")
	if n := issuer.Count("/oauth/token"); n != 4 {
		t.Errorf("a wrong secret was tried %d times, want once with Basic and once in the form", n-2)
	}
}

func TestTheLoginExample(t *testing.T) {
	u := newUser(t, "PORTAL_PASSWORD=mistyped-password")
	var (
		door  doorman
		posts atomic.Int32
	)
	form := func(w http.ResponseWriter, _ *http.Request) {
		sendAs(w, "text/html", `<title>Log in</title><form method=post action=/session><input type=hidden name=csrf value=c5>
			<input name=email><input type=password name=password></form>`)
	}
	site := siteOf(t, map[string]http.HandlerFunc{
		"GET /login": form,
		"POST /session": func(w http.ResponseWriter, r *http.Request) {
			if posts.Add(1); r.FormValue("csrf") != "c5" || r.FormValue("email") != "me@example.com" || r.FormValue("password") != rightPassword {
				form(w, r)
				return
			}
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: door.issue()})
			http.Redirect(w, r, "/home", http.StatusSeeOther)
		},
		"/home": testkit.Page,
		"/invoices/": func(w http.ResponseWriter, r *http.Request) {
			if sid, err := r.Cookie("sid"); err != nil || !door.admits(sid.Value) {
				http.Redirect(w, r, "/login", http.StatusFound)
				return
			}
			sendAs(w, "text/html", `<title>Invoice</title><h1>%s</h1><a href="/logout">Log out</a>`, r.URL.Path)
		},
	})
	urls := site.URLs("/invoices/", 20)
	u.example("login", "portal.example.com", hostOf(site))
	u.write("urls.txt", urls...)

	out := u.run("heed run urls.txt"+configured, exit.Deferred, "Fix the credential", "auth.login.form", "20 deferred", "auth_failed")
	u.env = append(u.env, "PORTAL_PASSWORD="+rightPassword)
	out += u.run("heed run urls.txt"+configured, exit.OK, "20 completed")
	u.wantBodies("heed-out", site, urls)
	u.wantUnsaid(out, "mistyped-password", rightPassword, "pass-number-")
	if n := posts.Load(); n != 3 {
		t.Errorf("the form was posted %d times, want once wrongly, once rightly and once after the session lapsed", n)
	}
}

// proxyIn is an HTTP proxy to one site, which it tells where it is.
func proxyIn(t *testing.T, city string, site *testkit.Site) *testkit.Site {
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Host = hostOf(site)
		r.Out.Header.Set("X-City", city)
	}}
	return testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("heed:"+rightPassword)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		forward.ServeHTTP(w, r)
	})
}

func TestTheProxiesExample(t *testing.T) {
	u := newUser(t, "PROXY_PASSWORD="+rightPassword)
	site := siteOf(t, map[string]http.HandlerFunc{"/prices/": func(w http.ResponseWriter, r *http.Request) {
		city := r.Header.Get("X-City")
		if city == "" { // SOCKS cannot add a header
			city = "Paris"
		}
		sendAs(w, "application/json", `{"store":{"city":%q},"price":%d}`, city, len(city))
	}})
	berlin, misplaced, paris := proxyIn(t, "Berlin", site), proxyIn(t, "Hamburg", site), testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(paris)
	testkit.Start(t, testkit.Need(t, "microsocks"), "-i", host, "-p", port, "-u", "heed", "-P", rightPassword).WaitListening(paris)
	u.example("proxies", "shop.example.com", hostOf(site),
		"berlin-1.example.net:3128", hostOf(berlin), "berlin-2.example.net:3128", hostOf(misplaced), "paris.example.net:1080", paris)

	out := u.run("heed run tasks.jsonl"+configured, exit.OK, "4 discovered = 4 completed")
	inBerlin, inParis := `{"city":"Berlin","price":6}`, `{"city":"Paris","price":5}`
	u.wantRecords("heed-out", inBerlin, inBerlin, inParis, inParis)
	u.wantUnsaid(out, "sesame")
	for _, a := range deliveredLines[delivery.Attempt](u, "heed-out", delivery.AttemptsFile) {
		if wrong := a.Route == "europe/"+hostOf(misplaced); !strings.HasPrefix(a.Route, "europe/") || wrong != (a.Code == "wrong_location") {
			t.Errorf("got %+v", a)
		}
	}

	u.write("nowhere.jsonl", `{"url": "`+site.URL+`/prices/lamp", "heed": {"location": "it"}}`)
	u.run("heed run nowhere.jsonl --fresh"+configured, exit.Failures, "no_such_location")

	hits := len(site.Hits())
	u.env = append(u.env, "PROXY_PASSWORD=mistyped")
	u.run("heed run tasks.jsonl --fresh --max-time 2s"+configured, exit.Deferred, "4 deferred")
	if len(site.Hits()) != hits {
		t.Error("a request went round the proxies")
	}
}
