package traces

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

// tags are a span's attributes. One with no value is left out.
type tags []attribute.KeyValue

func (t tags) text(key attribute.Key, value string) tags {
	if value == "" {
		return t
	}
	return append(t, key.String(validText(value)))
}

func (t tags) number(key attribute.Key, value int) tags {
	if value == 0 {
		return t
	}
	return append(t, key.Int(value))
}

func (t tags) millis(key attribute.Key, value time.Duration) tags {
	if value <= 0 {
		return t
	}
	return append(t, key.Float64(float64(value.Microseconds())/1000))
}

func (t tags) time(key attribute.Key, value time.Time) tags {
	if value.IsZero() {
		return t
	}
	return append(t, key.String(value.UTC().Format(time.RFC3339Nano)))
}

// validText keeps a site's stray byte from making a whole batch of spans unsendable.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func markFailed(span trace.Span, code, reason string) {
	span.SetAttributes(tags{}.text(semconv.ErrorTypeKey, code)...)
	span.SetStatus(codes.Error, validText(reason))
}
