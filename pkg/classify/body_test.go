package classify_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
)

func TestErrorPages(t *testing.T) {
	const site = "https://ferries.example"
	menu := "<nav>" + strings.Repeat(`<a href="/x">Crossings to the outer islands</a>`, 300) + "</nav>"
	missing := htmlPage(200, "Page not found", "")
	check(t, []ruling{
		{"by title", htmlPage(200, "404 Not Found", ""), classify.Invalid, "soft_404", 0},
		{"by title, with the site's name", htmlPage(200, "Ferries &ndash; Sorry, this page doesn&#39;t exist", ""), classify.Invalid, "soft_404", 0},
		{"by heading", htmlPage(200, "Ferries", "<h1><b>Oops!</b> Page not found</h1>"), classify.Invalid, "soft_404", 0},
		{"by two headings", htmlPage(200, "Ferries", "<h1>404</h1><h2>Page not found</h2>"), classify.Invalid, "soft_404", 0},
		{"behind a long menu", htmlPage(200, "Page not found | Ferries", menu+"<h1>Page not found</h1>"), classify.Invalid, "soft_404", 0},
		{"by redirect", redirected(t, site+"/trips", site+"/404.html", htmlPage(200, "Ferries", "Try the search.")), classify.Invalid, "soft_404", 0},
		{"in Windows-1252", answer(200, "<title>Page non trouv\xe9e</title>", "Content-Type: text/html; charset=windows-1252"), classify.Invalid, "soft_404", 0},
		{"in plain text", answer(200, "404 Not Found\n", "Content-Type: text/plain"), classify.Invalid, "soft_404", 0},
		{"a lost 502", htmlPage(200, "502 Bad Gateway", "<hr>nginx"), classify.Invalid, "error_body", 0},
		{"a lost 403", htmlPage(200, "Access Denied", "Reference 18.2"), classify.Refused, "error_body", 0},
		{"a lost 429", answer(200, "Too Many Requests", "Retry-After: 4"), classify.Throttled, "rate_limited", 4 * time.Second},
		{"a throttle under 403", htmlPage(403, "Rate limit exceeded", ""), classify.Throttled, "rate_limited", 0},

		{"an article so titled", htmlPage(200, "Page not found", "<h1>Page not found</h1>"+article), classify.OK, "", 0},
		{"an article behind a long menu", htmlPage(200, "Page not found", menu+article), classify.OK, "", 0},
		{"a title that says more", htmlPage(200, "Missing hiker not found", "<h1>Missing hiker not found</h1>"), classify.OK, "", 0},
		{"room 404", htmlPage(200, "404", "<h1>404</h1><h2>Sea view, two beds</h2>"), classify.OK, "", 0},
		{"the error page, asked for", redirected(t, site+"/404", site+"/404", missing), classify.OK, "", 0},
		{"a short page", htmlPage(200, "Ferries", "No sailings today."), classify.OK, "", 0},
		{"an empty page", answer(200, "", "Content-Type: text/html"), classify.OK, "", 0},
		{"a file of another type", answer(200, "Access denied", "Content-Type: text/csv"), classify.OK, "", 0},
		{"a real 404", htmlPage(404, "Page not found", ""), classify.Permanent, "http_404", 0},
	})
}

func TestThrottlesInABody(t *testing.T) {
	const s = time.Second
	const secondary = `{"message":"You have exceeded a secondary rate limit."}`
	const bucket = `{"errors":[{"message":"Throttled","extensions":{"code":"THROTTLED"}}],
		"extensions":{"cost":{"requestedQueryCost":300,"throttleStatus":{"currentlyAvailable":100,"restoreRate":50}}}}`
	check(t, []ruling{
		{"GitHub", jsonPage(403, secondary), classify.Throttled, "rate_limited", 60 * s},
		{"GitHub, naming a time", jsonPage(403, secondary, "Retry-After: 9"), classify.Throttled, "rate_limited", 9 * s},
		{"Google", jsonPage(403, `{"error":{"code":403,"errors":[{"reason":"rateLimitExceeded"}]}}`), classify.Throttled, "rate_limited", 0},
		{"Google, with a delay", jsonPage(429, `{"error":{"code":429,"details":[{"a":1},{"retryDelay":"12s"}]}}`), classify.Throttled, "http_429", 12 * s},
		{"MediaWiki", jsonPage(200, `{"error":{"code":"maxlag","info":"Waiting"},"servedby":"m1"}`, "Retry-After: 5"), classify.Throttled, "rate_limited", 5 * s},
		{"Shopify", jsonPage(200, bucket), classify.Throttled, "rate_limited", 4 * s},
		{"GraphQL, in part", jsonPage(200, `{"data":{"a":1},"errors":[{"type":"RATE_LIMITED"}]}`), classify.Throttled, "rate_limited", 0},
		{"S3", answer(503, `<?xml version="1.0"?><Error><Code>SlowDown</Code></Error>`, "Content-Type: application/xml"), classify.Throttled, "rate_limited", 0},
		{"Stack Exchange", jsonPage(400, `{"error_id":502,"error_name":"throttle_violation","error_message":"more requests available in 40 seconds"}`), classify.Throttled, "rate_limited", 40 * s},
		{"any error with Retry-After", jsonPage(200, `{"error":"busy"}`, "Retry-After: 3"), classify.Throttled, "rate_limited", 3 * s},
		{"a wait in the body", jsonPage(429, `{"message":"Slow down","retry_after":2.5}`), classify.Throttled, "http_429", 2500 * time.Millisecond},
		{"data, then a wait", jsonPage(200, `{"items":[{"id":1}],"backoff":10,"quota_remaining":99}`), classify.OK, "backoff", 10 * s},

		{"a setting named backoff", jsonPage(200, `{"name":"retry","backoff":10}`), classify.OK, "", 0},
		{"a 403 for another cause", jsonPage(403, `{"message":"This repository is private"}`), classify.Refused, "http_403", 0},
		{"S3's refusal", answer(403, `<Error><Code>AccessDenied</Code></Error>`, "Content-Type: application/xml"), classify.Refused, "http_403", 0},
	})
}

func TestJSON(t *testing.T) {
	for _, group := range []struct {
		class  classify.Class
		code   string
		bodies []string
	}{
		{classify.Invalid, classify.CodeErrorBody, []string{
			`{"errors":[{"message":"No such field"}]}`,
			`{"data":{"trip":null},"errors":[{"message":"Upstream failed","path":["trip"]}]}`,
			`{"error":"invalid_key"}`,
			`{"error":{"code":7,"message":"Unknown port"},"results":[]}`,
			`{"success":false,"message":"Try again","data":null}`,
			`{"status":"error","message":"Bad date"}`,
			`{"jsonrpc":"2.0","id":4,"error":{"code":-32601,"message":"No such method"}}`,
		}},
		{classify.Corrupt, classify.CodeBrokenJSON, []string{
			"", `{"trips":[{"id":1},{"i`, `[1,2`, `{"a":1,}`, `{"a":1}<br>Warning`, "<html>Ferries</html>",
			strings.Repeat("[", 100_000),
		}},
		{classify.OK, "", []string{
			`{"data":{"trip":{"id":1},"pier":null},"errors":[{"message":"No pier"}]}`,
			`{"errors":[],"error":null,"data":[]}`, `{"error":false}`, `{"error":"none"}`, `{"error":{"code":0}}`,
			`{"job":17,"status":"error","message":"Disk full"}`, `{"errors":[{"id":1,"message":"Too many requests"}]}`,
			`{"success":false}`, `{"title":"Too many requests"}`, `["Access denied"]`, `[]`, `{}`, `null`, `42`,
			"\uFEFF{}", "{\"a\":1}\n{\"a\":2}\n", ")]}'\n[1]", `for (;;);{"a":1}`, `show({"a":1});`, `{"a":NaN}`, "{\"a\":\"caf\xe9\"}",
		}},
	} {
		for _, body := range group.bodies {
			check(t, []ruling{{body[:min(len(body), 80)], jsonPage(200, body), group.class, group.code, 0}})
		}
	}
}

func TestJSONThatNeedNotBeWhole(t *testing.T) {
	start, head, write := jsonPage(200, `{"trips":[`), jsonPage(200, ""), jsonPage(200, "OK")
	start.Partial, head.Method, write.Method = true, http.MethodHead, http.MethodPost
	check(t, []ruling{
		{"the start of a large body", start, classify.OK, "", 0},
		{"HEAD", head, classify.OK, "", 0},
		{"an acknowledged write", write, classify.OK, "", 0},
		{"204", jsonPage(204, ""), classify.OK, "", 0},
		{"a range", jsonPage(206, `{"trips":[`), classify.OK, "", 0},
	})
}
