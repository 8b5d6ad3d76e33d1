// Package traces sends one OpenTelemetry trace for each task, over OTLP.
//
// Spans are built after the fact, from what the scheduler has decided and a worker has done. A task's
// trace id is given, and its root span's id is derived from that, so attempts that different schedulers
// heard of share a parent. An attempt's context goes to its worker in the ticket, and comes back in the
// report if the worker has put spans under it. Nothing is remembered of a task, and nothing waits for
// the collector: what does not fit in the queue is dropped and counted, successes first.
package traces

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

const (
	// queueLength is how many attempts and endings may wait to become spans. Successes may fill half.
	queueLength = 16384
	// flushTime bounds how long Run goes on after its context has ended.
	flushTime = 2 * time.Second
)

// A Tracer is an observer.Observer that turns what it hears into spans.
type Tracer struct {
	sampler  sdk.Sampler
	exporter *countingExporter
	resource *resource.Resource
	queue    chan taskEvent
	dropped  atomic.Int64

	submitters *lru.Cache[string, trace.SpanContext] // by job
}

// A taskEvent is an attempt or an ending, which becomes spans.
type taskEvent interface{ emit(trace.Tracer) }

// New returns a Tracer set up by the standard OTEL_ variables. Its errors are mistakes in them.
func New(ctx context.Context, log *slog.Logger, own ...attribute.KeyValue) (*Tracer, error) {
	otel.SetLogger(logr.Discard()) // it writes to standard error, and not as JSON
	complaints := &rate.Sometimes{Interval: time.Minute}
	complain := func(err error) { complaints.Do(func() { log.Warn("traces are being lost", "error", err) }) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(complain))

	sampler, err := samplerFromEnv()
	if err != nil {
		return nil, err
	}
	who, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("heed"), semconv.ServiceVersion(version.String())),
		resource.WithAttributes(own...), resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := exporterFromEnv(ctx)
	if err != nil {
		return nil, err
	}
	submitters, _ := lru.New[string, trace.SpanContext](mostLinkedJobs) // it fails only for no size
	return &Tracer{
		submitters: submitters,
		sampler:    sampler, resource: who, queue: make(chan taskEvent, queueLength),
		exporter: &countingExporter{SpanExporter: exporter, complain: complain},
	}, nil
}

// Attempted implements observer.Observer.
func (t *Tracer) Attempted(a observer.Attempted) {
	if id, keep := t.sample(a.TraceID, troubled(a.Verdict.Class, a.Number)); keep {
		t.enqueue(attempt{id, a})
	}
}

// Ended implements observer.Observer. A task that had no attempt has no trace.
func (t *Tracer) Ended(e observer.Ended) {
	if id, keep := t.sample(e.TraceID, troubled(e.Class, e.Attempts)); keep {
		root := newTask(id, e)
		if submitter, known := t.submitters.Get(e.Job); known {
			root.links = []trace.Link{{SpanContext: submitter}}
		}
		t.enqueue(root)
	}
}

// Changed implements observer.Observer. A change belongs to no task.
func (*Tracer) Changed(journal.Change) {}

// troubled reports whether a task has had a failure, given its latest class and its attempts so far.
// It holds for all that follows one, so a failed attempt's root is kept too.
func troubled(class classify.Class, attempts int) bool { return class != classify.OK || attempts > 1 }

func (t *Tracer) sample(traceID string, troubled bool) (id trace.TraceID, keep bool) {
	id, err := trace.TraceIDFromHex(traceID)
	switch {
	case err != nil:
		return id, false
	case troubled:
		return id, true
	case !t.sampled(id):
		return id, false
	case len(t.queue) >= queueLength/2:
		t.dropped.Add(1)
		return id, false
	}
	return id, true
}

// sampled reports whether the sampler keeps a trace in which nothing fails.
func (t *Tracer) sampled(id trace.TraceID) bool {
	return t.sampler.ShouldSample(sdk.SamplingParameters{ParentContext: context.Background(), TraceID: id}).Decision != sdk.Drop
}

func (t *Tracer) enqueue(s taskEvent) {
	select {
	case t.queue <- s:
	default:
		t.dropped.Add(1)
	}
}

// Run sends spans until ctx ends, and then what is left, for at most two seconds.
func (t *Tracer) Run(ctx context.Context) {
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(t.exporter, sdk.WithBlocking()), // so that only the queue drops, and by its own rule
		sdk.WithSampler(sdk.AlwaysSample()), sdk.WithIDGenerator(ids{}), sdk.WithResource(t.resource))
	told := make(chan struct{})
	go func() {
		defer close(told)
		t.emitAll(ctx, provider.Tracer("github.com/heed/heed"))
	}()

	<-ctx.Done()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTime)
	defer cancel()
	select {
	case <-told:
	case <-closing.Done():
	}
	if err := provider.Shutdown(closing); err != nil {
		t.exporter.complain(fmt.Errorf("the collector did not take the last spans within %s", flushTime))
	}
}

// emitAll returns once ctx has ended and the queue is empty.
func (t *Tracer) emitAll(ctx context.Context, tracer trace.Tracer) {
	for ctx.Err() == nil || len(t.queue) > 0 {
		select {
		case s := <-t.queue:
			s.emit(tracer)
		case <-ctx.Done():
		}
	}
}

// Dropped counts the attempts and endings for which the queue had no room.
func (t *Tracer) Dropped() int64 { return t.dropped.Load() }

// Lost counts the spans that the collector did not take.
func (t *Tracer) Lost() int64 { return t.exporter.lost.Load() }

type countingExporter struct {
	sdk.SpanExporter
	complain func(error)
	lost     atomic.Int64
	failedAt atomic.Pointer[time.Time]
}

func (e *countingExporter) failedWithin(d time.Duration) bool {
	at := e.failedAt.Load()
	return at != nil && time.Since(*at) < d
}

func (e *countingExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		if lost := rejected(err, len(spans)); lost > 0 {
			e.lost.Add(lost)
			e.failedAt.Store(new(time.Now()))
			e.complain(err)
		}
	}
	return nil
}

var partialSuccess = regexp.MustCompile(`(?s)OTLP partial success: .* \((\d+) spans rejected\)`)

// rejected is how many of the spans sent an error stands for. A collector may take some, or take all
// with a warning. The exporters keep the type of that error internal, so only its text gives the count.
func rejected(err error, sent int) int64 {
	found := partialSuccess.FindStringSubmatch(err.Error())
	if found == nil {
		return int64(sent)
	}
	count, _ := strconv.ParseInt(found[1], 10, 64) // they are digits, of an int64
	return count
}
