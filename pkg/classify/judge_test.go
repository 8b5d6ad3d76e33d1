package classify_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// noon is when every response in these tests is received: 1773489600.
var noon = time.Date(2026, time.March, 14, 12, 0, 0, 0, time.UTC)

// article is enough text to make a page a real one.
var article = strings.Repeat("<p>The ferry leaves the north pier on the hour, weather permitting.</p>", 25)

// answer builds a response. Each header is a line, such as "Age: 5".
func answer(status int, body string, headers ...string) classify.Response {
	r := classify.Response{Status: status, Header: http.Header{}, Body: []byte(body), Received: noon}
	for _, line := range headers {
		key, value, _ := strings.Cut(line, ": ")
		r.Header.Add(key, value)
	}
	return r
}

func htmlPage(status int, title, body string, headers ...string) classify.Response {
	markup := "<!DOCTYPE html>\n<html><head><title>" + title + "</title></head><body>" + body + "</body></html>"
	return answer(status, markup, append(headers, "Content-Type: text/html")...)
}

func jsonPage(status int, body string, headers ...string) classify.Response {
	return answer(status, body, append(headers, "Content-Type: application/json; charset=utf-8")...)
}

func redirected(t *testing.T, from, to string, r classify.Response) classify.Response {
	t.Helper()
	var err error
	if r.Asked, err = url.Parse(from); err != nil {
		t.Fatal(err)
	}
	if r.URL, err = url.Parse(to); err != nil {
		t.Fatal(err)
	}
	return r
}

// A ruling is a response and the verdict that it must get.
type ruling struct {
	name  string
	r     classify.Response
	class classify.Class
	code  string
	wait  time.Duration
}

func check(t *testing.T, rulings []ruling) {
	t.Helper()
	for _, c := range rulings {
		v := classify.Judge(c.r)
		if v.Class != c.class || v.Code != c.code || v.Wait != c.wait {
			t.Errorf("%s: got %s, %q, %v (%s); want %s, %q, %v", c.name, v.Class, v.Code, v.Wait, v.Reason, c.class, c.code, c.wait)
		}
		checkSound(t, c.r, v)
	}
}

// checkSound holds a verdict to what is promised of every verdict.
func checkSound(t *testing.T, r classify.Response, v classify.Verdict) {
	t.Helper()
	const tenYears = 10 * 365 * 24 * time.Hour
	explained := v.Class != classify.OK || v.Wait > 0
	switch q := v.Quota; {
	case explained != (v.Code != "") || explained != (v.Reason != ""):
		t.Errorf("code and reason do not go with the class: %+v", v)
	case (v.Class == classify.OK) != (v.Scope == ""):
		t.Errorf("the scope does not go with the class: %+v", v)
	case strings.ContainsAny(v.Reason, "\r\n") || len(v.Reason) > 400:
		t.Errorf("the reason is not one short line: %q", v.Reason)
	case v.Wait < 0 || v.Wait > tenYears:
		t.Errorf("the wait is out of range: %v", v.Wait)
	case q.Limit < 0 || q.Remaining < 0 || q.Reset < 0 || q.Window < 0 || q.Reset > tenYears || q.Window > tenYears:
		t.Errorf("the quota is out of range: %+v", q)
	case v.Wait < classify.JudgeHead(r).Wait:
		t.Errorf("the body shortened the wait from %v to %v", classify.JudgeHead(r).Wait, v.Wait)
	}
}

func TestStatuses(t *testing.T) {
	for class, statuses := range map[classify.Class][]int{
		classify.OK:        {200, 201, 204, 206},
		classify.Throttled: {420, 429},
		classify.Server:    {500, 502, 503, 504, 520, 521, 522, 523, 524, 600},
		classify.Transport: {408},
		classify.Auth:      {401},
		classify.Refused:   {403, 430, 451, 999},
		classify.Permanent: {302, 304, 400, 404, 405, 410, 413, 418, 422, 501, 505, 525, 526},
		classify.Route:     {407},
	} {
		for _, status := range statuses {
			r := classify.Response{Status: status}
			v := classify.Judge(r)
			if v.Class != class || v.Scope != class.Scope() || v.NotActedOn != (status == 429) {
				t.Errorf("%d: got %+v, want %s", status, v, class)
			}
			if class != classify.OK && v.Code != classify.CodeForStatus(status) {
				t.Errorf("%d: got the code %q", status, v.Code)
			}
			checkSound(t, r, v)
		}
	}
}

func TestHeadersThatChangeAStatus(t *testing.T) {
	const s = time.Second
	const after, spent, reset = "Retry-After: 7", "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 30"
	check(t, []ruling{
		{"conditional 304", classify.Response{Status: 304, Conditional: true}, classify.OK, "", 0},
		{"413 with a wait", answer(413, "", after), classify.Throttled, "http_413", 7 * s},
		{"503 with a wait", answer(503, "", after), classify.Throttled, "http_503", 7 * s},
		{"403 with a wait", answer(403, "", after), classify.Throttled, "http_403", 7 * s},
		{"503 with an unreadable wait", answer(503, "", "Retry-After: soon"), classify.Throttled, "http_503", 0},
		{"403 from Varnish", answer(403, "", "Retry-After: 0"), classify.Refused, "http_403", 0},
		{"503 from Varnish", answer(503, "", "Retry-After: 0"), classify.Server, "http_503", 0},
		{"429 with no time to wait", answer(429, "", "Retry-After: 0"), classify.Throttled, "http_429", 0},
		{"502 with a wait", answer(502, "", after), classify.Server, "http_502", 7 * s},
		{"good page with a wait", htmlPage(200, "Ferries", article, after), classify.OK, "", 0},
		{"403 with the quota spent", answer(403, "", spent, reset), classify.Throttled, "quota_spent", 30 * s},
		{"400 with the quota spent", answer(400, "", spent, reset), classify.Throttled, "quota_spent", 30 * s},
		{"404 with the quota spent", answer(404, "", spent, reset), classify.Permanent, "http_404", 30 * s},
		{"403 with quota left", answer(403, "", "X-RateLimit-Remaining: 9", reset), classify.Refused, "http_403", 0},
		{"good page with the quota spent", jsonPage(200, `{"id":1}`, spent, reset), classify.OK, "quota_spent", 30 * s},
		{"the same with no reset", jsonPage(200, `{"id":1}`, spent), classify.OK, "quota_spent", s},
		{"Retry-After outranks the quota", answer(429, "", spent, reset, after), classify.Throttled, "http_429", 7 * s},
		{"a challenge keeps the head's wait", htmlPage(429, "", `<div id="px-captcha"></div>`, reset), classify.Refused, "challenge", 30 * s},
	})
}

func TestAnAnswerThatIsNotReady(t *testing.T) {
	posted := jsonPage(202, `{"queued":true}`)
	posted.Method = http.MethodPost
	check(t, []ruling{
		{"no body", jsonPage(202, ""), classify.Server, "not_ready", 0},
		{"a note", jsonPage(202, `{"state":"running"}`), classify.Server, "not_ready", 0},
		{"a note among menus", htmlPage(202, "Export", "<nav>"+article+"</nav><p>One moment.</p>"), classify.Server, "not_ready", 0},
		{"a time to come back", htmlPage(202, "Export", article, "Retry-After: 7"), classify.Server, "not_ready", 7 * time.Second},
		{"a place to look", htmlPage(202, "Export", article, "Location: /jobs/1"), classify.Server, "not_ready", 0},
		{"a real page", htmlPage(202, "Ferries", article), classify.OK, "", 0},
		{"a POST that was taken", posted, classify.OK, "", 0},
	})
}

func TestAPriceIsReported(t *testing.T) {
	v := classify.Judge(answer(402, "", "crawler-price: USD 0.05"))
	if v.Class != classify.Permanent || v.Code != "http_402" || !strings.Contains(v.Reason, "USD 0.05") {
		t.Errorf("got %+v", v)
	}
}

func FuzzJudge(f *testing.F) {
	for _, body := range []string{
		`<title>404</title><h1>404</h1><h2>Page not found</h2>`,
		`<!-- x --><script>var a="\"";_cf_chl_opt=1</script><iframe src='/x' id=y>`,
		`{"errors":[{"message":"retry in 3s","extensions":{"code":"THROTTLED"}}],"data":{}}`,
		`{"items":[],"backoff":1e99}`, `cb({"a":NaN});`, "\xff\xfe<\x00p\x00",
		`<Error><Code>SlowDown</Code></Error>`, "502 Bad Gateway",
	} {
		f.Add(uint16(200), "text/html", body)
		f.Add(uint16(403), "application/json", body)
	}
	f.Fuzz(func(t *testing.T, status uint16, contentType, body string) {
		r := answer(int(status%1000), body, "Content-Type: "+contentType)
		checkSound(t, r, classify.Judge(r))
		if string(r.Body) != body {
			t.Error("the body was changed")
		}
	})
}
