package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// pictureLimit is how long a page that has already failed may take to show.
const pictureLimit = 5 * time.Second

// findBrowser returns nil if this worker is to take no page for the browser. It starts nothing.
func findBrowser(o Options) *browser.Browser {
	if o.Tabs <= 0 {
		return nil
	}
	path, err := browser.Find()
	if err != nil {
		o.Log.Warn("taking no pages for the browser", "error", err)
	}
	if path == "" {
		return nil
	}
	return browser.New(path, o.Tabs)
}

// startBrowser comes before the gate, so that no document is fetched which cannot be shown.
func (s *shift) startBrowser() *ticket.Stop {
	if s.browser == nil {
		return &ticket.Stop{Cause: ticket.Unfit, Detail: "this worker has no browser"}
	}
	switch err := s.browser.Start(s.open); {
	case s.open.Err() != nil:
		return &ticket.Stop{Cause: ticket.Leaving}
	case err != nil:
		return &ticket.Stop{Cause: ticket.Unfit, Detail: err.Error()}
	}
	return nil
}

// render takes a document that has been judged as served, and has left the gate. A page is loaded
// and judged again, by its DOM. Anything else stays as it is, with a picture if it has failed.
func (s *shift) render(x *exchange) {
	switch v := x.report.Verdict; {
	case x.report.Redirect != nil || !x.showable():
	case x.response.Body.Size() > browser.MaxBody:
		if x.loadable() {
			x.overrule(tooLarge(fmt.Sprintf("the document is larger than the %d MiB that a browser takes", browser.MaxBody>>20)))
		}
	case x.loadable():
		s.load(x)
	case v.Class != classify.OK && v.Scope != classify.ScopeWorker && x.ticket.Kind == ticket.Page:
		s.picture(x)
	}
}

// showable reports whether the answer is HTML that a browser would display.
func (x *exchange) showable() bool {
	if x.response == nil || x.err != nil || x.response.Body.Size() == 0 {
		return false
	}
	kind := strings.ToLower(x.response.Header.Get("Content-Type"))
	if start, _ := x.response.Body.Head(); kind == "" {
		kind = http.DetectContentType(start)
	}
	download := strings.HasPrefix(strings.ToLower(x.response.Header.Get("Content-Disposition")), "attachment")
	return !download && (strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, xhtml))
}

const xhtml = "application/xhtml+xml"

// loadable reports whether a showable answer may send requests of its own. One that is invalid as
// served may be the shell that its scripts fill.
func (x *exchange) loadable() bool {
	status, class := x.response.Status, x.report.Verdict.Class
	return (status == http.StatusOK || status == http.StatusNonAuthoritativeInfo) && class != classify.Throttled && class != classify.Corrupt
}

// forBrowser copies the answer, which may be closed while Chromium is still reading.
func (x *exchange) forBrowser() (*browser.Response, error) {
	body, err := x.response.Body.Bytes()
	return &browser.Response{Status: x.response.Status, Header: x.response.Header.Clone(), Body: bytes.Clone(body)}, err
}

// hashRoute is the page of an application that the task or its last redirect names, such as #/orders,
// or "". As in any browser, it outlasts a redirect that names none.
func (x *exchange) hashRoute() string {
	route := weburl.HashRoute(x.ticket.Task.URL)
	for _, hop := range x.ticket.Chain.Redirects() {
		route = cmp.Or(weburl.HashRoute(hop), route)
	}
	return route
}

// openTab completes p with the document.
func (s *shift) openTab(x *exchange, p browser.Page) (*browser.Tab, error) {
	document, err := x.forBrowser()
	if err != nil {
		return nil, &browser.Fault{Verdict: ownFault(classify.CodeResources, err.Error())}
	}
	address := *x.target
	address.User = nil
	if charset := x.policy.Charset; charset != "" && !utf8.Valid(document.Body) {
		kind, _, _ := strings.Cut(document.Header.Get("Content-Type"), ";")
		document.Header.Set("Content-Type", cmp.Or(kind, "text/html")+"; charset="+charset)
	}
	p.URL, p.Document, p.UserAgent = address.String()+x.hashRoute(), *document, x.Header.Get("User-Agent")
	return s.browser.Open(s.flight, p)
}

func (s *shift) load(x *exchange) {
	l := newLoading(s, x)
	tab, err := s.openTab(x, browser.Page{
		Cookies: x.Cookies, Rules: l.rules, Fetch: l.fetch,
		Limit: x.Timeout.Total, Queued: l.queued, Linger: x.Timeout.Read,
	})
	if err != nil {
		x.overrule(browser.Judge(err))
		return
	}
	defer tab.Close()
	shown := l.conclude(tab, tab.Load())
	if shown && x.report.Verdict.Class != classify.OK {
		s.keepScreenshot(x, tab)
	}
}

// picture shows a failed page with no network, only to take its screenshot.
func (s *shift) picture(x *exchange) {
	offline := func(_ context.Context, r browser.Request) (*browser.Response, error) {
		if r.Navigation {
			return nil, errors.New("the page is to stay")
		}
		return nil, nil
	}
	tab, err := s.openTab(x, browser.Page{Fetch: offline, Limit: pictureLimit})
	if err != nil {
		return
	}
	defer tab.Close()
	_ = tab.Load() // however far it came, that is the picture
	s.keepScreenshot(x, tab)
}

// keepScreenshot takes none of a page that shows a secret, which could not be scrubbed from it.
func (s *shift) keepScreenshot(x *exchange, tab *browser.Tab) {
	if x.ticket.Kind != ticket.Page || x.report.Verdict.Scope == classify.ScopeWorker {
		return
	}
	if text, err := tab.Text(); err != nil || x.secrets.scrub(text) != text {
		return
	}
	png, err := tab.Screenshot()
	if err != nil {
		return
	}
	if ref, err := s.putEvidence(x.ticket.Token, "image/png", png); err == nil {
		x.report.Answer.Screenshot = ref
	}
}

// forget clears what was found in the document as served.
func (x *exchange) forget() {
	r := x.report
	r.Answer, r.Cookies, r.Links, r.Next, r.ListingEnd = journal.Answer{Status: x.response.Status}, nil, nil, nil, ""
}
