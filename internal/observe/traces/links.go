package traces

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// mostLinkedJobs is how many jobs' submitters are remembered.
const mostLinkedJobs = 4096

// Submitted links each task of a job to the span that submitted it, for as long as this process lives.
// A nil Tracer does nothing, and neither does a traceparent that is missing or malformed.
func (t *Tracer) Submitted(job, traceparent string) {
	if caller := parse(traceparent); t != nil && caller.IsValid() {
		t.submitters.Add(job, caller)
	}
}

// Asked sends a span for a wait for a permit, which ends now, linked to the span that asked for it.
// A nil Tracer does nothing, and neither does a traceparent that is missing, malformed or not sampled.
func (t *Tracer) Asked(began time.Time, traceparent string) {
	if caller := parse(traceparent); t != nil && caller.IsSampled() {
		t.enqueue(permit{caller, began, time.Now()})
	}
}

type permit struct {
	caller       trace.SpanContext
	began, ended time.Time
}

func (p permit) emit(tracer trace.Tracer) {
	_, span := tracer.Start(as(randomRoot()), "permit",
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(p.began), trace.WithLinks(trace.Link{SpanContext: p.caller}))
	span.End(trace.WithTimestamp(p.ended))
}
