package traces

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

// shunFor is how long a worker leaves its spans to the scheduler after its own collector has failed.
const shunFor = time.Minute

// NewWorker is New for a worker, whose spans say which one it is.
func NewWorker(ctx context.Context, log *slog.Logger, name string) (*Tracer, error) {
	return New(ctx, log, semconv.ServiceInstanceID(name), attribute.String("heed.role", "worker"))
}

// Traceparent gives the W3C context of a new attempt's span, for its ticket. The span itself is
// sent later, by whichever scheduler hears the report.
func (t *Tracer) Traceparent(traceID string, attempt int) string {
	id, _ := trace.TraceIDFromHex(traceID) // a bad one gives no context
	keep := attempt > 1 || t.sampled(id)
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: randomSpanID(), TraceFlags: trace.TraceFlags(0).WithSampled(keep)})
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(under(span), carrier)
	return carrier["traceparent"]
}

// parse returns an invalid context for a traceparent that is missing or malformed.
func parse(traceparent string) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": traceparent}))
}

// Worked takes a worker's account of a ticket, and says whether it will be sent as spans. If not, the
// scheduler makes those of the wait and the request from the report.
func (t *Tracer) Worked(w observer.Work) (taken bool) {
	attempt := parse(w.Traceparent)
	wanted := attempt.IsSampled() || w.Verdict.Class != classify.OK
	if !attempt.IsValid() || !wanted || t.exporter.failedWithin(shunFor) {
		return false
	}
	select {
	case t.queue <- work{attempt.WithTraceFlags(trace.FlagsSampled), w}:
		return true
	default:
		return false
	}
}

// work is what one worker did for an attempt.
type work struct {
	attempt trace.SpanContext
	observer.Work
}

func (w work) emit(tracer trace.Tracer) {
	ctx := under(w.attempt)
	emitWait(ctx, tracer, w.Request)
	emitRequest(ctx, tracer, w.Request, w.Method, w.Resends, w.Verdict)
	for _, stage := range w.Stages {
		_, span := tracer.Start(ctx, stage.Name, trace.WithTimestamp(stage.Began))
		span.End(trace.WithTimestamp(stage.Ended))
	}
}
