package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

// A newspaper names a sitemap index in its robots.txt. Its article "linked" is in no sitemap, and
// only "kept" leads to it.
type newspaper struct {
	*testkit.Site
	mu        sync.Mutex
	headlines map[string]string
}

func newNewspaper(t *testing.T) *newspaper {
	n := &newspaper{headlines: map[string]string{"kept": "Kept", "linked": "Linked", "edited": "Draft", "pulled": "Pulled"}}
	n.Site = testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		body, found := n.page("http://"+r.Host, r.URL.Path)
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(body))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
	})
	return n
}

func (n *newspaper) page(origin, path string) (body string, found bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch path {
	case "/":
		return `<!doctype html><title>News</title><p>Today's news.</p><a href=/about>About</a>`, true
	case "/robots.txt":
		return "User-agent: *\nAllow: /\nSitemap: " + origin + "/index.xml\n", true
	case "/index.xml":
		return `<?xml version="1.0"?><sitemapindex><sitemap><loc>` + origin + `/articles.xml.gz</loc></sitemap></sitemapindex>`, true
	case "/articles.xml.gz":
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		_, _ = fmt.Fprint(z, "<urlset>")
		for _, name := range slices.Sorted(maps.Keys(n.headlines)) {
			if name != "linked" {
				_, _ = fmt.Fprintf(z, "<url><loc>%s/articles/%s</loc></url>", origin, name)
			}
		}
		_, _ = fmt.Fprint(z, "</urlset>")
		_ = z.Close()
		return packed.String(), true
	}
	headline, found := n.headlines[strings.TrimPrefix(path, "/articles/")]
	body = `<!doctype html><title>News</title><article><h1>` + headline + `</h1><a href="?print=1">Print</a></article>`
	if headline == "Kept" {
		body += `<a href=linked>More</a>`
	}
	return body, found
}

// refreshes crawls the newspaper, edits it, and refreshes the crawl twice, from WARC and from files.
func (n *newspaper) refreshes(u *user, flags string) {
	command := "heed run " + n.URL + "/" + flags
	u.run(command+" --out week1 --bodies warc", exit.OK, "7 discovered = 7 completed")

	n.mu.Lock()
	n.headlines["edited"], n.headlines["added"] = "Final", "Added"
	delete(n.headlines, "pulled")
	n.mu.Unlock()
	u.run(command+" --out week2 --since week1", exit.OK, "7 of its 7 pages", "1 new, 1 changed, 1 gone, 2 unchanged")
	if s, err := delivery.ReadSummary(u.path("week2")); err != nil || s.Changes == nil || s.Changes.Changed != 2 || s.Changes.Unchanged != 4 {
		u.t.Errorf("the pages' changes are %+v, %v", s.Changes, err)
	}
	if err := os.RemoveAll(u.path("week1")); err != nil {
		u.t.Fatal(err)
	}
	u.run(command+" --out week3 --since week2", exit.OK, "0 new, 0 changed, 0 gone, 4 unchanged")
	u.run(command+" --out week3 --since week2", exit.OK, "Nothing was left to do", "4 unchanged")

	for _, out := range []string{"week2", "week3"} {
		u.wantRecords(out, `{"headline":"Kept"}`, `{"headline":"Linked"}`, `{"headline":"Final"}`, `{"headline":"Added"}`)
	}
	for url, r := range u.results("week3") {
		want, _ := n.page(n.URL, strings.TrimPrefix(url, n.URL))
		if body, _ := os.ReadFile(u.path(filepath.Join("week3", r.Body))); !r.Unchanged || r.Status != http.StatusNotModified || string(body) != want {
			u.t.Errorf("got %+v, with the body %q", r, body)
		}
	}
}

func TestTheSitemapExampleAndItsRefresh(t *testing.T) {
	u, site := newUser(t), newNewspaper(t)
	u.example("sitemap", "news.example.com", hostOf(site.Site))
	site.refreshes(u, configured)
}

func TestAFleetRefreshesACrawl(t *testing.T) {
	o, site := newOperator(t), newNewspaper(t)
	o.write("rules.yaml", `defaults: {follow: {sitemaps: true, include: ['/articles/\w+$']}, extract: {headline: {css: h1}}}`)
	site.refreshes(o.user, " --config rules.yaml")

	o.run("heed submit "+site.URL+"/ --config rules.yaml --job later --since week3", exit.OK)
	o.awaits("/v1/jobs/later", "old", `"state":"finished"`)
	o.run("heed export later --out week4 --since week3", exit.OK, "4 unchanged")
	if r := o.results("week4")[site.URL+"/articles/linked"]; !r.Unchanged {
		t.Errorf("got %+v", r)
	}
}

func TestARefreshAsksOnlyForWhatItCanGiveBack(t *testing.T) {
	u := newUser(t)
	dated := func(w http.ResponseWriter, r *http.Request) {
		body := "The page at " + r.URL.Path
		if r.URL.Path == "/large" {
			body += strings.Repeat(" and more", 300_000)
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(body))
	}
	site := siteOf(t, map[string]http.HandlerFunc{
		"/large": dated, "/missing": dated, "/damaged": dated, "/moved/here": dated, "/plain": testkit.Page,
		"/moved": http.RedirectHandler("/moved/here", http.StatusFound).ServeHTTP,
	})
	var urls []string
	for _, path := range []string{"/large", "/missing", "/damaged", "/moved", "/plain"} {
		urls = append(urls, site.URL+path)
	}
	u.write("urls.txt", urls...)
	u.write("heed.yaml", loopback)
	u.run("heed run urls.txt --out a"+configured, exit.OK)
	before := u.results("a")
	u.write(filepath.Join("a", before[site.URL+"/damaged"].Body), "Something else")
	if err := os.Remove(u.path(filepath.Join("a", before[site.URL+"/missing"].Body))); err != nil {
		t.Fatal(err)
	}

	u.run("heed run urls.txt --out b --since a"+configured, exit.OK, "missing or damaged", "5 unchanged")
	u.wantBodies("b", site, urls)
	var conditional []string
	for _, hit := range site.Hits() {
		if hit.Header.Get("If-Modified-Since") != "" {
			conditional = append(conditional, hit.Path)
		}
	}
	if slices.Sort(conditional); !slices.Equal(conditional, []string{"/large", "/moved/here"}) {
		t.Errorf("the conditional requests were for %v", conditional)
	}
	if r := u.results("b")[urls[0]]; !r.Unchanged || r.SHA256 != before[urls[0]].SHA256 {
		t.Errorf("got %+v", r)
	}
}

func TestALocalRunDeliversBodiesAsAsked(t *testing.T) {
	u, site := newUser(t), newSite(t)
	url := site.URL + "/page"
	u.run("heed run --bodies none "+url, exit.OK)
	r := u.results("heed-out")[url]
	pack, err := os.ReadFile(strings.TrimPrefix(r.Body, "file://"))
	if err != nil || !bytes.HasSuffix(pack[*r.BodyOffset:][:*r.BodyLength], []byte("</html>")) {
		t.Errorf("got %+v, %v", r, err)
	}
	u.run("heed run --since heed-out --out b "+url, exit.BadUsage, "has no bodies")

	u.run("heed run --bodies warc "+url, exit.OK)
	if files, _ := filepath.Glob(u.path("heed-out/bodies/*")); len(files) != 1 || !strings.HasSuffix(files[0], ".warc.gz") || site.Count("/page") != 1 {
		t.Errorf("got the files %v after %d requests", files, site.Count("/page"))
	}
}

func TestADeliveryIsNotSpoiltByMistake(t *testing.T) {
	u, site := newUser(t), newSite(t)
	command := "heed run " + site.URL + "/page"
	u.run(command, exit.OK)
	u.run(command+" --fresh --since ./heed-out/", exit.BadUsage, "--since and --out")
	u.run(command+" --fresh --since nowhere", exit.BadUsage, "nowhere holds no delivery")
	u.run(command+" --fresh --since=", exit.BadUsage, "earlier delivery")
	u.write("heed-out/summary.json", `{"format": 99}`)
	u.run(command+" --fresh", exit.Error, "99")
	u.wantBodies("heed-out", site, []string{site.URL + "/page"})
}

func TestAListsEncodingCanBeNamed(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.write("towns.csv", "url,town", site.URL+"/1,\xa3\xf3d\x9f")
	u.run("heed run towns.csv --encoding windows-1250", exit.OK)
	if meta := string(u.results("heed-out")[site.URL+"/1"].Meta); meta != `{"town":"Łódź"}` {
		t.Errorf("got %s", meta)
	}
}
