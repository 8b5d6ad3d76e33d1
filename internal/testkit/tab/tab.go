// Package tab drives a real Chromium through heed's own pages, for tests.
package tab

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/heed/heed/internal/testkit"
)

const patience = 5 * time.Minute

// A Tab is a Chromium that can reach only loopback. Whatever a page writes to its console, as it does for
// each breach of its policy, fails the test.
type Tab struct {
	// Downloads is the folder into which files are saved.
	Downloads string

	t   testing.TB
	ctx context.Context
}

// New starts a Chromium, which ends with the test. It takes any certificate.
func New(t testing.TB) Tab {
	downloads := t.TempDir()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("ignore-certificate-errors", true), chromedp.WSURLReadTimeout(patience))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		cancel()
		listening.Wait()
	})
	b := Tab{downloads, t, ctx}
	b.check(chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	b.check(err)
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			// The tests ask for error pages, and stop servers, on purpose.
			if err == nil && !strings.HasPrefix(message.Text, "Failed to load resource") && !strings.Contains(message.URL+message.Text, "favicon") {
				t.Errorf("the console says: %s", message)
			}
		}
	})
	return b
}

func (b Tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Open loads a page.
func (b Tab) Open(address string) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.Navigate(address)))
}

// Text evaluates a script.
func (b Tab) Text(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	b.check(err)
	return text
}

// loadedText is a page's text, once it has loaded. A page that is left before then gets no place in the history.
const loadedText = `performance.getEntriesByType("navigation")[0].loadEventEnd > 0 ? document.body.innerText : ""`

// Await waits until the page has loaded, and shows all the words.
func (b Tab) Await(words ...string) {
	b.t.Helper()
	var shown string
	for _, word := range words {
		found := false
		defer func() {
			if !found {
				b.t.Logf("the page shows:\n%s", shown)
			}
		}()
		testkit.Eventually(b.t, "the page to show "+strconv.Quote(word), func() bool {
			shown, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](loadedText)) // it fails while a page loads
			found = strings.Contains(shown, word)
			return found
		})
	}
}

// Press clicks the button or the link that has a label, once there is one.
func (b Tab) Press(label string) {
	b.t.Helper()
	click := `(e => (e?.click(), Boolean(e)))([...document.querySelectorAll("main button, main a")].find(e => e.textContent == ` + strconv.Quote(label) + `))`
	b.Await(label)
	testkit.Eventually(b.t, "a button "+strconv.Quote(label), func() bool {
		clicked, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](click)) // it fails while a page loads
		return clicked
	})
}

// Search types into the page's search field, presses Enter, and waits for the next page, since this one may
// show the same words.
func (b Tab) Search(text string) {
	b.t.Helper()
	const pageBegan = "performance.timeOrigin"
	before := b.Text(pageBegan)
	b.Text(`document.querySelector("nav input").focus(), document.activeElement.select()`)
	b.check(chromedp.Do(b.ctx, chromedp.KeyEvent(text+"\r")))
	testkit.Eventually(b.t, "the answer to the search", func() bool {
		now, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+pageBegan+")")) // it fails while a page loads
		return err == nil && now != before
	})
}

// Show sets the window's width, and the reader's theme: light or dark.
func (b Tab) Show(width int64, theme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	b.check(err)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
}
