package worker

import (
	"context"
	"net/http"
	"time"

	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/web/judge"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// An exchange is a request that has passed the gate, with what has come of it so far.
type exchange struct {
	*request
	report *ticket.Report
	shift  *shift

	// response is nil if nothing was sent, and the report then has its verdict.
	response *fetch.Response
	err      error
	head     classify.Verdict // by the status and headers alone
	restored bool             // response was a 304, and is now the earlier page

	paused    bool
	pausedFor time.Duration
	stages    []observer.Stage
}

// perform sends the request once, and notes the times. It judges only the head. With a Stop, nothing was sent.
func (s *shift) perform(x *exchange) *ticket.Stop {
	claimed, stop := s.claim(x)
	if stop != nil {
		return stop
	}
	report := x.report
	report.Sent = s.opts.Ledger.Now()
	report.Phases.Gated = max(report.Sent.Sub(x.ticket.SendAt), 0)
	if claimed.refusal != nil {
		report.Verdict = *claimed.refusal
		return nil
	}
	x.OnProgress = func(received, total int64) { s.arrivals.set(x, received, total) }
	defer s.arrivals.remove(x)
	s.send(s.flight, x)
	if claimed.visit != "" {
		s.lease.EndVisit(claimed.visit, report.Bytes, report.Duration)
	}
	return nil
}

func (s *shift) send(ctx context.Context, x *exchange) {
	x.OnHead = x.onHead
	if x.signer != nil { // only now, since a wait at the gate may outlast a signature
		x.signer.Sign(x.Header, x.target, time.Now())
	}
	report, began := x.report, time.Now()
	x.response, x.err = s.client.Do(ctx, x.Request)
	if x.err != nil && ctx.Err() != nil {
		x.err = context.Canceled
	}
	report.Duration, report.Latency, report.Bytes = time.Since(began), x.response.Latency, x.response.WireBytes
	report.Address = x.response.Address
	report.Phases.DNS, report.Phases.Connect, report.Phases.TLS = x.response.DNS, x.response.Connect, x.response.TLS
}

func ownFault(code, reason string) classify.Verdict {
	return classify.Verdict{Class: classify.Transport, Scope: classify.ScopeWorker, Code: code, Reason: reason}
}

func tooLarge(reason string) classify.Verdict {
	return classify.Verdict{Class: classify.Permanent, Scope: classify.ScopeRequest, Code: fetch.CodeTooLarge, Reason: reason}
}

func (x *exchange) onHead(status int, header http.Header) {
	x.head = classify.JudgeHead(x.describe(status, header))
	x.pause(x.head)
}

// describe is the answer as the classifier takes it, less the body.
func (x *exchange) describe(status int, header http.Header) classify.Response {
	return classify.Response{
		Method: x.Method, Asked: x.asked, URL: x.target, Status: status, Header: header,
		Received:    x.report.Sent, // on the fleet's clock; being early only lengthens a wait
		Conditional: x.Header["If-None-Match"] != nil || x.Header["If-Modified-Since"] != nil,
	}
}

// pause silences the source for the whole fleet, if v asks for more than has been published.
func (x *exchange) pause(v classify.Verdict) {
	if judge.Pauses(v) && (!x.paused || v.Wait > x.pausedFor) {
		x.paused, x.pausedFor = true, v.Wait
		x.shift.lease.Pause(x.ticket.Source, v.Wait)
	}
}

// overrule fails a page, whatever it was judged to be. Its request was sent, so it was acted on.
func (x *exchange) overrule(v classify.Verdict) {
	r := x.report
	v.Wait, v.NotActedOn = max(v.Wait, r.Verdict.Wait), false
	if !v.Quota.Known() {
		v.Quota = r.Verdict.Quota
	}
	r.Verdict, r.Redirect, r.Answer.Records, r.Links, r.Next, r.ListingEnd = v, nil, nil, nil, nil, ""
}

// abandon drops the response, and gives the report v in place of a verdict on it.
func (x *exchange) abandon(v classify.Verdict) {
	x.close()
	x.response, x.report.Verdict = nil, v
}

func (x *exchange) close() {
	if x.response != nil {
		x.response.Close()
	}
}
