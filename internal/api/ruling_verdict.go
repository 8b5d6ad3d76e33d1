package api

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/web/judge"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

var errReported = errors.New("reported")

// errorsByCode has an error of the kind that each code stands for, so that classify alone says what it means.
var errorsByCode = map[string]error{
	classify.CodeTimeout:     context.DeadlineExceeded,
	classify.CodeConnect:     &net.OpError{Op: "dial", Err: errReported},
	classify.CodeDNS:         &net.DNSError{IsNotFound: true},
	classify.CodeReset:       io.EOF,
	classify.CodeTLS:         tls.RecordHeaderError{},
	classify.CodeCertificate: &tls.CertificateVerificationError{Err: errReported},
	classify.CodeBadURL:      &net.AddrError{},
	classify.CodeProxy:       &net.OpError{Op: "proxyconnect", Err: errReported},
	classify.CodeCutBody:     io.ErrUnexpectedEOF,
	classify.CodeTransport:   errReported,
	// These three are the sender's own doing.
	classify.CodeCancelled: context.Canceled,
	classify.CodeNoNetwork: context.Canceled,
	classify.CodeResources: context.Canceled,
}

func judgeReport(p *config.Policy, request permitRequest, final *url.URL, r permit.Report) classify.Verdict {
	head := classify.Response{
		Method: request.Task.Method, Asked: request.URL, URL: final, Conditional: r.Request.Conditional,
		Status: r.Status, Header: canonical(r.Header),
	}
	var v classify.Verdict
	if r.Error == "" {
		v = judgeAnswer(p, content.Page{Response: head, Task: request.Task}, r)
	} else {
		v = classify.JudgeError(errorsByCode[r.Error])
		v.Code, v.Reason = r.Error, r.ErrorReason()
	}
	if r.Status != 0 {
		v = judge.WithHead(v, classify.JudgeHead(head))
	}
	// A server that answered, or led elsewhere, may have acted.
	if r.Status != 0 && r.Error != "" || final.String() != request.URL.String() {
		v.NotActedOn = false
	}
	return v
}

func canonical(given http.Header) http.Header {
	h := make(http.Header, len(given))
	for name, values := range given {
		for _, value := range values {
			h.Add(name, value)
		}
	}
	// A rule that read one of these would quote it.
	for _, name := range permit.SecretHeaders {
		h.Del(name)
	}
	return h
}

func judgeAnswer(p *config.Policy, page content.Page, r permit.Report) classify.Verdict {
	if r.Status == http.StatusSwitchingProtocols {
		return classify.Verdict{Class: classify.OK}
	}
	partial := r.Partial || r.Status == http.StatusPartialContent // a range may start or end anywhere, even within gzip
	response, err := fetch.Received(page.URL, page.Status, page.Header, r.Body, partial)
	if err != nil {
		return fetch.Judge(err)
	}
	defer response.Close()
	page.Body, page.Partial = response.Body.Head()
	rules := config.Rules{Charset: p.Charset, Expect: checkable(p.Expect, page.Partial)}
	found, _ := judge.Answer(&config.Policy{Classify: p.Classify, MaxBody: p.MaxBody, Rules: rules}, page, response)
	return found.Verdict
}

// checkable returns what of e a body can be held to. The start of one cannot show that something is missing.
func checkable(e *config.Expect, partial bool) *config.Expect {
	if e == nil || !partial {
		return e
	}
	return &config.Expect{ContentType: e.ContentType, FinalURL: e.FinalURL, NotContains: e.NotContains}
}
