package classify_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"

	"github.com/heed/heed/pkg/classify"
)

// Judging what net/http fetched takes one call for an error, and another for an answer.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer site.Close()

	judge := func(req *http.Request) classify.Verdict {
		resp, err := site.Client().Do(req)
		if err != nil {
			return classify.JudgeError(err)
		}
		defer func() { _ = resp.Body.Close() }()
		const enough = 1 << 20
		body, err := io.ReadAll(io.LimitReader(resp.Body, enough))
		if err != nil {
			return classify.JudgeError(err)
		}
		return classify.Judge(classify.Response{
			Method: req.Method, Asked: req.URL, URL: resp.Request.URL,
			Status: resp.StatusCode, Header: resp.Header, Body: body, Partial: len(body) == enough,
		})
	}

	req, err := http.NewRequest(http.MethodGet, site.URL, nil)
	if err != nil {
		log.Panic(err)
	}
	v := judge(req)
	fmt.Println(v.Class, v.Wait)
	// Output: throttled 30s
}

// A 200 is not always data.
func ExampleJudge() {
	v := classify.Judge(classify.Response{
		Status: http.StatusOK,
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   []byte(`{"errors": [{"message": "Unknown field colour"}], "data": null}`),
	})
	fmt.Println(v.Class, v.Code)
	fmt.Println(v.Reason)
	// Output:
	// invalid error_body
	// HTTP 200 OK, but the body is an error: Unknown field colour
}

// A 403 with nothing left of a quota is a throttle, and its headers say for how long.
func ExampleJudgeHead() {
	header := http.Header{}
	header.Set("X-RateLimit-Remaining", "0")
	header.Set("X-RateLimit-Reset", "90")

	v := classify.JudgeHead(classify.Response{Status: http.StatusForbidden, Header: header})
	fmt.Println(v.Class, v.Scope, v.Wait)
	// Output: throttled source 1m30s
}

func ExampleJudgeError() {
	v := classify.JudgeError(fmt.Errorf("read the body: %w", io.ErrUnexpectedEOF))
	fmt.Println(v.Class, v.Code)
	// Output: corrupt cut_body
}

func ExampleQuota() {
	header := http.Header{}
	header.Set("RateLimit-Policy", `"hour";q=1000;w=3600`)
	header.Set("RateLimit", `"hour";r=250;t=600`)

	if q := classify.JudgeHead(classify.Response{Status: http.StatusOK, Header: header}).Quota; q.Known() {
		fmt.Printf("%d of %d in %s are left for %s\n", q.Remaining, q.Limit, q.Window, q.Reset)
	}
	// Output: 250 of 1000 in 1h0m0s are left for 10m0s
}

func ExampleVerdict_Unreachable() {
	v := classify.JudgeError(&net.DNSError{Name: "shop.example", Err: "no such host", IsNotFound: true})
	fmt.Println(v.Code, v.Unreachable(), v.NotActedOn)
	// Output: dns_failed true true
}

func ExampleCodeForStatus() {
	v := classify.Judge(classify.Response{Status: http.StatusGone})
	fmt.Println(v.Code, v.Code == classify.CodeForStatus(http.StatusGone))
	// Output: http_410 true
}

func ExampleClasses() {
	for _, class := range classify.Classes() {
		if class.Scope() == classify.ScopeSource {
			fmt.Println(class)
		}
	}
	// Output:
	// throttled
	// server
}
