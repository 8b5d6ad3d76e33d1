package traces

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

// An attempt is a span under its task's, with a wait and a request for each hop whose worker
// has not sent those itself.
type attempt struct {
	trace trace.TraceID
	observer.Attempted
}

func (a attempt) emit(tracer trace.Tracer) {
	began, v := a.At, a.Verdict
	if len(a.Requests) > 0 {
		began = cmp.Or(a.Requests[0].Released, began)
	}
	parent := context.WithValue(under(root(a.trace, a.Round)), spanIDKey{}, a.spanID())
	_, span := tracer.Start(parent, "attempt", trace.WithTimestamp(began), trace.WithAttributes(a.tags()...))
	if v.Class != classify.OK {
		markFailed(span, v.Code, v.Reason)
	}
	ctx, method := under(span.SpanContext()), cmp.Or(a.Method, http.MethodGet)
	for hop, r := range a.Requests {
		verdict := classify.Verdict{Class: classify.OK}
		if hop == len(a.Requests)-1 {
			verdict = v
		}
		if !r.Sent.IsZero() && r.Traced == "" {
			emitWait(ctx, tracer, r)
			emitRequest(ctx, tracer, r, method, a.Number-1+hop, verdict)
		}
		method = fetch.MethodAfter(method, r.Status)
	}
	span.End(trace.WithTimestamp(clock.Later(a.At.Add(a.Duration), began)))
}

// spanID is the one under which workers have put their spans, or zero if none has.
func (a attempt) spanID() (id trace.SpanID) {
	for _, r := range a.Requests {
		if r.Traced != "" {
			id = parse(r.Traced).SpanID()
		}
	}
	return id
}

func (a attempt) tags() tags {
	t := make(tags, 0, 16).
		text("heed.job", a.Job).
		text("heed.source", a.Source).
		text("heed.task.id", a.ID.String()).
		text(semconv.URLFullKey, weburl.Scrub(a.URL)).
		number("heed.attempt", a.Number).
		text("heed.worker", a.Worker).
		text("heed.route", a.Route).
		text("heed.session", a.Session).
		text("heed.location", a.Location).
		number(semconv.HTTPResponseStatusCodeKey, a.Status).
		number("heed.redirects", len(a.Redirects)).
		number("heed.bytes", int(a.Bytes)).
		number("heed.records", a.Records).
		text("heed.class", string(a.Verdict.Class)).
		text("heed.scope", string(a.Verdict.Scope)).
		text("heed.code", a.Verdict.Code).
		millis("heed.retry_after_ms", a.Verdict.Wait).
		text("heed.decision", a.Decision).
		time("heed.next_at", a.NextAt)
	if place, err := a.Evidence.Place(a.Job); err == nil {
		t = t.text("heed.evidence", place.Path)
	}
	return t
}

// emitWait covers a request's time in its worker's queue, and then at its source's gate.
func emitWait(ctx context.Context, tracer trace.Tracer, r observer.Request) {
	began := cmp.Or(r.Released, r.Sent)
	_, span := tracer.Start(ctx, "wait", trace.WithTimestamp(began), trace.WithAttributes(tags{}.
		millis("heed.queued_ms", r.Sent.Sub(began)-r.Gated).
		millis("heed.gated_ms", r.Gated)...))
	span.End(trace.WithTimestamp(clock.Later(r.Sent, began)))
}

var standardMethods = []string{"CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "QUERY", "TRACE"}

// emitRequest follows the semantic conventions for an HTTP client's span.
func emitRequest(ctx context.Context, tracer trace.Tracer, r observer.Request, method string, resends int, v classify.Verdict) {
	name := method
	t := make(tags, 0, 10)
	if slices.Contains(standardMethods, method) {
		t = t.text(semconv.HTTPRequestMethodKey, method)
	} else {
		name, t = "HTTP", append(t, semconv.HTTPRequestMethodOther).text(semconv.HTTPRequestMethodOriginalKey, method)
	}
	if u, err := url.Parse(r.URL); err == nil {
		t = t.text(semconv.ServerAddressKey, u.Hostname()).number(semconv.ServerPortKey, port(u))
	}
	t = t.text(semconv.URLFullKey, weburl.Scrub(r.URL)).
		number(semconv.HTTPRequestResendCountKey, resends).
		number(semconv.HTTPResponseStatusCodeKey, r.Status).
		text("heed.source", r.Source).
		text("heed.worker", r.Worker).
		millis("heed.first_byte_ms", r.Latency)
	ctx, span := tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(r.Sent), trace.WithAttributes(t...))

	at := r.Sent
	phase := func(name string, took time.Duration) {
		if took > 0 {
			_, span := tracer.Start(ctx, name, trace.WithTimestamp(at))
			at = at.Add(took)
			span.End(trace.WithTimestamp(at))
		}
	}
	phase("dns", r.DNS)
	phase("connect", r.Connect)
	phase("tls", r.TLS)
	if r.Status != 0 {
		span.AddEvent("first byte", trace.WithTimestamp(r.Sent.Add(r.Latency)))
	}
	switch {
	case v.Class == classify.OK:
	case r.Status >= http.StatusBadRequest:
		markFailed(span, strconv.Itoa(r.Status), v.Reason)
	default:
		markFailed(span, v.Code, v.Reason)
	}
	span.End(trace.WithTimestamp(r.Sent.Add(r.Duration)))
}

func port(u *url.URL) int {
	if n, err := strconv.Atoi(u.Port()); err == nil {
		return n
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}
