package traces

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func newTracer(t *testing.T) *Tracer {
	tracer, err := New(t.Context(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return tracer
}

func run(t *testing.T, tracer *Tracer) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { tracer.Run(ctx) })
	t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

func attempted(trace, number, status int) observer.Attempted {
	const address = "https://ann:hunter2@shop.example/a?token=hunter2"
	sent := epoch.Add(time.Duration(number) * time.Minute)
	v := classify.Verdict{Class: classify.OK}
	if status != http.StatusOK {
		v = classify.Verdict{Class: classify.Server, Code: classify.CodeForStatus(status), Reason: "bad \xff gateway"}
	}
	return observer.Attempted{
		Attempt: &journal.Attempt{URL: address, Source: "shop", Number: number, At: sent, Duration: time.Second, Status: status, Verdict: v},
		Job:     "nightly", TraceID: traceID(trace),
		Requests: []observer.Request{{URL: address, Status: status, Released: sent.Add(-time.Second), Sent: sent, Duration: time.Second}},
	}
}

func ended(trace, attempts int, outcome tasks.Outcome, class classify.Class) observer.Ended {
	return observer.Ended{Began: epoch, End: &journal.End{
		At: epoch.Add(time.Hour), TraceID: traceID(trace), Attempts: attempts, Outcome: outcome, Class: class,
	}}
}

func TestOneTraceFollowsATaskThroughSchedulers(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			c, old, next := newCollector(t, protocol), newTracer(t), newTracer(t)
			run(t, old)
			run(t, next)
			first := attempted(1, 1, http.StatusBadGateway)
			first.Method = http.MethodPost
			hop := first.Requests[0]
			hop.Status, hop.Released, hop.Sent = http.StatusSeeOther, epoch, epoch.Add(time.Second)
			hop.Phases = ticket.Phases{DNS: time.Millisecond, Connect: time.Millisecond, TLS: time.Millisecond}
			first.Requests = slices.Insert(first.Requests, 0, hop)
			old.Attempted(first)
			next.Attempted(attempted(1, 2, http.StatusOK))
			next.Ended(ended(1, 2, tasks.Completed, classify.OK))
			c.awaits(t, traceID(1), "task(attempt!(wait POST(dns connect tls) wait GET!) attempt(wait GET))")

			post := c.find(traceID(1), "POST")[0]
			if post.GetKind() != otlp.Span_SPAN_KIND_CLIENT || int64(post.GetStartTimeUnixNano()) != hop.Sent.UnixNano() {
				t.Errorf("the request's span is %v", post)
			}
			all := fmt.Sprint(post, c.find(traceID(1), "attempt"))
			for _, want := range []string{"http.request.method", "server.address", "url.full", "error.type", "http_502", "nightly"} {
				if !strings.Contains(all, want) || strings.Contains(all, "hunter2") {
					t.Fatalf("want %s and no secret in %s", want, all)
				}
			}
		})
	}
}

func TestFailuresAreKeptWhenSuccessesAreNot(t *testing.T) {
	c := newCollector(t, "http/protobuf")
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0")
	tracer := newTracer(t)
	run(t, tracer)
	tracer.Attempted(attempted(1, 1, http.StatusOK))
	tracer.Ended(ended(1, 1, tasks.Completed, classify.OK))
	tracer.Attempted(attempted(2, 1, http.StatusBadGateway))
	tracer.Ended(ended(2, 1, tasks.Failed, classify.Server))
	again := attempted(2, 2, http.StatusOK)
	end := ended(2, 2, tasks.Completed, classify.OK)
	again.Round, end.Round, end.Began = 1, 1, again.At
	tracer.Attempted(again)
	tracer.Ended(end)
	c.awaits(t, traceID(2), "task!(attempt!(wait GET!)) task(attempt(wait GET))")
	if got := c.find(traceID(1), "attempt"); len(got) > 0 || c.tree(traceID(1), nil) != "" {
		t.Errorf("a success was kept: %v", got)
	}
}

func TestAFullQueueDropsSuccessesFirst(t *testing.T) {
	newCollector(t, "http/protobuf")
	tracer := newTracer(t)
	for range queueLength {
		tracer.Attempted(attempted(1, 1, http.StatusOK))
	}
	for range queueLength/2 + 1 {
		tracer.Attempted(attempted(2, 1, http.StatusBadGateway))
	}
	if got := tracer.Dropped(); got != queueLength/2+1 {
		t.Errorf("%d were dropped, want half the successes and one failure", got)
	}
}

func TestACollectorThatHangsHoldsNothingUp(t *testing.T) {
	asked := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-t.Context().Done()
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	tracer := newTracer(t)
	stop := run(t, tracer)
	for range 2 * queueLength {
		tracer.Attempted(attempted(1, 1, http.StatusOK))
	}
	<-asked
	if stop(); tracer.Dropped() == 0 {
		t.Error("nothing was dropped")
	}
}

func TestMethodsThatTheConventionsKnow(t *testing.T) {
	if !slices.Contains(standardMethods, "QUERY") || slices.Contains(standardMethods, "PROPFIND") {
		t.Error("want QUERY under its own name, and PROPFIND as _OTHER")
	}
}

func TestOnlyRejectedSpansAreLost(t *testing.T) {
	for _, rejected := range []int64{0, 1} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
			_, _ = fmt.Fprintf(w, `{"partialSuccess":{"rejectedSpans":"%d","errorMessage":"too old"}}`, rejected)
		}))
		t.Cleanup(server.Close)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
		tracer := newTracer(t)
		if err := tracer.exporter.ExportSpans(t.Context(), make(tracetest.SpanStubs, 3).Snapshots()); err != nil || tracer.Lost() != rejected {
			t.Errorf("%d of 3 spans were rejected, and %d counted as lost: %v", rejected, tracer.Lost(), err)
		}
	}
}

func TestMistakesInTheEnvironmentAreNamed(t *testing.T) {
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_TRACES_HEADERS":     "Authorization=s3cret%",
		"OTEL_EXPORTER_OTLP_CERTIFICATE":        "traces.go",
		"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": "missing.pem",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT":    "s3cret:4318",
		"OTEL_EXPORTER_OTLP_HEADERS":            "Bearer s3cret",
		"OTEL_EXPORTER_OTLP_PROTOCOL":           "thrift",
		"OTEL_TRACES_EXPORTER":                  "zipkin",
		"OTEL_TRACES_SAMPLER":                   "sometimes",
		"OTEL_TRACES_SAMPLER_ARG":               "NaN",
		"OTEL_RESOURCE_ATTRIBUTES":              "team",
	} {
		t.Run(name, func(t *testing.T) {
			newCollector(t, "http/protobuf")
			t.Setenv("OTEL_TRACES_SAMPLER", "traceidratio")
			t.Setenv(name, value)
			_, err := New(t.Context(), slog.New(slog.DiscardHandler))
			if err == nil || !strings.HasPrefix(err.Error(), name+":") || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	for name, value := range map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "", "OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector.example")
			before := Wanted()
			if t.Setenv(name, value); !before || Wanted() {
				t.Errorf("wanted: %t before, and %t after", before, Wanted())
			}
		})
	}
}
