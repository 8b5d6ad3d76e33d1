package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heed/heed/pkg/classify"
)

// The codes that this package adds to those of classify.
const (
	CodeTooLarge         = "too_large"    // the body or the head is past its limit
	CodeBadRequest       = "bad_request"  // a method or header that HTTP cannot carry
	CodeBadResponse      = "bad_response" // the answer is not HTTP, or contradicts itself
	CodeBadEncoding      = "bad_encoding" // the Content-Encoding cannot be undone
	CodeBadRedirect      = "bad_redirect" // the Location is no http or https URL
	CodeTooManyRedirects = "too_many_redirects"
)

// Judge classifies an error from this package, or any that
// [classify.JudgeError] knows. The reason holds no URL and no password.
func Judge(err error) classify.Verdict {
	if f, ok := errors.AsType[*judgedError](err); ok {
		return f.verdict
	}
	return classify.JudgeError(err)
}

// A judgedError is an error that has its verdict.
type judgedError struct {
	verdict classify.Verdict
	cause   error
}

func (f *judgedError) Error() string { return f.verdict.Reason }
func (f *judgedError) Unwrap() error { return f.cause }

func fail(class classify.Class, code, reason string) *judgedError {
	return &judgedError{verdict: classify.Verdict{Class: class, Scope: class.Scope(), Code: code, Reason: reason}}
}

func tooLarge(limit int64) error {
	return fail(classify.Permanent, CodeTooLarge, "the body is larger than max_body, "+humanize.IBytes(uint64(limit)))
}

// judgeError judges what ended the exchange.
func (x *exchange) judgeError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		err = ctx.Err() // the rest came of closing the connection
	case isTimeout(err) && x.sent && !isJudged(err) && !Judge(err).NotActedOn:
		err = x.timeout()
	}
	v := Judge(err)
	v.NotActedOn = v.NotActedOn || !x.sent
	return &judgedError{v, err}
}

// timeout names the limit that was reached.
func (x *exchange) timeout() error {
	reason := fmt.Sprintf("the server was silent for timeout.read, %s", x.req.Timeout.Read)
	if !time.Now().Before(x.deadline) {
		reason = fmt.Sprintf("the answer was not complete within timeout.total, %s", x.req.Timeout.Total)
	}
	return fail(classify.Transport, classify.CodeTimeout, reason)
}

func isJudged(err error) bool {
	_, ok := errors.AsType[*judgedError](err)
	return ok
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}
