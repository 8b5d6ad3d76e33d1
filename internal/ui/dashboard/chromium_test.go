package dashboard_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ui/report"
)

// A tab is a real Chromium that can reach only loopback. Whatever it writes to its console, as it
// does for each breach of a page's policy, fails the test.
type tab struct {
	*rig
	ctx context.Context
}

func newTab(r *rig) tab {
	const patience = 5 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(r.t, "chromium")), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.Flag("disable-background-networking", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	r.t.Cleanup(func() {
		closeTab()
		stop()
		cancel()
		listening.Wait()
	})
	r.check(chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && !strings.Contains(message.URL+message.Text, "favicon") {
				r.t.Errorf("the console says: %s", message)
			}
		}
	})
	return tab{r, ctx}
}

func (b tab) text(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	b.check(err)
	return text
}

// inspect opens a page, and looks at it wide and light, then narrow and dark.
func (b tab) inspect(address string, words ...string) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.Navigate(address)))
	backgrounds := map[string]bool{}
	for width, scheme := range map[int64]string{1200: "light", 360: "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.check(err)
		b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
		backgrounds[b.text("getComputedStyle(document.body).backgroundColor")] = true
		if b.text("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s is wider than %d pixels", address, width)
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has the backgrounds %v in light and dark", address, backgrounds)
	}
	b.inert(words...)
}

// inert wants some words on the page, and nothing made of the site's markup.
func (b tab) inert(words ...string) {
	b.t.Helper()
	if b.text(`document.title == "ran" || document.getElementById("planted")`) != "null" {
		b.t.Errorf("%s took a site's text for HTML", b.text("location"))
	}
	shown := b.text("document.body.innerText")
	for _, word := range words {
		if !strings.Contains(shown, word) {
			b.t.Errorf("%s lacks %q:\n%s", b.text("location"), word, shown)
		}
	}
}

func TestInChromium(t *testing.T) {
	r := newRig(t, false)
	b := newTab(r)

	summary, err := delivery.Write(t.Context(), r.dir, r.fleet, "nightly", delivery.Options{})
	r.check(err)
	r.check(report.Write(t.Context(), r.dir, r.fleet, summary))
	b.inspect((&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(r.dir, report.File))}).String(), "10 of 32 tasks completed", "It refuses everything", markup)
	if b.text(`performance.getEntriesByType("resource").length + document.scripts.length`) != "0" {
		t.Error("the report loads or runs something")
	}
	if b.text(`document.querySelector(".chart path.ok").getBoundingClientRect().height > 0`) != "true" {
		t.Error("the report's chart shows no successes")
	}

	home := strings.Replace(r.url, "//", "//anyone:"+token+"@", 1)
	b.inspect(home, "1 incident", "heed source resume fence")
	b.inspect(home+"/sources", "fence", "shop")
	b.inspect(home+"/jobs/nightly", markup)
	b.inspect(home+"/jobs/nightly/task?q="+url.QueryEscape(r.gone()), markup, "permanent")
	b.check(chromedp.Do(b.ctx, chromedp.Navigate(home+b.text(`document.querySelector('a[href*="evidence"]').getAttribute("href")`))))
	b.inert(markup)

	// The page takes in new work without being loaded again, and what the reader has opened stays open.
	b.inspect(home+"/jobs/nightly/source?name=fence", "credentials and headers")
	b.text(`(window.old = document.querySelector("main")).querySelector("details").open = true`)
	testkit.Eventually(t, "a refresh", func() bool { return b.text("old.isConnected") == "false" })
	if got := b.text(`document.querySelector("details").open + " " + live.textContent`); got != "true live" {
		t.Errorf("after a refresh, got %q", got)
	}
	b.inspect(home, "10 of 32 completed")
	r.add("second", r.site.URLs("/more/", 3)...)
	testkit.Eventually(t, "the new pages to show", func() bool { return strings.Contains(b.text("document.body.innerText"), "13 of 35 completed") })
}
