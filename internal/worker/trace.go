package worker

import (
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/observer"
)

// endStage notes, for a ticket that is traced, that a part of the work which follows its request is over.
func (s *shift) endStage(x *exchange, name string) {
	if s.opts.Trace == nil || x.ticket.Traceparent == "" {
		return
	}
	began := x.report.Answered()
	if len(x.stages) > 0 {
		began = x.stages[len(x.stages)-1].Ended
	}
	x.stages = append(x.stages, observer.Stage{Name: name, Began: began, Ended: clock.Later(s.opts.Ledger.Now(), began)})
}

// trace hands a ticket's course to the tracer, and notes in the report whether that took it.
func (s *shift) trace(x *exchange) {
	t, report := x.ticket, x.report
	if report.Redirect != nil {
		report.Redirect.Traceparent = t.Traceparent
	}
	if s.opts.Trace == nil || t.Traceparent == "" {
		return
	}
	taken := s.opts.Trace(observer.Work{
		Request: observer.Request{
			URL: x.target.Redacted(), Source: t.Source, Worker: report.Worker, Status: report.Answer.Status,
			Released: t.Released, Sent: report.Sent, Phases: report.Phases, Latency: report.Latency, Duration: report.Duration,
		},
		Traceparent: t.Traceparent, Method: x.Method, Resends: t.Token.Attempt - 1 + len(t.Chain.Redirects()),
		Verdict: report.Verdict, Stages: x.stages,
	})
	if taken {
		report.Phases.Traced = t.Traceparent
	}
}
