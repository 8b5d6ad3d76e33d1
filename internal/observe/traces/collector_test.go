package traces

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/heed/heed/internal/testkit"
)

// A collector takes OTLP on loopback.
type collector struct {
	collect.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []*otlp.Span
}

func newCollector(t *testing.T, protocol string) *collector {
	c := &collector{}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if protocol == "grpc" {
		server := grpc.NewServer()
		collect.RegisterTraceServiceServer(server, c)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
	} else {
		go func() { _ = http.Serve(listener, c) }()
		t.Cleanup(func() { _ = listener.Close() })
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
	return c
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req collect.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &req) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = c.Export(r.Context(), &req)
}

func (c *collector) Export(_ context.Context, req *collect.ExportTraceServiceRequest) (*collect.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range req.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	return &collect.ExportTraceServiceResponse{}, nil
}

func (c *collector) find(traceID, name string) []*otlp.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.spans), func(s *otlp.Span) bool {
		return hex.EncodeToString(s.GetTraceId()) != traceID || s.GetName() != name
	})
}

// tree draws the spans under a parent, with a mark on those that failed.
func (c *collector) tree(traceID string, parent []byte) string {
	var parts []string
	c.mu.Lock()
	spans := slices.Clone(c.spans)
	c.mu.Unlock()
	slices.SortStableFunc(spans, func(a, b *otlp.Span) int { return int(a.GetStartTimeUnixNano() - b.GetStartTimeUnixNano()) })
	for _, s := range spans {
		if hex.EncodeToString(s.GetTraceId()) == traceID && slices.Equal(s.GetParentSpanId(), parent) {
			part := s.GetName()
			if s.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR {
				part += "!"
			}
			if children := c.tree(traceID, s.GetSpanId()); children != "" {
				part += "(" + children + ")"
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " ")
}

func (c *collector) awaits(t *testing.T, traceID, tree string) {
	t.Helper()
	defer func() { t.Logf("the trace is %q", c.tree(traceID, nil)) }()
	testkit.Eventually(t, "the trace "+tree, func() bool { return c.tree(traceID, nil) == tree })
}
