package classify_test

import (
	"fmt"
	"io"
	"net/http"

	"github.com/heed/heed/pkg/classify"
)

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
