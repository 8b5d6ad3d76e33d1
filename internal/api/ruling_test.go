package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

const rules = `
defaults: {retry: {deadline: 1m}}
sources:
  shop:
    hosts: [shop.example.com]
    expect: {contains: [price], not_contains: [sold out]}
    classify: [{header: Location, contains: /blocked, class: refused}]
  echo:
    hosts: [echo.example.com]
    classify: [{header: Set-Cookie, contains: session, class: refused}]
`

const shop, other = "https://shop.example.com/a", "https://example.com/a"

func parse(t testing.TB) *config.Config {
	c, err := config.Parse("test", []byte(rules), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func pack(text string) []byte {
	var packed bytes.Buffer
	w := brotli.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.Bytes()
}

func TestRulings(t *testing.T) {
	c := parse(t)
	get, post := permit.Request{URL: shop}, permit.Request{URL: other, Method: "post"}
	br, filler := http.Header{"content-encoding": {"br"}}, strings.Repeat("A line of the page.\n", 100)
	for name, test := range map[string]struct {
		report permit.Report
		want   string
	}{
		"a good page":     {permit.Report{Request: get, Status: 200, Body: []byte("price")}, "accept ok "},
		"a broken one":    {permit.Report{Request: get, Status: 200, Body: []byte("hello")}, "give_up invalid missing_text"},
		"only its start":  {permit.Report{Request: get, Status: 200, Body: []byte("hello"), Partial: true}, "accept ok "},
		"a bad start":     {permit.Report{Request: get, Status: 200, Body: []byte("sold out"), Partial: true}, "give_up invalid forbidden_text"},
		"packed":          {permit.Report{Request: get, Status: 200, Header: br, Body: pack(filler + "price, sold out")}, "give_up invalid forbidden_text"},
		"packed and huge": {permit.Report{Request: get, Status: 200, Header: br, Body: pack(strings.Repeat(filler, 2000))}, "accept ok "},
		"packed and cut":  {permit.Report{Request: get, Status: 200, Header: br, Body: pack(filler)[:12]}, "retry corrupt bad_encoding"},
		"a cut throttle":  {permit.Report{Request: post, Status: 429, Header: br, Body: pack(filler)[:12]}, "retry throttled http_429"},
		"a packed start":  {permit.Report{Request: get, Status: 200, Header: br, Body: pack(filler)[:12], Partial: true}, "accept ok "},
		"a redirect":      {permit.Report{Request: get, Status: 301, Header: http.Header{"location": {"/b"}}}, "accept ok "},
		"one to a block":  {permit.Report{Request: get, Status: 302, Header: http.Header{"location": {"/blocked"}}}, "give_up refused source_rule"},
		"a cookie":        {permit.Report{Request: permit.Request{URL: "https://echo.example.com/"}, Status: 204, Header: http.Header{"set-cookie": {"session=1"}}}, "accept ok "},
		"a POST unsent":   {permit.Report{Request: post, Error: "connect_failed"}, "retry transport connect_failed"},
		"a POST lost":     {permit.Report{Request: post, Error: "timeout"}, "give_up transport outcome_unknown"},
		"a POST led on":   {permit.Report{Request: post, Status: 429, FinalURL: other + "/done"}, "give_up throttled http_429"},
		"past a deadline": {permit.Report{Request: get, Status: 500, DurationMS: 60_000}, "give_up server deadline_exceeded"},
		"not used":        {permit.Report{Request: get, Error: "cancelled"}, "give_up transport cancelled"},
	} {
		r, _, err := rule(c, test.report, 0.5)
		if got := fmt.Sprintf("%s %s %s", r.Decision, r.Class, r.Code); err != nil || got != test.want {
			t.Errorf("%s: got %+v, %v; want %s", name, r, err, test.want)
		}
	}
}

func TestEveryErrorRunsOutOfAttempts(t *testing.T) {
	c := parse(t)
	for code, cause := range errorsByCode {
		if got := classify.JudgeError(cause).Code; got != code && got != classify.CodeCancelled {
			t.Errorf("the cause of %s is judged %s", code, got)
		}
		report := permit.Report{Request: permit.Request{URL: other}, Error: code}
		for attempt := 1; ; attempt++ {
			r, _, err := rule(c, report, 0.5)
			if err != nil || r.Code != code || attempt > 3 {
				t.Fatalf("%s, attempt %d: got %+v, %v", code, attempt, r, err)
			}
			if report.Request.Progress = r.Progress; r.Decision == permit.GiveUp {
				break
			}
		}
	}
}

func TestAWaitOutlivesABodyThatBrokeOff(t *testing.T) {
	report := permit.Report{Request: permit.Request{URL: other}, Status: 429, Header: http.Header{"Retry-After": {"90"}}, Error: "cut_body"}
	r, facts, err := rule(parse(t), report, 0.5)
	if err != nil || r.RetryAfterMS != 90_000 || facts.Verdict.Wait.Seconds() != 90 || facts.Answer.Header != nil {
		t.Errorf("got %+v, %+v, %v", r, facts, err)
	}
}

func FuzzRule(f *testing.F) {
	f.Add([]byte(`{"request":{"url":"https://shop.example.com/","progress":"eyJhdHRlbXB0cyI6MX0"},"status":503,"headers":{"retry-after":["2"]}}`))
	f.Add([]byte(`{"request":{"url":"https://example.com/"},"status":200,"headers":{"content-encoding":["gzip, br"]},"body":"H4sIAAAA"}`))
	c := parse(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		var report permit.Report
		if json.Unmarshal(text, &report) != nil {
			return
		}
		r, _, err := rule(c, report, 0.5)
		if err == nil && (r.Class == "" || r.RetryAfterMS < 0 || (r.Decision == permit.Retry) != (r.Progress != "")) {
			t.Errorf("got %+v", r)
		}
	})
}
