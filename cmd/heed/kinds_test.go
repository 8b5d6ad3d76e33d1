package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/heed/heed/internal/app/try"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

// lampShop serves a listing of two lamps, and gives its user rules for them.
func lampShop(t *testing.T, u *user) *testkit.Site {
	u.write("heed.yaml", `defaults:
  rate: 100/s
  pages:
    - name: listing
      match: /c$
      expect: {records: {css: li}}
      follow: {css: li, carry: {category: {css: h1}, badge: {css: b}}}
    - name: product
      match: /p\?
      extract: {price: {css: .price, as: number, required: true}}
    - {name: review, match: /r/}`)
	return siteOf(t, map[string]http.HandlerFunc{
		"/c": func(w http.ResponseWriter, _ *http.Request) {
			sendAs(w, "text/html", `<h1>Lamps</h1><li><a href="/p?n=1">One</a><b>New</b><li><a href="/p?n=2">Two</a>`)
		},
		"/p": func(w http.ResponseWriter, r *http.Request) {
			sendAs(w, "text/html", `<h1>Lamp</h1><i class=price>£1,22%s.50</i>`, r.FormValue("n"))
		},
	})
}

func TestFromAListingToItsProducts(t *testing.T) {
	u := newUser(t)
	site := lampShop(t, u)
	u.write("urls.csv", "url,shop", site.URL+"/c,north")
	u.run("heed check urls.csv --config heed.yaml", exit.OK, "listing  "+site.URL+"/c")
	u.run("heed run urls.csv --config heed.yaml --out out", exit.OK, "pages.review took no page")

	var got []string
	for _, r := range deliveredLines[delivery.Record](u, "out", delivery.RecordsFile) {
		got = append(got, fmt.Sprintf("%s %s %s", r.Kind, r.Data, r.Meta))
	}
	slices.Sort(got)
	if want := []string{
		`product {"price":1221.50} {"shop":"north","category":"Lamps","badge":"New"}`,
		`product {"price":1222.50} {"shop":"north","category":"Lamps"}`,
	}; !slices.Equal(got, want) {
		t.Errorf("got the records %q, want %q", got, want)
	}
}

func TestTryFetchesOnePageAndWritesNothing(t *testing.T) {
	u := newUser(t)
	site := lampShop(t, u)
	var r try.Report
	if err := json.Unmarshal([]byte(u.run("heed try "+site.URL+"/c --config heed.yaml --json", exit.OK)), &r); err != nil {
		t.Fatal(err)
	}
	if r.Kind != "listing" || len(r.Links) != 2 || r.Links[0].Kind != "product" || len(r.Misses) > 0 {
		t.Errorf("got %+v", r)
	}
	if files, _ := os.ReadDir(u.dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
	u.write("saved.html", `<h1>Lamp</h1><i class=prices>5</i>`)
	u.run("heed try "+site.URL+"/p?n=1 --config heed.yaml --file saved.html", exit.Failures, "missing_field", `the nearest class is "prices"`)
	if asked := len(site.Hits()); asked != 2 {
		t.Errorf("the site got %d requests, want those for robots.txt and the listing", asked)
	}
	u.run("heed try "+site.URL+"/gone", exit.Failures, "http_404")
}
