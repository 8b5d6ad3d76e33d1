package content_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const site = "https://shop.example.com"

// policy reads the keys of one YAML mapping, without its braces, as a source's policy.
func policy(t testing.TB, keys string) *config.Policy {
	t.Helper()
	c, err := config.Parse("heed.yaml", []byte("defaults: {"+keys+"}"), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c.Policy("any")
}

// serve answers a task with a 200, as JSON if the body starts like it and else
// as HTML. Each header is a line, and replaces any of its name.
func serve(t testing.TB, to content.Link, body string, headers ...string) content.Page {
	t.Helper()
	u, err := weburl.Parse(to.Task.URL)
	if err != nil {
		t.Fatal(err)
	}
	header := http.Header{"Content-Type": {"text/html"}}
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		header.Set("Content-Type", "application/json")
	}
	for _, line := range headers {
		key, value, _ := strings.Cut(line, ": ")
		header.Set(key, value)
	}
	r := classify.Response{Method: to.Task.Method, Asked: u, URL: u, Status: http.StatusOK, Header: header, Body: []byte(body)}
	return content.Page{Response: r, Task: to.Task, Trail: to.Trail}
}

// listed is a task of the user's own list.
func listed(target string) content.Link { return content.Link{Task: tasks.Task{URL: site + target}} }

func page(t testing.TB, body string, headers ...string) content.Page {
	t.Helper()
	return serve(t, listed("/lamps/"), body, headers...)
}

func withStatus(status int, p content.Page) content.Page {
	p.Status = status
	return p
}

// large makes a page whose body has been read only as far as head, and counts
// the times that the rest is asked for.
func large(p content.Page, head int, loads *int) content.Page {
	whole := p.Body
	p.Body, p.Partial = whole[:head], true
	p.Full = func() ([]byte, error) {
		*loads++
		return whole, nil
	}
	return p
}

func wantVerdict(t *testing.T, found content.Findings, class classify.Class, code, inReason string) {
	t.Helper()
	if v := found.Verdict; v.Class != class || v.Code != code || !strings.Contains(v.Reason, inReason) {
		t.Errorf("got %s, %q (%s); want %s, %q (…%s…)", v.Class, v.Code, v.Reason, class, code, inReason)
	}
}

func wantRecords(t *testing.T, got []json.RawMessage, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(r json.RawMessage, s string) bool { return string(r) == s }) {
		t.Errorf("got the records %s, want %s", got, want)
	}
}

func TestSignals(t *testing.T) {
	p := policy(t, `classify: [
		{status: 418, class: throttled},
		{json: error.code, equals: BUSY, class: throttled, wait: 30s},
		{css: "#closed", class: server},
		{header: X-Gate, contains: deny, class: refused},
		{status: 404, contains: Sold out, class: ok}]`)
	for name, c := range map[string]struct {
		page  content.Page
		class classify.Class
		code  string
		wait  time.Duration
	}{
		"status":               {withStatus(418, page(t, "", "Retry-After: 5")), classify.Throttled, content.CodeRule, 5 * time.Second},
		"the rule's wait":      {page(t, `{"error":{"code":"BUSY"}}`), classify.Throttled, content.CodeRule, 30 * time.Second},
		"the header's wait":    {page(t, `{"error":{"code":"BUSY"}}`, "Retry-After: 90"), classify.Throttled, content.CodeRule, 90 * time.Second},
		"the body's wait":      {page(t, `{"error":{"code":"BUSY"},"retry_after":45}`), classify.Throttled, content.CodeRule, 45 * time.Second},
		"another value":        {page(t, `{"error":{"code":"BUSYBODY"}}`), classify.Invalid, classify.CodeErrorBody, 0},
		"element":              {page(t, `<p id=closed>`), classify.Server, content.CodeRule, 0},
		"header":               {page(t, "", "X-Gate: hard-deny"), classify.Refused, content.CodeRule, 0},
		"the first rule wins":  {page(t, `<p id=closed>`, "X-Gate: deny"), classify.Server, content.CodeRule, 0},
		"a 404 that is data":   {withStatus(404, page(t, "<p>Sold <b>out</b>")), classify.OK, "", 0},
		"one condition of two": {withStatus(404, page(t, "<p>Gone")), classify.Permanent, "http_404", 0},
		"no rule, a good page": {page(t, "<p>Lamps"), classify.OK, "", 0},
		"no rule, a challenge": {page(t, "<p id=px-captcha>"), classify.Refused, classify.CodeChallenge, 0},
	} {
		if v := content.Inspect(p, c.page).Verdict; v.Class != c.class || v.Code != c.code || v.Wait != c.wait {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestLargeBodies(t *testing.T) {
	const body = `{"items":[{"id":1},{"id":2}],"total":2}`
	reading := policy(t, `expect: {json: [total], contains: [items], records: {json: items}}, extract: {id: {json: id}}`)

	var loads int
	wantVerdict(t, content.Inspect(policy(t, `expect: {content_type: application/json, size: {min: 5B}}`), large(page(t, body), 9, &loads)), classify.OK, "", "")
	if loads != 0 {
		t.Error("the body was loaded, though no rule reads it")
	}
	wantRecords(t, content.Inspect(reading, large(page(t, body), 9, &loads)).Records, `{"id":1}`, `{"id":2}`)
	if loads != 1 {
		t.Errorf("the body was loaded %d times", loads)
	}

	cut := content.Inspect(reading, large(page(t, body[:20]), 9, &loads))
	wantVerdict(t, cut, classify.Corrupt, classify.CodeBrokenJSON, "breaks off")

	lost := large(page(t, body), 9, &loads)
	lost.Full = func() ([]byte, error) { return nil, errors.New("disk failed") }
	if v := content.Inspect(reading, lost).Verdict; v.Scope != classify.ScopeWorker {
		t.Errorf("a body that cannot be read back is blamed on the %s: %+v", v.Scope, v)
	}
}

func TestAnswersWithNoBodyKeepTheContract(t *testing.T) {
	p := policy(t, `expect: {css: [h1]}, extract: {name: {css: h1}}`)
	unchanged, head := withStatus(http.StatusNotModified, page(t, "")), page(t, "")
	unchanged.Conditional, head.Method = true, http.MethodHead
	wantVerdict(t, content.Inspect(p, unchanged), classify.OK, "", "")
	wantVerdict(t, content.Inspect(p, head), classify.OK, "", "")
}

func FuzzInspect(f *testing.F) {
	var policies []*config.Policy
	for _, keys := range []string{
		`expect: {records: {css: li}}, extract: {a: {css: a, attr: href}, b: {css: li}}, follow: {depth: 2}, paginate: {next: {css: .next}}`,
		`expect: {records: {json: items, id: id}}, extract: {id: {json: id}}, paginate: {cursor: {json: next, param: after}}`,
		`extract: {all: {json: "@this"}, link: {header: Link}}, paginate: {next: {header: Link}}`,
		`paginate: {page: {param: page}}`,
	} {
		policies = append(policies, policy(f, keys))
	}
	f.Add(`<base href=/x/><li><a href="a?q=é">A</a><a class=next href=2>`, "text/html; charset=latin1", "")
	f.Add(`{"items":[{"id":1},{"id":"\ud800"}],"next":"a b"}`, "application/json", `</2>; rel="next", <3>; title="a\"b"`)
	f.Add("\xff\xfe<\x00l\x00i\x00>\x00", "", "<")
	f.Fuzz(func(t *testing.T, body, contentType, link string) {
		for _, p := range policies {
			checkSound(t, content.Inspect(p, page(t, body, "Content-Type: "+contentType, "Link: "+link)))
		}
	})
}

// checkSound holds findings to what is promised of all findings.
func checkSound(t *testing.T, found content.Findings) {
	t.Helper()
	links := found.Links
	if found.Next != nil {
		links = append(links, *found.Next)
	}
	if v := found.Verdict; v.Class != classify.OK && (v.Code == "" || v.Reason == "" || len(links)+len(found.Records) > 0) {
		t.Errorf("a failed page has no cause, or has yield: %+v", found)
	}
	if found.Next != nil && found.ListingEnd != "" {
		t.Errorf("the listing both ends and goes on: %+v", found)
	}
	for _, r := range found.Records {
		if !json.Valid(r) || slices.Contains(r, '\n') {
			t.Errorf("the record is not a line of JSON: %q", r)
		}
	}
	seen := map[string]bool{}
	for _, l := range links {
		if _, err := weburl.Parse(l.Task.URL); err != nil || seen[l.Task.URL] {
			t.Errorf("the link %q is repeated or unusable: %v", l.Task.URL, err)
		}
		seen[l.Task.URL] = true
	}
}
