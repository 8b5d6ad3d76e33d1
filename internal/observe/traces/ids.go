package traces

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"go.opentelemetry.io/otel/trace"
)

// root names the span of a task's round. Each `heed retry` begins a round, and so a root of its own
// in the same trace.
func root(id trace.TraceID, round int) trace.SpanContext {
	sum := sha256.Sum256(binary.AppendVarint(id[:], int64(round)))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(sum[:8]), TraceFlags: trace.FlagsSampled})
}

// under returns a context whose spans are children of a root, which need not have been sent yet.
func under(root trace.SpanContext) context.Context {
	return trace.ContextWithSpanContext(context.Background(), root)
}

type (
	rootKey   struct{}
	spanIDKey struct{} // for the id that the next span must have
)

// as returns a context whose next span is the root itself.
func as(root trace.SpanContext) context.Context {
	return context.WithValue(context.Background(), rootKey{}, root)
}

// ids gives a span the ids that its context asks for, or else a random one.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root, _ := ctx.Value(rootKey{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	if id, _ := ctx.Value(spanIDKey{}).(trace.SpanID); id.IsValid() {
		return id
	}
	return randomSpanID()
}

func randomSpanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}

func randomRoot() trace.SpanContext {
	high, low := randomSpanID(), randomSpanID()
	return root(trace.TraceID(append(high[:], low[:]...)), 0)
}
