package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

// A nightShop fits examples/prices. Each of its pages differs every time, by a form's token.
type nightShop struct {
	*testkit.Site
	mu         sync.Mutex
	prices     map[int]int
	priceClass string
	special    map[string]http.HandlerFunc // by path
	token      int
}

func newNightShop(t *testing.T, products int) *nightShop {
	s := &nightShop{prices: map[int]int{}, priceClass: "price", special: map[string]http.HandlerFunc{}}
	for n := range products {
		s.prices[n] = 10 + n
	}
	s.Site = testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) { s.handler(r.URL.Path)(w, r) })
	return s
}

func (s *nightShop) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *nightShop) handler(path string) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token++
	body := fmt.Sprintf(`<!doctype html><title>Harbour shop</title><input type="hidden" value="%d">`, s.token)
	switch n, err := strconv.Atoi(strings.TrimPrefix(path, "/p/")); {
	case s.special[path] != nil:
		return s.special[path]
	case path == "/":
		for _, n := range slices.Sorted(maps.Keys(s.prices)) {
			body += fmt.Sprintf(`<div class="card"><a href="/p/%d">Lamp</a></div>`, n)
		}
	case err == nil:
		body += fmt.Sprintf(`<h1>Lamp</h1><i class="sku">s%d</i><b class=%q>£%d</b>`, n, s.priceClass, s.prices[n])
	default:
		return http.NotFound
	}
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// howTo returns the command of docs/series.md that starts with some words, for this shop.
func (s *nightShop) howTo(t *testing.T, start string) string {
	text, err := os.ReadFile("../../docs/series.md")
	_, rest, found := strings.Cut(string(text), "\n"+start)
	if !found {
		t.Fatalf("docs/series.md has no %q: %v", start, err)
	}
	line, _, _ := strings.Cut(rest, "\n")
	return start + strings.ReplaceAll(line, "https://shop.example.com", s.URL)
}

// rules writes the example's config for this shop.
func (s *nightShop) rules(u *user, more ...string) {
	text, err := os.ReadFile("../../examples/prices/heed.yaml")
	if err != nil {
		u.t.Fatal(err)
	}
	u.write("heed.yaml", append(more, strings.ReplaceAll(string(text), "[shop.example.com]", `["`+hostOf(s.Site)+`"]`))...)
}

func (u *user) wantChanges(out, want string) {
	u.t.Helper()
	var got []string
	for _, c := range deliveredLines[changes.Change](u, out, delivery.ChangesFile) {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Change, c.Key, c.Fields["price"].Old)))
	}
	if strings.Join(got, ", ") != want {
		u.t.Fatalf("the changes are %q, want %q", got, want)
	}
}

// A hook keeps what it is sent.
type hook struct {
	*testkit.Site
	mu     sync.Mutex
	bodies []string
}

func newHook(t *testing.T) *hook {
	h := &hook{}
	h.Site = testkit.NewSite(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.bodies = append(h.bodies, string(body))
	})
	return h
}

func (h *hook) config() string { return `alerts: {webhook: "` + h.URL + `", on_finish: true}` }

// heard gives some values of each alert.
func (h *hook) heard(path string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return gjson.Get("["+strings.Join(h.bodies, ",")+"]", "#."+path).Raw
}

func TestNightlyPricesByCron(t *testing.T) {
	u, shop, hook := newUser(t), newNightShop(t, 12), newHook(t)
	shop.rules(u, hook.config(), "defaults: {rate: 200/s}")
	night := shop.howTo(t, "heed run ")
	u.run(night, exit.OK, "12 new", "records-product.csv")

	// The second night is killed while a page is on its way, and run again.
	asked := make(chan struct{})
	shop.change(func() {
		shop.prices[1], shop.prices[12] = 99, 5
		delete(shop.prices, 2)
		shop.special["/p/5"] = func(_ http.ResponseWriter, r *http.Request) { close(asked); <-r.Context().Done() }
	})
	killed := u.start(night)
	<-asked
	u.run(night, exit.BadUsage, "another heed")
	shop.change(func() { clear(shop.special) })
	killed.Kill()
	u.run(night, exit.OK, "1 new, 1 changed, 1 gone, 10 unchanged, 0 unverified")
	u.wantChanges("prices/latest", "changed s1 11, new s12, gone s2")

	shop.change(func() { shop.prices[3], shop.priceClass = 50, "cost" })
	u.run(night+" --keep 1 --strict", exit.Failures, "have lost price", "--accept-changes")
	u.wantChanges("prices/latest", "")
	if runs, _ := filepath.Glob(u.path("prices/2*")); len(runs) != 1 || os.RemoveAll(runs[0]) != nil {
		t.Fatalf("--keep 1 kept %v", runs)
	}

	shop.change(func() { shop.priceClass = "price" })
	u.run(night+" --records parquet", exit.OK, "records-product.parquet")
	u.wantChanges("prices/latest", "changed s3 13")
	const told = `[["job_finished",0],["job_finished",1],["coverage_fell",0],["job_finished",0],["job_finished",1]]`
	if got := hook.heard("[kind,record_changes.changed]"); got != told {
		t.Errorf("the hook heard %s", got)
	}
}

func TestSinceComparesWithAPlainDelivery(t *testing.T) {
	u, shop := newUser(t), newNightShop(t, 3)
	shop.rules(u, "defaults: {rate: 200/s}")
	run := "heed run " + shop.URL + "/ --config heed.yaml "
	u.run(run+"--out monday", exit.OK)
	u.run(run+"--out monday", exit.OK, "--series")
	shop.change(func() { shop.prices[0] = 7 })
	u.run(run+"--out tuesday --since monday", exit.OK, "1 changed")
	if err := os.RemoveAll(u.path("monday")); err != nil {
		t.Fatal(err)
	}
	u.run("heed recheck --config heed.yaml --out tuesday", exit.OK)
	u.wantChanges("tuesday", "changed s0 10")
	for flags, complaint := range map[string]string{
		"--keep 2": "needs --series", "--series s --out o": "does not go with", "--series tuesday": "is a delivery", "--accept-changes": "needs --series",
	} {
		u.run(run+flags, exit.BadUsage, complaint)
	}
}

func TestAWatermarkAsksOnlyForWhatIsNewer(t *testing.T) {
	u := newUser(t)
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		orders := map[string]string{"": `{"n":9},{"n":10}`, "10": `{"n":11}`, "11": ""}
		if newer, known := orders[r.URL.Query().Get("after")]; r.URL.Path == "/orders" && known {
			_, _ = fmt.Fprintf(w, `{"results":[%s]}`, newer)
		} else {
			_, _ = io.WriteString(w, `{"total":5}`)
		}
	})
	u.write("heed.yaml", "defaults:", "  rate: 200/s", "  pages:",
		"  - {name: order, match: /orders/, extract: {total: {json: total}}}",
		"  - {name: list, expect: {records: {json: results, id: n, min: 1}}, extract: {n: {json: n}},",
		`     follow: {json: n, url: "/orders/{}"}, watermark: {field: n, param: after}}`)
	for _, want := range []string{"4 new", "2 new, 0 changed, 0 gone, 4 unchanged", "0 new, 0 changed, 0 gone, 6 unchanged"} {
		u.run("heed run "+site.URL+"/orders --config heed.yaml --series orders --strict", exit.OK, want)
	}
}

func TestAPageWhoseLastmodHasNotMovedIsCarriedOver(t *testing.T) {
	u, shop := newUser(t), newNightShop(t, 3)
	today := time.Now().UTC().Format(time.DateOnly) // the page may change again on that day
	sitemap := func(lastmods ...string) {
		shop.special["/sitemap.xml"] = func(w http.ResponseWriter, _ *http.Request) {
			text := `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`
			for n, lastmod := range lastmods {
				text += fmt.Sprintf("<url><loc>%s/p/%d</loc><lastmod>%s</lastmod></url>", shop.URL, n, lastmod)
			}
			_, _ = io.WriteString(w, text+"</urlset>")
		}
	}
	u.write("heed.yaml", "defaults: {rate: 200/s, follow: {sitemaps: true, trust_lastmod: true},",
		"  record_key: [sku], extract: {sku: {css: .sku}, price: {css: .price, as: number}}}")
	night := "heed run " + shop.URL + "/sitemap.xml --config heed.yaml --series prices"
	shop.change(func() { sitemap("2020-01-01", "2020-01-01T10:00:00Z", today) })
	u.run(night, exit.OK, "3 new")
	shop.change(func() {
		shop.prices[1] = 99
		sitemap("2020-01-01", "2020-01-01T11:00:00Z", today)
	})
	u.run(night, exit.OK, "1 changed, 0 gone, 2 unchanged")
	u.run(night, exit.OK, "0 changed, 0 gone, 3 unchanged")
	if got := []int{shop.Count("/p/0"), shop.Count("/p/1"), shop.Count("/p/2")}; !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("the pages were asked for %v times", got)
	}
	if r := u.results("prices/latest")[shop.URL+"/p/0"]; !r.Carried || r.Attempts != 0 || r.Body == "" {
		t.Errorf("%+v", r)
	}
}
