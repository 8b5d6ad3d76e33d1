package main

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

// traps serves ways to keep a crawler going for ever.
func traps(t *testing.T) *testkit.Site {
	number := func(r *http.Request) int {
		n, _ := strconv.Atoi(r.FormValue("n"))
		return n
	}
	index := func(w http.ResponseWriter, r *http.Request, paths ...string) {
		sendAs(w, "text/xml", "<sitemapindex>")
		for _, path := range paths {
			sendAs(w, "text/xml", "<sitemap><loc>http://%s%s</loc></sitemap>", r.Host, path)
		}
		sendAs(w, "text/xml", "</sitemapindex>")
	}
	return siteOf(t, map[string]http.HandlerFunc{
		"/calendar": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "text/html", `<title>Events</title><p>Month %d</p><a href="?n=%d">Earlier</a> <a href="?n=%d">Later</a>`, number(r), number(r)-1, number(r)+1)
		},
		"/cycle": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "application/json", `{"items":[{"id":%d}],"next":%d}`, number(r), number(r)%3+1)
		},
		"/endless": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "application/json", `{"items":[{"id":%d}],"next":%d}`, number(r), number(r)+1)
		},
		"/stuck": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "application/json", `{"items":[{"id":7}],"next":%d}`, number(r)+1)
		},
		"/short": func(w http.ResponseWriter, r *http.Request) {
			if number(r) > 2 {
				http.NotFound(w, r)
				return
			}
			sendAs(w, "application/json", `{"items":[{"id":%d}]}`, number(r))
		},
		"/a.xml":    func(w http.ResponseWriter, r *http.Request) { index(w, r, "/a.xml", "/b.xml") },
		"/b.xml":    func(w http.ResponseWriter, r *http.Request) { index(w, r, "/a.xml", "/b.xml") },
		"/deep.xml": func(w http.ResponseWriter, r *http.Request) { index(w, r, fmt.Sprint("/deep.xml?n=", number(r)+1)) },
		"/laughs.xml": func(w http.ResponseWriter, _ *http.Request) {
			sendAs(w, "text/xml", `<?xml version="1.0"?><!DOCTYPE urlset [<!ENTITY e0 "ha">`)
			for i := range 12 {
				sendAs(w, "text/xml", `<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
			}
			sendAs(w, "text/xml", `]><urlset><url><loc>/&e12;</loc></url></urlset>`)
		},
		"/outside.xml": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "text/xml", `<?xml version="1.0"?><!DOCTYPE urlset [<!ENTITY e SYSTEM "http://%s/entity">]><urlset><url><loc>/&e;</loc></url></urlset>`, r.Host)
		},
		"/bomb.xml.gz": func(w http.ResponseWriter, _ *http.Request) {
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = z.Write([]byte("<urlset>"))
			padding := []byte("<!--" + strings.Repeat(" ", 1<<19) + "-->")
			for range 110 {
				_, _ = z.Write(padding)
			}
			_ = z.Close()
		},
	})
}

func TestEveryTrapEndsWithAReason(t *testing.T) {
	t.Parallel()
	const (
		records  = "expect: {records: {json: items, id: id}}, "
		cursor   = records + "paginate: {cursor: {json: next, param: n}, max_pages: 10}"
		sitemaps = "follow: {sitemaps: true}"
	)
	for name, c := range map[string]struct {
		path, rules string
		code        exit.Code
		requests    int
		says        string
	}{
		"a calendar, by depth":    {"/calendar?n=0", "follow: {}", exit.OK, 7, "cut off 2 links"},
		"a calendar, by pages":    {"/calendar?n=0", "follow: {depth: 100, max_pages: 9}", exit.OK, 9, "cut off 2 links"},
		"a cursor cycle":          {"/cycle", cursor, exit.OK, 4, "cycle after 4 pages"},
		"an endless cursor":       {"/endless", cursor, exit.OK, 10, "max_pages after 10 pages"},
		"a page that repeats":     {"/stuck", cursor, exit.Failures, 2, "broken after 1 page"},
		"a page past the last":    {"/short?n=1", records + "paginate: {page: {param: n}}", exit.OK, 3, "excluded, past_last_page"},
		"a loop of sitemaps":      {"/a.xml", sitemaps, exit.OK, 2, "2 discovered = 2 completed"},
		"endless sitemap indexes": {"/deep.xml", sitemaps, exit.Failures, 6, "nested more than 5 deep"},
		"entities that multiply":  {"/laughs.xml", sitemaps, exit.Failures, 1, "never expanded"},
		"an external entity":      {"/outside.xml", sitemaps, exit.Failures, 1, "never expanded"},
		"a gzip bomb":             {"/bomb.xml.gz", sitemaps, exit.Failures, 1, "more than 50 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			u, site := newUser(t), traps(t)
			u.write("heed.yaml", loopback, "defaults: {robots: ignore, "+c.rules+"}")
			if out := u.run("heed run "+site.URL+c.path+configured, c.code, c.says); len(site.Hits()) != c.requests {
				t.Errorf("got %d requests, want %d:\n%s", len(site.Hits()), c.requests, out)
			}
		})
	}
}

func TestARunSaysWhenItLearnsAVolumeCeiling(t *testing.T) {
	u := newUser(t)
	var served atomic.Int32
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if served.Add(1) > 70 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		testkit.Page(w, r)
	})
	u.write("urls.txt", site.URLs("/item/", 200)...)
	u.run("heed run urls.txt --rate 200/s --patience 1m", exit.Deferred, "A volume cap was learned for "+hostOf(site), "heed source forget")
}
