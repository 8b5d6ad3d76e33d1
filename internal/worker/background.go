package worker

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/web/judge"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// afterPage is how long a request may outlive its page. One that is cut off frees its slot while
// the server is still at work on it.
const afterPage = 2 * time.Second

// fetch answers one of the page's requests, under the same limits and rules as any other.
func (l *loading) fetch(ctx context.Context, asked browser.Request) (*browser.Response, error) {
	target, err := weburl.Parse(asked.URL)
	if err != nil {
		return nil, nil
	}
	if shown := l.page.target; target.User == nil && target.Scheme == shown.Scheme && target.Host == shown.Host {
		target.User = shown.User
	}
	if asked.Navigation && asked.Method == http.MethodGet {
		left := l.leaveFor(target)
		if left {
			return nil, errLeft
		}
	}
	r, err := l.request(asked, target)
	if err != nil {
		return nil, l.unfit(target, err)
	}
	select {
	case l.room <- struct{}{}:
		defer func() { <-l.room }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	x := &exchange{request: r, report: &ticket.Report{}, shift: l.shift}
	leave, err := l.acquireFor(ctx, x)
	if err != nil {
		return nil, err
	}
	defer leave()
	l.exchange(ctx, x)

	var answer *browser.Response
	if x.err == nil {
		answer, x.err = x.forBrowser()
	}
	if x.err != nil {
		answer, x.report.Verdict = nil, fetch.Judge(x.err)
	}
	return answer, l.note(x, asked.Navigation)
}

// leaveFor makes a script's move to another address a redirect, which the scheduler holds to
// robots.txt and to that source's rules. It reports false for a reload.
func (l *loading) leaveFor(target *url.URL) (left bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sameAddress(target, cmp.Or(l.document, l.page).target) {
		return false
	}
	l.next = target
	return true
}

// request is built as a hop of the page's own attempt, so that the same rules say which route,
// headers and cookies it may have.
func (l *loading) request(asked browser.Request, target *url.URL) (*request, error) {
	page := l.page
	t := *page.ticket
	t.Source, t.Home = page.config.SourceOf(target), page.source
	t.Trusted = t.Trusted && weburl.Host(target) == weburl.Host(page.target)
	t.Task = tasks.Task{URL: t.Task.URL, Header: http.Header{}}
	for name, values := range page.ticket.Task.Header {
		if name = http.CanonicalHeaderKey(name); !ofDocument(name) {
			t.Task.Header[name] = values
		}
	}
	t.Chain = &ticket.Chain{Hops: []string{target.String()}, Method: asked.Method}
	for pair := range strings.SplitSeq(asked.Header.Get("Cookie"), "; ") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			t.Chain.Cookies = append(t.Chain.Cookies, cookies.Cookie{Name: name, Value: value, Domain: strings.TrimSuffix(target.Hostname(), "."), Path: "/"})
		}
	}
	r, err := newRequest(&t, page.config, nil, l.opts.Proxy)
	if err != nil {
		return nil, err
	}
	r.Body, r.MaxBody = asked.Body, min(r.MaxBody, browser.MaxBody)
	for name, values := range asked.Header {
		configured := r.Header[name] != nil && (name == "User-Agent" || name == "Accept-Language")
		if !configured && name != "Cookie" && name != "Accept-Encoding" {
			r.Header[name] = values
		}
	}
	return r, nil
}

// ofDocument reports whether a task's header makes sense for its own request only.
func ofDocument(name string) bool {
	return name == "Range" || name == "Idempotency-Key" || strings.HasPrefix(name, "Content-") || strings.HasPrefix(name, "If-")
}

// unfit ends the page if this worker lacks what a request to its own source needs.
func (l *loading) unfit(target *url.URL, err error) error {
	v := about(target, ownFault(fetch.CodeBadRequest, err.Error()))
	if l.own(l.page.config.SourceOf(target)) {
		return &browser.Fault{Verdict: v}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered = cmp.Or(l.unanswered, v.Reason)
	return nil
}

// exchange sends x and judges it by its source's signals. A pause is published before it returns.
func (l *loading) exchange(page context.Context, x *exchange) {
	ctx, cancel := context.WithCancel(l.flight)
	defer cancel()
	defer context.AfterFunc(page, func() { time.AfterFunc(afterPage, cancel) })()

	x.report.Sent = l.opts.Ledger.Now()
	l.send(ctx, x)
	if x.err != nil {
		return
	}
	x.asked = x.target // it was not redirected here from the page
	v := classify.Verdict{Class: classify.OK}
	if x.response.Status/100 != 3 {
		v = judge.Signals(x.config.Policy(x.ticket.Source), x.page())
	}
	x.report.Verdict = v
	x.pause(v)
}

// note takes in a request that was sent, and closes it. An error ends the page.
func (l *loading) note(x *exchange, navigation bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	own, v := l.own(x.ticket.Source), about(x.target, x.report.Verdict)
	l.bytes += x.report.Bytes
	l.secrets = slices.Compact(slices.Sorted(slices.Values(append(l.secrets, x.secrets...))))
	if x.ticket.Source == l.page.ticket.Source {
		l.sent++
		l.quota = cmp.Or(v.Quota, l.quota)
	}
	if host := x.target.Hostname(); own && !slices.Contains(l.hosts, host) {
		l.hosts = append(l.hosts, host)
	}
	if navigation && x.response.Status/100 != 3 {
		return l.replace(x)
	}
	x.close()

	switch {
	case v.Code == classify.CodeCancelled:
	case !own || !l.watched(x.target):
	case l.spoils(v):
		l.spoiler = cmp.Or(l.spoiler, v)
		return &browser.Fault{Verdict: v}
	case v.Class == classify.Server, v.Class == classify.Transport, v.Class == classify.Corrupt:
		l.suspect = cmp.Or(l.suspect, v)
	}
	if x.err != nil && v.Code != classify.CodeCancelled {
		l.unanswered = cmp.Or(l.unanswered, v.Reason)
	}
	return nil
}

// spoils reports whether an answer from the source fails the page, however fine that looks. A 401
// does only if heed has a credential to renew: many sites give one to every visitor.
func (l *loading) spoils(v classify.Verdict) bool {
	switch v.Class {
	case classify.Throttled, classify.Refused, classify.Route:
		return true
	case classify.Auth:
		return l.page.policy.Auth != nil
	}
	return v.Scope == classify.ScopeWorker
}

// replace makes x the page's document. The caller holds mu.
func (l *loading) replace(x *exchange) error {
	if x.report.Verdict.Code == classify.CodeCancelled {
		x.close()
		return nil
	}
	if l.document != nil {
		l.document.close()
	}
	l.document = x
	if !x.showable() || !x.loadable() {
		return errLeft
	}
	return nil
}

// about has a verdict say which request it is on, without the query, which may hold a token.
func about(u *url.URL, v classify.Verdict) classify.Verdict {
	const longest = 200
	address := u.Scheme + "://" + u.Host + u.EscapedPath()
	v.Reason = "the page's request for " + address[:min(len(address), longest)] + ": " + v.Reason
	return v
}
