package worker

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// requestsPerTab bounds a page's requests that are at a gate or in flight.
const requestsPerTab = 6

// errLeft ends a page that has gone on to something which its tab is not to show.
var errLeft = errors.New("the page has been left")

// A loading is a page in a tab, with what its requests have come to. They only read the page's
// exchange, which conclude changes once they have all ended.
type loading struct {
	*shift
	page    *exchange
	rules   config.Browser
	room    chan struct{} // holds an item for each of requestsPerTab that is taken
	waiting atomic.Int32  // requests at a gate

	mu         sync.Mutex
	sent       int // to the source
	bytes      int64
	hosts      []string // of the source, that the page has asked
	secrets    secrets
	quota      classify.Quota   // the latest that the source advertised
	spoiler    classify.Verdict // the answer that spoils the attempt
	suspect    classify.Verdict // the source's first failure that another attempt may not meet
	unanswered string           // the first request, to any host, that got no answer
	next       *url.URL         // where a script has sent the browser
	document   *exchange        // what a reload or a posted form has put in the page's place
}

func newLoading(s *shift, x *exchange) *loading {
	l := &loading{shift: s, page: x, room: make(chan struct{}, requestsPerTab), hosts: []string{x.target.Hostname()}}
	if x.policy.Browser != nil {
		l.rules = *x.policy.Browser
	}
	return l
}

func (l *loading) queued() bool { return l.waiting.Load() > 0 }

// conclude makes the page's report, given how its loading ended, and says if the tab shows the page.
func (l *loading) conclude(tab *browser.Tab, ended error) (shown bool) {
	x := l.page
	l.account()
	var failure classify.Verdict
	left := errors.Is(ended, errLeft)
	if ended != nil && !left {
		failure = browser.Judge(ended)
	}
	if failure.Scope != classify.ScopeWorker {
		var cookies, dom error
		x.response.Cookies, cookies = tab.Cookies(x.response.Cookies, l.hosts)
		if !left && cookies == nil && (failure.Class == "" || answers(tab)) {
			dom = x.takeDOM(tab)
		}
		if err := cmp.Or(cookies, dom); err != nil && failure.Class == "" {
			failure = browser.Judge(err)
		}
	}
	failure = cmp.Or(l.spoiler, failure)

	x.forget()
	if l.next != nil && failure.Class == "" {
		x.report.Verdict = x.redirect(l.next.String(), ticket.Chain{Method: http.MethodGet})
		x.noteAnswer()
		return false
	}
	x.judge()
	x.pause(x.report.Verdict)
	l.weigh(failure)
	return !left && x.report.Redirect == nil
}

// answers keeps a page that has failed by never yielding from being waited for again.
func answers(tab *browser.Tab) bool {
	_, err := tab.Text()
	return err == nil
}

// account adds the page's requests to the document's.
func (l *loading) account() {
	x := l.page
	x.report.Background, x.report.Duration = l.sent, l.opts.Ledger.Now().Sub(x.report.Sent)
	x.report.Bytes += l.bytes
	x.secrets = append(x.secrets, l.secrets...)
	if d := l.document; d != nil {
		d.response.Cookies = x.response.Cookies
		x.close()
		x.response, x.err, x.head, x.target = d.response, d.err, d.head, d.target
	}
}

// weigh sets how the loading failed, if it did, against the verdict on the DOM.
func (l *loading) weigh(failure classify.Verdict) {
	x := l.page
	v := &x.report.Verdict
	// What wait_for names is missing from a challenge or a soft 404 too, and that says more.
	explained := failure.Code == browser.CodeMissing && v.Class != classify.OK && v.Scope != classify.ScopeContract
	if failure.Class != "" && !explained {
		x.overrule(failure)
	}
	switch {
	case v.Class != classify.Invalid:
	case l.suspect.Class != "":
		x.overrule(l.suspect)
	case l.unanswered != "":
		v.Reason += "; " + l.unanswered
	}
	if l.quota.Known() {
		v.Quota = l.quota
	}
}

// takeDOM puts the DOM in the body's place. The headers that describe the document as served go:
// with its validators, a refresh would take an unchanged shell for an unchanged page.
func (x *exchange) takeDOM(tab *browser.Tab) error {
	dom, err := tab.DOM(x.MaxBody)
	if err != nil {
		return err
	}
	if err := x.response.Refill(strings.NewReader(dom.HTML), x.MaxBody); err != nil {
		return &browser.Fault{Verdict: fetch.Judge(err)}
	}
	header, kind := x.response.Header, "text/html"
	if strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), xhtml) {
		kind = xhtml
	}
	header.Set("Content-Type", kind+"; charset=utf-8")
	for _, name := range [...]string{"Content-Encoding", "Content-Length", "Etag", "Last-Modified"} {
		delete(header, name)
	}
	if now, err := weburl.Parse(dom.URL); err == nil && !sameAddress(now, x.target) {
		x.target = now
	}
	shown := *x.target // which may be the task's own URL too
	weburl.SetHashRoute(&shown, weburl.HashRoute(dom.URL))
	x.target = &shown
	return nil
}

// sameAddress allows for Chromium's escaping more than heed does.
func sameAddress(a, b *url.URL) bool {
	plain := func(u *url.URL) string {
		text, err := url.PathUnescape(u.RequestURI())
		if err != nil {
			return u.RequestURI()
		}
		return text
	}
	return a.Scheme == b.Scheme && a.Host == b.Host && plain(a) == plain(b)
}

// own reports whether a source is the page's, or that of the task which was redirected to it.
func (l *loading) own(source string) bool {
	return source == l.page.ticket.Source || source == l.page.source
}

func (l *loading) watched(u *url.URL) bool {
	address := u.Scheme + "://" + u.Host + u.RequestURI()
	return len(l.rules.Watch) == 0 || slices.ContainsFunc(l.rules.Watch, func(g config.Glob) bool { return g.Match(address) })
}
