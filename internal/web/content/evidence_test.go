package content_test

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
)

// wantWarnings takes codes between spaces.
func wantWarnings(t *testing.T, found content.Findings, want string) {
	t.Helper()
	var codes []string
	for _, w := range found.Coverage.Warnings {
		codes = append(codes, w.Code)
	}
	if strings.Join(codes, " ") != want {
		t.Errorf("got the warnings %+v, want %q", found.Coverage.Warnings, want)
	}
}

func TestAnEndNeedsEvidence(t *testing.T) {
	const (
		rows     = `expect: {records: {json: r, id: id}}, `
		byLink   = rows + `paginate: {next: {json: next}}`
		byOffset = rows + `paginate: {offset: {param: o}, total: {json: n}}`
		byPager  = `paginate: {next: {css: .next}}`
		two      = `"r":[{"id":1},{"id":2}]`
		third    = `"r":[{"id":3}]`
		last     = content.EndLastPage
		doubtful = content.EndDoubtful
	)
	warnings := map[string]string{doubtful: content.CodeListingDoubtful, content.EndShort: content.CodeListingShort}
	for _, c := range []struct {
		name, keys string
		bodies     []string
		urls, end  string
	}{
		{"no pager", byPager, []string{`<p>One page`}, "", last},
		{"a disabled wrapper", byPager, []string{`<li class="item is-disabled"><a class=next href=b>`}, "", last},
		{"a disabled button", byPager, []string{`<button class=next disabled>`}, "", last},
		{"a style for when it is disabled", byPager, []string{`<a class="next disabled:grey" href=b>`, `<p>End`}, "/b", last},
		{"a script for a link", byPager, []string{`<a class=next href="javascript:more()">`}, "", doubtful},
		{"a button", byPager, []string{`<a class=next href=b>`, `<button class=next>More</button>`}, "/b", doubtful},
		{"a selector that misses the pager", byPager, []string{`<a rel=next href=b>2</a>`}, "", doubtful},
		{"a selector on JSON", byPager, []string{`{"next":"b"}`}, "", doubtful},
		{"a path on a web page", `paginate: {next: {json: next}}`, []string{`<p>Rows`}, "", doubtful},
		{"a path that misses the link", byLink, []string{`{` + two + `,"links":{"next":"b"}}`}, "", doubtful},
		{"more, by the page's own flag", byLink, []string{`{` + two + `,"next":null,"has_more":true}`}, "", doubtful},
		{"a while that is not there", rows + `paginate: {next: {json: next}, while: {json: more}}`, []string{`{` + two + `,"next":"b"}`}, "", doubtful},
		{"an empty page on the way", byLink, []string{`{` + two + `,"next":"b"}`, `{"r":[],"next":"c"}`, `{` + third + `}`}, "/b /c", last},

		{"a next that only its label names", `paginate: {next: {css: .more}}`, []string{`<a aria-label="Go to next page" href=?p=2>›</a>`}, "", content.EndDoubtful},
		{"a count of pages", rows + `paginate: {next: {json: next}}`, []string{`{"page":1,"total_pages":5,` + two + `}`}, "", content.EndDoubtful},
		{"a count of one page", rows + `paginate: {next: {json: next}}`, []string{`{"page":0,"total_pages":1,` + two + `}`}, "", last},
		{"offsets up to the total", byOffset, []string{`{"n":3,` + two + `}`, `{"n":3,` + third + `}`}, "/a?o=2", last},
		{"offsets that run out early", byOffset, []string{`{"n":"1-2 of 1,200",` + two + `}`, `{"n":0,"r":[]}`}, "/a?o=2", content.EndShort},
		{"a total that counts pages", byOffset, []string{`{"n":1,` + two + `}`, `{"n":1,"r":[]}`}, "/a?o=2", last},
		{"links that stop before the total", rows + `paginate: {next: {json: next}, total: {json: n}}`, []string{`{"n":5,` + two + `}`}, "", content.EndShort},
		{"a step past a capped page", rows + `paginate: {page: {param: o, start: 0, step: 5}}`, []string{`{` + two + `}`, `{` + third + `}`, `{"r":[]}`}, "/a?o=5 /a?o=10", doubtful},
		{"a step that fits", rows + `paginate: {page: {param: o, start: 0, step: 2}}`, []string{`{` + two + `}`, `{` + third + `}`, `{"r":[]}`}, "/a?o=2 /a?o=4", last},
		{"a notice for a numbered page", rows + `paginate: {page: {param: p}}`, []string{`{` + two + `}`, `{"notice":"Back soon"}`}, "/a?p=2", doubtful},
	} {
		t.Run(c.name, func(t *testing.T) {
			later, all := walk(t, policy(t, c.keys), listed("/a"), c.bodies...)
			wantLinks(t, later, c.urls)
			found := all[len(all)-1]
			if wantWarnings(t, found, warnings[c.end]); found.ListingEnd != c.end || found.Verdict.Code != "" {
				t.Errorf("got the end %q and %+v; want %q", found.ListingEnd, found.Verdict, c.end)
			}
		})
	}
}

func TestEndlessEmptyPagesEnd(t *testing.T) {
	bodies := make([]string, 26)
	for i := range bodies {
		bodies[i] = `{"r":[],"next":"` + strings.Repeat("x", i+1) + `"}`
	}
	_, all := walk(t, policy(t, `expect: {records: {json: r}}, paginate: {cursor: {json: next, param: c}}`), listed("/a"), bodies...)
	if found := all[25]; found.Verdict.Code != content.CodeEmptyPage {
		t.Errorf("got %+v", found)
	}
}

func TestWaysOfSayingPastTheEnd(t *testing.T) {
	const first = `{"r":[{"id":1}]}`
	p := policy(t, `expect: {records: {json: r}}, paginate: {page: {param: p}}`)
	second := *content.Inspect(p, serve(t, listed("/a"), first)).Next
	landing := func(target, body string) content.Page {
		page := serve(t, second, body)
		page.URL, _ = url.Parse(site + target)
		return page
	}
	for name, c := range map[string]struct {
		page content.Page
		past bool
	}{
		"WordPress":            {withStatus(400, serve(t, second, `{"code":"rest_post_invalid_page_number"}`)), true},
		"any other 400":        {withStatus(400, serve(t, second, `{"code":"bad_filter"}`)), false},
		"a cap on the window":  {withStatus(400, serve(t, second, `{"error":"Page out of range: result window is too large"}`)), false},
		"a cap under a 404":    {withStatus(404, serve(t, second, `{"error":"Only the first 1000 results are available"}`)), false},
		"back to the first":    {landing("/a", first), true},
		"back to page 1":       {landing("/a/?p=1", first), true},
		"to its own other URL": {landing("/a/2/", `{"r":[{"id":2}]}`), false},
	} {
		found := content.Inspect(p, c.page)
		if (found.Verdict.Code == content.CodePastLastPage) != c.past || (found.ListingEnd == content.EndLastPage) != c.past {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestALoggedInCrawlLeavesTheSignOutLinkAlone(t *testing.T) {
	const body = `<a href=/users/sign_out></a><a href="/?do=logout"></a><a href=/x></a><a href=/x>Log out</a>` +
		`<a href=/help/how-to-logout>Help</a><a href=/cart></a><a href=mailto:a@example.com></a>`
	p, member := policy(t, `follow: {exclude: [/cart]}`), listed("/a")
	wantLinks(t, content.Inspect(p, serve(t, member, body)).Links, "/users/sign_out /?do=logout /x /help/how-to-logout")

	member.Task.Header = http.Header{"Cookie": {"sid=1"}}
	found := content.Inspect(p, serve(t, member, body))
	wantLinks(t, found.Links, "/help/how-to-logout")
	if want := map[string]int{journal.SkipLogout: 3, journal.SkipRule: 1, journal.SkipNotWeb: 1}; !maps.Equal(found.Coverage.Skipped, want) {
		t.Errorf("skipped %v", found.Coverage.Skipped)
	}
}

func TestARedirectDoesNotLeaveTheCrawl(t *testing.T) {
	p, link := policy(t, `follow: {exclude: [/cart, /login]}, extract: {h: {css: h1}}`), listed("/go")
	stops := func(target string) bool {
		_, stop := content.StopRedirect(p, link.Task, link.Trail, site+target)
		return stop
	}
	if stops("/cart") {
		t.Error("a listed URL's redirect was stopped")
	}
	link.Trail.Depth = 1
	if !stops("/cart") || !stops("/login") || stops("/item") || stops("/logout") {
		t.Error("a visitor's redirects do not go by exclude alone")
	}
	link.Task.Header = http.Header{"Cookie": {"sid=1"}}
	if stops("/login") || !stops("/logout") {
		t.Error("a member must reach the sign-in page, and not the sign-out link")
	}

	outside := serve(t, link, `<h1>Theirs</h1><a href=/more>`)
	outside.LeftSource = true
	if found := content.Inspect(p, outside); len(found.Records)+len(found.Links) > 0 || found.Coverage.Skipped[journal.SkipRedirectedOut] != 1 {
		t.Errorf("a page outside the crawl came to %+v", found)
	}
}
