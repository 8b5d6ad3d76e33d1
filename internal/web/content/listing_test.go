package content_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
)

// walk serves the bodies in turn to a listing, which must end at the last.
// It returns the tasks after the first, and what each page came to.
func walk(t *testing.T, p *config.Policy, at content.Link, bodies ...string) (later []content.Link, all []content.Findings) {
	t.Helper()
	for i, body := range bodies {
		found := content.Inspect(p, serve(t, at, body))
		checkSound(t, found)
		if all = append(all, found); (found.Next == nil) != (i == len(bodies)-1) {
			t.Fatalf("page %d of %d came to %+v", i+1, len(bodies), found)
		}
		if found.Next != nil {
			at = *found.Next
			later = append(later, at)
		}
	}
	return later, all
}

func TestListings(t *testing.T) {
	const (
		records  = `expect: {records: {json: r, min: 1, id: id}}, `
		byLink   = records + `paginate: {next: {json: next}}`
		byCursor = records + `paginate: {cursor: {json: next, param: after}}`
		byWhile  = records + `paginate: {cursor: {json: next, param: after}, while: {json: more}}`
		byNumber = records + `paginate: {page: {param: p, start: 1}}`
		byPager  = `paginate: {next: {css: .next}}`
		first    = `{"r":[{"id":1},{"id":2}],"next":"b","more":true}`
		last     = content.EndLastPage
		broken   = content.EndBroken
	)
	for _, c := range []struct {
		name, keys      string
		bodies          []string
		urls, end, code string
	}{
		{"a null link", byLink, []string{first, `{"r":[{"id":3}],"next":null}`}, "/b", last, ""},
		{"an empty last page", byLink, []string{first, `{"r":[]}`}, "/b", last, ""},
		{"a last page with no array", byLink, []string{first, `{"next":null}`}, "/b", last, ""},
		{"a last page with nothing", byLink, []string{first, `{}`}, "/b", last, ""},
		{"an empty cursor", byCursor, []string{`{"r":[{"id":1}],"next":"a+b /="}`, `{"r":[{"id":2}],"next":7}`, `{"r":[{"id":3}],"next":""}`},
			"/a?z=1&y=%2f&after=a%2Bb%20%2F%3D /a?z=1&y=%2f&after=7", last, ""},
		{"a cursor that stands still", byCursor, []string{first, `{"r":[],"next":"b"}`}, "/a?z=1&y=%2f&after=b", last, ""},
		{"while says no", byWhile, []string{`{"r":[{"id":1}],"next":"b","more":false}`}, "", last, ""},
		{"numbers run out", byNumber, []string{first, `{"r":[{"id":3}]}`, `{"r":[]}`}, "/a?z=1&y=%2f&p=2 /a?z=1&y=%2f&p=3", last, ""},
		{"numbers with no rule for records", `paginate: {page: {param: z, start: 1}}`, []string{first, `{"data":{"r":[]}}`}, "/a?z=2&y=%2f", last, ""},
		{"a disabled pager", byPager, []string{`<li class=next><a href=b>`, `<a class="next disabled" href=#>`}, "/b", last, ""},
		{"a pager that links to itself", byPager, []string{`<a class=next href=b>1`, `<a class=next href=b>2`}, "/b", last, ""},

		{"max_pages", records + `paginate: {next: {json: next}, max_pages: 2}`, []string{first, `{"r":[{"id":3}],"next":"c"}`}, "/b", content.EndMaxPages, ""},
		{"back to the first page", byLink, []string{first, `{"r":[{"id":3}],"next":"a?z=1&y=%2f"}`}, "/b", content.EndCycle, ""},

		{"the same records again", byLink, []string{first, `{"r":[{"id":2,"at":5},{"id":1}],"next":"c"}`}, "/b", broken, content.CodeRepeatedPage},
		{"empty, and promising more", byLink, []string{first, `{"r":[],"next":"c"}`}, "/b", broken, content.CodeEmptyPage},
		{"more, with no way there", byWhile, []string{`{"r":[{"id":1}],"more":true}`}, "", broken, content.CodeBrokenNext},
		{"a link that is none", byLink, []string{`{"r":[{"id":1}],"next":{"page":2}}`}, "", broken, content.CodeBrokenNext},
		{"an endless cursor", byCursor, []string{`{"r":[{"id":1}],"next":"` + strings.Repeat("x", 70_000) + `"}`}, "", broken, content.CodeBrokenNext},
		{"a web page among JSON", `paginate: {next: {json: next}}`, []string{first, `<h1>Back soon</h1>`}, "/b", broken, content.CodeBrokenNext},
		{"a notice among the pages", byLink, []string{first, `{"notice":"Back soon"}`}, "/b", broken, content.CodeBrokenNext},
		{"an empty first page", byLink, []string{`{"r":[]}`}, "", "", content.CodeFewRecords},
	} {
		t.Run(c.name, func(t *testing.T) {
			later, all := walk(t, policy(t, c.keys), listed("/a?z=1&y=%2f"), c.bodies...)
			wantLinks(t, later, c.urls)
			if found := all[len(all)-1]; found.ListingEnd != c.end || found.Verdict.Code != c.code {
				t.Errorf("got the end %q and %+v; want %q and %q", found.ListingEnd, found.Verdict, c.end, c.code)
			}
		})
	}
}

func TestCursorInABody(t *testing.T) {
	const request = `{"query": "{trips}", "variables": {"first": 2, "after": %s}}`
	start := listed("/graphql")
	start.Task.Method, start.Task.Body, start.Task.IdempotencyKey = http.MethodPost, fmt.Sprintf(request, "null"), "k"
	p := policy(t, `paginate: {cursor: {json: data.end, into: variables.after}, while: {json: data.more}}`)

	later, _ := walk(t, p, start, `{"data":{"end":"a\"b","more":true}}`, `{"data":{"end":9,"more":true}}`, `{"data":{"end":"z","more":false}}`)
	keys := map[string]bool{"k": true, "": true}
	for i, cursor := range []string{`"a\"b"`, "9"} {
		l := later[i]
		if l.Task.Method != http.MethodPost || l.Task.Body != fmt.Sprintf(request, cursor) || keys[l.Task.IdempotencyKey] ||
			l.Trail.Page != i+1 || l.Trail.Depth != 0 || l.Trail.Listing != start.Task.ID() {
			t.Errorf("page %d is %+v", i+2, l)
		}
		keys[l.Task.IdempotencyKey] = true
	}

	found := content.Inspect(p, page(t, `{"data":{"end":"a","more":true}}`))
	wantVerdict(t, found, classify.Invalid, content.CodeBrokenNext, "needs a task with a JSON body")
}

func TestLinkHeader(t *testing.T) {
	p := policy(t, `paginate: {next: {header: Link}}`)
	for header, want := range map[string]string{
		`</1>; rel="prev", </3?a=1,2;3>; rel="next"`:          "/3?a=1,2;3",
		`</1>; title="a, <b>; rel=next", </3>;REL=Next`:       "/3",
		`<` + site + `/3>; type="text/html"; rel="last next"`: "/3",
		`</1>; rel="next-archive"`:                            "",
		`</1>; rel=next; anchor="/other", </3>; rel=next`:     "/3",
		`</3>; anchor="#list"; rel=next`:                      "/3",
		`</3; rel=next`:                                       "",
	} {
		var next []content.Link
		if found := content.Inspect(p, page(t, "[1]", "Link: "+header)); found.Next != nil {
			next = append(next, *found.Next)
		}
		wantLinks(t, next, want)
	}
}

func TestA404EndsOnlyAGuessedPage(t *testing.T) {
	for keys, want := range map[string]string{
		`paginate: {page: {param: p}}`:                      content.EndLastPage,
		`paginate: {page: {param: p}, while: {json: more}}`: "",
		`paginate: {next: {json: next}}`:                    "",
	} {
		p := policy(t, keys)
		next := content.Inspect(p, page(t, `{"r":[1],"more":true,"next":"b"}`)).Next
		if next == nil {
			t.Fatalf("%s: no next page", keys)
		}
		found := content.Inspect(p, withStatus(http.StatusNotFound, serve(t, *next, "")))
		if found.ListingEnd != want || (found.Verdict.Code == content.CodePastLastPage) != (want != "") {
			t.Errorf("%s: got %+v", keys, found)
		}
	}
}
