package dashboard_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/testkit/tab"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
)

type browser struct {
	tab.Tab
	t *testing.T
}

// faintest is a script for the least contrast, as WCAG measures it, of the page's faint text.
const faintest = `(() => {
	const light = color => color.match(/\d+/g).slice(0, 3).map(c => ((c / 255 + .055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
	const ratio = (a, b) => Math.max(a / b, b / a);
	return Math.min(...[...document.querySelectorAll(".card .quiet")].map(e => ratio(light(getComputedStyle(e).color), light(getComputedStyle(e.closest(".card")).backgroundColor))));
})()`

// inspect opens a page, and looks at it wide and light, then narrow and dark.
func (b browser) inspect(address string, words ...string) {
	b.t.Helper()
	b.Open(address)
	backgrounds := map[string]bool{}
	for width, theme := range map[int64]string{1200: "light", 360: "dark"} {
		b.Show(width, theme)
		backgrounds[b.Text("getComputedStyle(document.body).backgroundColor")] = true
		if b.Text("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s is wider than %d pixels", address, width)
		}
		if cut := b.Text(`[...document.querySelectorAll(".scroll")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)`); cut != "" {
			b.t.Errorf("at %d pixels, %s hides part of the table %s", width, address, cut)
		}
		if b.Text(faintest+" < 4.5") != "false" {
			b.t.Errorf("%s has text that is too faint in the %s theme", address, theme)
		}
		b.inert(words...)
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has the backgrounds %v in light and dark", address, backgrounds)
	}
}

// inert wants some words on the page, and nothing made of the site's markup.
func (b browser) inert(words ...string) {
	b.t.Helper()
	if b.Text(`document.title == "ran" || document.getElementById("planted")`) != "null" {
		b.t.Errorf("%s took a site's text for HTML", b.Text("location"))
	}
	shown := b.Text("document.body.innerText")
	for _, word := range words {
		if !strings.Contains(shown, word) {
			b.t.Errorf("%s lacks %q:\n%s", b.Text("location"), word, shown)
		}
	}
}

func TestInChromium(t *testing.T) {
	r := newRig(t, false)
	b := browser{tab.New(t), t}

	summary, err := delivery.Write(t.Context(), r.dir, r.fleet, "nightly", delivery.Options{})
	r.check(err)
	r.check(report.Write(t.Context(), r.dir, r.fleet, summary, view.Commands{Dir: r.dir}))
	b.inspect((&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(r.dir, report.File))}).String(), "10 of 32 tasks completed", "It refuses everything", "Completed", markup)
	if b.Text(`performance.getEntriesByType("resource").length + document.scripts.length`) != "0" {
		t.Error("the report loads or runs something")
	}
	if b.Text(`document.querySelector(".chart path.ok").getBoundingClientRect().height > 0`) != "true" {
		t.Error("the report's chart shows no successes")
	}

	home := strings.Replace(r.url, "//", "//anyone:"+token+"@", 1)
	b.inspect(home, "1 incident", "Resume")
	b.inspect(home+"/sources", "fence", "shop")
	b.inspect(home+"/jobs", "nightly")
	b.inspect(home+"/source?name=fence", "Resume")
	b.inspect(home+"/search?q=127.0.0", "Matches for", "fence", "shop")
	b.inspect(home+"/jobs/none", "Back to the overview")
	b.inspect(home+"/jobs/nightly", markup)
	b.inspect(home+"/jobs/nightly/tasks", markup, "22 missing pages")
	b.inspect(home+"/jobs/nightly/task?q="+url.QueryEscape(r.gone()), markup, "permanent")
	b.Open(home + b.Text(`document.querySelector('a[href*="evidence"]').getAttribute("href")`))
	b.inert(markup)

	// The page takes in new work without being loaded again, and what the reader has opened stays open.
	b.inspect(home+"/jobs/nightly/source?name=fence", "credentials and headers")
	b.Text(`(window.old = document.querySelector("main")).querySelector("details").open = true`)
	testkit.Eventually(t, "a refresh", func() bool { return b.Text("old.isConnected") == "false" })
	if got := b.Text(`document.querySelector("details").open + " " + live.textContent + " " + live.className`); got != "true live end" {
		t.Errorf("after a refresh, got %q", got)
	}
	b.inspect(home, "10 of 32 completed")
	r.add("second", r.site.URLs("/more/", 3)...)
	testkit.Eventually(t, "the new pages to show", func() bool { return strings.Contains(b.Text("document.body.innerText"), "13 of 35 completed") })
}
