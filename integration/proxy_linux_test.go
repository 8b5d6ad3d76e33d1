package integration

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

const proxyPassword = "opensesame77"

// A proxy is a real one that wants a password. Its requests leave from an address of its own, which
// on Linux can be any in 127.0.0.0/8, so a site can tell which way each came.
type proxy struct {
	*testkit.Process
	scheme, addr, exit string
}

func (p proxy) url() string { return p.scheme + "://heed:${PROXY_PASSWORD}@" + p.addr }

func tinyproxy(t *testing.T, exit string) proxy {
	p, l := proxy{scheme: "http", addr: testkit.FreeAddr(t), exit: exit}, newLauncher(t)
	host, port, err := net.SplitHostPort(p.addr)
	check(t, err)
	config := l.write("tinyproxy.conf", "Listen "+host, "Port "+port, "Bind "+exit, "Timeout 60", "LogLevel Warning", "BasicAuth heed "+proxyPassword)
	p.Process = testkit.Start(t, testkit.Need(t, "tinyproxy"), "-d", "-c", config)
	p.WaitListening(p.addr)
	return p
}

func microsocks(t *testing.T, exit string) proxy {
	p := proxy{scheme: "socks5", addr: testkit.FreeAddr(t), exit: exit}
	host, port, err := net.SplitHostPort(p.addr)
	check(t, err)
	p.Process = testkit.Start(t, testkit.Need(t, "microsocks"), "-i", host, "-p", port, "-b", exit, "-u", "heed", "-P", proxyPassword)
	p.WaitListening(p.addr)
	return p
}

func wantFrom(t *testing.T, s *testkit.Site, exits ...string) {
	t.Helper()
	for _, h := range s.Hits() {
		if !slices.Contains(exits, h.From) || h.Header.Get("Proxy-Authorization") != "" {
			t.Errorf("%s came from %s with %v, want it from one of %v with no proxy's password", h.Path, h.From, h.Header, exits)
			return
		}
	}
}

// A passage is one kind of proxy before one kind of site.
type passage struct {
	proxy
	t    *testing.T
	site *testkit.Site
	cert testkit.Certificate
}

func TestProxyFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, string) proxy{"tinyproxy": tinyproxy, "microsocks": microsocks} {
		for _, scheme := range []string{"http", "https"} {
			t.Run(name+" to "+scheme, func(t *testing.T) {
				t.Parallel()
				p := passage{proxy: start(t, "127.0.0.2"), t: t, cert: testkit.NewCertificate(t)}
				if scheme == "https" {
					p.site = testkit.NewTLSSite(t, p.cert, nil)
				} else {
					p.site = testkit.NewSite(t, nil)
				}
				urls := p.site.URLs("/page/", 5)
				p.run(proxyPassword, "obey", urls, 0).wantCompleted(urls)
				wantFrom(t, p.site, p.exit)

				dead := (&testkit.Site{URL: scheme + "://" + testkit.FreeAddr(t)}).URLs("/page/", 5)
				p.wantSiteBlamed(p.run(proxyPassword, "ignore", dead, 3), dead)

				sent := len(p.site.Hits())
				p.wantRouteBlamed(p.run("wrong"+proxyPassword, "ignore", urls, 4), urls, "password")
				p.Kill()
				p.wantRouteBlamed(p.run(proxyPassword, "obey", urls, 4), urls, "refused")
				if n := len(p.site.Hits()) - sent; n > 0 {
					t.Errorf("%d requests reached the site with no working proxy", n)
				}
			})
		}
	}
}

func (p passage) run(password, robots string, urls []string, code int) *delivered {
	p.t.Helper()
	r := newLocalRun(p.t, fmt.Sprintf(`
pools: {office: {proxies: [%q]}}
defaults: {pool: office, rate: 20/s, robots: %s, breaker: {cooldown: 100ms, max_cooldown: 200ms}}`, p.url(), robots), urls)
	r.env = append(r.env, "PROXY_PASSWORD="+password, "SSL_CERT_FILE="+p.cert.File)
	patience := "1h"
	if code == 4 {
		patience = "8s" // less than a route's first quarantine
	}
	run := r.start("--patience", patience)
	wantExit(p.t, run, code)
	wantNoSecret(p.t, proxyPassword, r.out, run.Output())
	return audit(p.t, r.out)
}

func (p passage) wantSiteBlamed(d *delivered, urls []string) {
	p.t.Helper()
	d.wantTasks(urls)
	for _, r := range d.results {
		if r.Outcome != "failed" || r.Class != "transport" {
			p.t.Errorf("with a dead origin, want a failure of class transport, got %+v", r)
		}
	}
	for _, a := range d.attempts {
		if a.Code != "connect_failed" {
			p.t.Errorf("with a dead origin, want connect_failed, got %+v", a)
		}
	}
}

func (p passage) wantRouteBlamed(d *delivered, urls []string, cause string) {
	p.t.Helper()
	d.wantOutcome(urls, "deferred", "no_healthy_route")
	wantText(p.t, "the reason", d.results[urls[0]].Reason, "office/"+p.addr, cause)
	for _, a := range d.attempts {
		if a.Class != "route" || a.Route != "office/"+p.addr {
			p.t.Errorf("want the route blamed, got %+v", a)
		}
	}
}

func TestPoolOutlivesADeadProxy(t *testing.T) {
	t.Parallel()
	doomed, second, third := tinyproxy(t, "127.0.0.2"), tinyproxy(t, "127.0.0.3"), microsocks(t, "127.0.0.4")
	s := newSite(t, nil)
	f := newFleet(t, fmt.Sprintf(`
pools: {office: {proxies: [%q, %q, %q]}}
defaults: {pool: office, rate: 20/s, concurrency: 4}`, doomed.url(), second.url(), third.url()))
	f.env = append(f.env, "PROXY_PASSWORD="+proxyPassword)
	urls := s.URLs("/page/", 100)
	f.start(2).begin("job", s, urls)
	s.awaitMore(20)
	doomed.Kill()

	d := f.finish("job")
	d.wantCompleted(urls)
	s.wantLimits(20, inFlight) // across all the routes together
	wantFrom(t, s.Site, doomed.exit, second.exit, third.exit)
	wantNoSecret(t, proxyPassword, d.dir, f.schedulers[0].Output(), f.workers[0].Output(), f.workers[1].Output())
	// A third of what was left would be 26.
	if wasted := len(d.attempts) - len(urls); wasted > 15 {
		t.Errorf("%d attempts were wasted on a dead proxy", wasted)
	}
}

func TestLocations(t *testing.T) {
	t.Parallel()
	berlin, paris, mislabelled := tinyproxy(t, "127.0.0.2"), microsocks(t, "127.0.0.3"), microsocks(t, "127.0.0.4")
	cities := map[string]string{berlin.exit: "berlin", paris.exit: "paris", mislabelled.exit: "oslo"}
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"path": %q, "city": %q}`, r.URL.Path, cities[from])
	})
	f := newFleet(t, fmt.Sprintf(`
pools:
  world:
    proxies: [{url: %q, location: de/berlin}, {url: %q, location: fr/paris}, {url: %q, location: fr/paris}]
defaults: {pool: world, rate: 20/s}
sources:
  shop: {hosts: [%q], expect: {location: {json: city}}}`, berlin.url(), paris.url(), mislabelled.url(), s.source()))
	f.env = append(f.env, "PROXY_PASSWORD="+proxyPassword)
	at := func(location string, urls []string) []string {
		return taskLines(urls, fmt.Sprintf(`, "heed": {"location": %q}`, location))
	}
	national := newSite(t, uneven())
	german, french, nowhere := national.URLs("/flaky/", 3), s.URLs("/paris/", 20), s.URLs("/tokyo/", 2)
	f.start(2).submit("job", slices.Concat(at("de", german), at("fr/paris", french), at("jp", nowhere)))

	d := f.finish("job")
	d.wantOutcome(slices.Concat(german, french), "completed", "")
	d.wantOutcome(nowhere, "failed", "no_such_location")
	for _, u := range french {
		wantText(t, u, string(d.read(d.results[u].Body)), `"city": "paris"`)
	}
	if !slices.ContainsFunc(d.attempts, func(a attemptLine) bool { return a.Code == "wrong_location" && a.Route == "world/"+mislabelled.addr }) {
		t.Error("no attempt blames the route that is in the wrong place")
	}
	for _, h := range national.Hits() {
		if h.Path != "/robots.txt" && h.From != berlin.exit {
			t.Errorf("%s is for de, and came from %s", h.Path, cities[h.From])
		}
	}
	if n := s.Count("/tokyo/0") + s.Count("/tokyo/1"); n > 0 {
		t.Errorf("%d requests were sent for a location that no route offers", n)
	}
}
