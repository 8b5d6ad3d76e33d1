package main

import (
	"net/http"
	"slices"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/tasks"
)

// staticSite serves HTML by path and query.
func staticSite(t *testing.T, pages map[string]string) *testkit.Site {
	return testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.RequestURI()]
		if !found {
			http.NotFound(w, r)
			return
		}
		sendAs(w, "text/html", "%s", page)
	})
}

func TestOneKindsSuccessHidesNoOthersLoss(t *testing.T) {
	site := staticSite(t, map[string]string{
		"/":        `<a href=/c/a>Lamps</a><a href=/c/b>Chairs</a>`,
		"/c/a":     `<li><a href=/p/1>1</a></li><a class=more href=?p=2>More</a>`,
		"/c/a?p=2": `<li><a href=/p/2>2</a></li>`,
		"/c/b":     `<li><a href=/p/3>3</a></li><a rel=next href=?p=2>Next</a>`,
		"/c/b?p=2": `<li><a href=/p/4>4</a></li>`,
		"/p/1":     "One", "/p/2": "Two", "/p/3": "Three", "/p/4": "Four",
	})
	const links = "follow: {css: li}, "
	for name, c := range map[string]struct {
		kinds     string
		completed int
		warnings  []string
	}{
		"a sound job":              {`{name: c, match: /c/, ` + links + `paginate: {next: {css: "a.more, a[rel=next]"}}}`, 9, nil},
		"page numbers":             {`{name: c, match: /c/, ` + links + `paginate: {page: {param: p}}}`, 9, nil},
		"another pager":            {`{name: c, match: /c/, ` + links + `paginate: {next: {css: .more}}}`, 7, []string{"listing_doubtful"}},
		"later pages of no kind":   {`{name: c, match: "/c/a$", ` + links + `paginate: {next: {css: .more}}}`, 5, []string{"listing_doubtful"}},
		"links that are not there": {`{name: c, match: /c/, follow: {css: .tile}}`, 3, []string{"follow_added_nothing"}},
		"records that are not there": {`{name: a, match: /c/a, expect: {records: {css: li}}}, {name: b, match: /c/b, expect: {records: {css: .tile}}}`,
			3, []string{"rule_never_matched"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write("heed.yaml", `defaults: {pages: [{name: home, match: '\d/$', follow: {}}, `+c.kinds+`]}`)
			u.run("heed run "+site.URL+"/"+configured, exit.OK)
			s, err := delivery.ReadSummary(u.path("heed-out"))
			var codes []string
			for _, w := range s.Warnings {
				codes = append(codes, w.Code)
			}
			if err != nil || s.Completed != c.completed || !slices.Equal(codes, c.warnings) {
				t.Errorf("%d completed, with the warnings %+v, %v", s.Completed, s.Warnings, err)
			}
		})
	}
}

func TestListingsThatLeadIntoEachOtherAreACycle(t *testing.T) {
	u := newUser(t)
	site := staticSite(t, map[string]string{
		"/a": `<a href=/a2>Next</a>`, "/a2": `<a href=/b>Next</a>`, "/b": `<a href=/c>Next</a>`, "/c": `<a href=/a>Next</a>`,
	})
	u.write("heed.yaml", "defaults: {paginate: {next: {css: a}}}")
	u.write("urls.txt", site.URL+"/a", site.URL+"/b", site.URL+"/c")
	u.run("heed run urls.txt"+configured, exit.OK, "4 completed", "listing_cycle")
	if s, err := delivery.ReadSummary(u.path("heed-out")); err != nil || s.Listings.Total != 1 || s.Listings.ByEnd["cycle"] != 1 {
		t.Errorf("got %+v, %v", s.Listings, err)
	}
}

func TestADeferredTaskNamesItsKind(t *testing.T) {
	o := newOperator(t)
	site := siteOf(t, map[string]http.HandlerFunc{
		"/c/": func(w http.ResponseWriter, _ *http.Request) { sendAs(w, "text/html", `<a href=/p/2>Lamp</a>`) },
		"/p/": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3000")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	})
	o.write("rules.yaml", "defaults: {pages: [{name: product, match: /p/}, {name: category, follow: {}}]}")
	o.write("urls.txt", site.URL+"/c/", site.URL+"/p/1")
	o.run("heed run urls.txt --config rules.yaml --job shop --patience 1s", exit.Deferred)
	results := o.results("heed-out")
	for _, path := range []string{"/p/1", "/p/2"} {
		if r := results[site.URL+path]; r.Outcome != tasks.Deferred || r.Kind != "product" {
			t.Errorf("%s: got %+v", path, r)
		}
	}
}
