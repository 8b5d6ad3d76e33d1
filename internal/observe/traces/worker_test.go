package traces

import (
	"encoding/hex"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func workOf(a observer.Attempted, traceparent string) observer.Work {
	return observer.Work{
		Request: a.Requests[0], Traceparent: traceparent, Method: http.MethodGet, Verdict: a.Verdict,
		Stages: []observer.Stage{{Name: "judge", Began: a.At.Add(time.Second), Ended: a.At.Add(2 * time.Second)}},
	}
}

func TestAWorkersSpansStandUnderTheAttemptOnce(t *testing.T) {
	c, scheduler := newCollector(t, "http/protobuf"), newTracer(t)
	worker, err := NewWorker(t.Context(), slog.New(slog.DiscardHandler), "w")
	if err != nil {
		t.Fatal(err)
	}
	run(t, scheduler)
	run(t, worker)
	first := attempted(1, 1, http.StatusBadGateway)
	parent := scheduler.Traceparent(first.TraceID, 1)
	if !worker.Worked(workOf(first, parent)) {
		t.Fatal("the worker sends no spans")
	}
	first.Requests[0].Traced = parent
	scheduler.Attempted(first)
	scheduler.Attempted(attempted(1, 2, http.StatusOK)) // by a worker with no collector
	scheduler.Ended(ended(1, 2, tasks.Completed, classify.OK))
	c.awaits(t, traceID(1), "task(attempt!(wait GET! judge) attempt(wait GET))")
}

func TestWhatAWorkerLeavesToTheScheduler(t *testing.T) {
	newCollector(t, "http/protobuf")
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	tracer := newTracer(t)
	taken := func(number, status int) bool {
		return tracer.Worked(workOf(attempted(1, number, status), tracer.Traceparent(traceID(1), number)))
	}
	if taken(1, http.StatusOK) || !taken(1, http.StatusBadGateway) || !taken(2, http.StatusOK) {
		t.Error("want the spans of a failure and of a retry, and not those of a success that is not sampled")
	}
	if tracer.Worked(workOf(attempted(1, 1, http.StatusBadGateway), "00-nonsense")) {
		t.Error("spans were taken with no parent")
	}
	tracer.exporter.failedAt.Store(new(time.Now()))
	if taken(1, http.StatusBadGateway) {
		t.Error("spans were taken for a collector that is failing")
	}
}

func TestACallersSpanIsLinked(t *testing.T) {
	const callerTrace, callerSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	const caller = "00-" + callerTrace + "-" + callerSpan + "-01"
	c, tracer := newCollector(t, "http/protobuf"), newTracer(t)
	run(t, tracer)
	tracer.Submitted("nightly", caller)
	tracer.Submitted("nightly", "nonsense")
	end := ended(1, 1, tasks.Completed, classify.OK)
	end.Job = "nightly"
	tracer.Ended(end)
	tracer.Asked(time.Now(), caller)
	for _, name := range []string{"task", "permit"} {
		testkit.Eventually(t, "a linked "+name, func() bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			return slices.ContainsFunc(c.spans, func(s *otlp.Span) bool {
				links := s.GetLinks()
				return s.GetName() == name && len(links) == 1 && hex.EncodeToString(links[0].GetSpanId()) == callerSpan &&
					hex.EncodeToString(s.GetTraceId()) != callerTrace
			})
		})
	}
}
