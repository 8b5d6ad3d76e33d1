package traces

import (
	"cmp"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/tasks"
)

// A task is the root span: from the release of its first attempt in this term, to its outcome.
type task struct {
	trace trace.TraceID
	job   string
	began time.Time
	links []trace.Link
	journal.End
}

// newTask leaves out the bulk of an ending, so that a full queue stays small.
func newTask(id trace.TraceID, e observer.Ended) *task {
	t := &task{trace: id, job: e.Job, began: cmp.Or(e.Began, e.At), End: *e.End}
	t.Task.Task, t.Answer = tasks.Task{URL: e.Task.URL}, journal.Answer{Status: e.Answer.Status}
	return t
}

func (t *task) emit(tracer trace.Tracer) {
	_, span := tracer.Start(as(root(t.trace, t.Round)), "task", trace.WithTimestamp(t.began), trace.WithLinks(t.links...), trace.WithAttributes(tags{}.
		text("heed.job", t.job).
		text("heed.source", t.Task.Source).
		text("heed.task.id", t.Task.ID.String()).
		text(semconv.URLFullKey, weburl.Scrub(t.Task.URL)).
		text("heed.outcome", string(t.Outcome)).
		text("heed.class", string(t.Class)).
		text("heed.code", t.Code).
		number("heed.attempts", t.Attempts).
		number("heed.round", t.Round).
		number(semconv.HTTPResponseStatusCodeKey, t.Answer.Status)...))
	if t.Outcome == tasks.Failed {
		markFailed(span, t.Code, t.Reason)
	}
	span.End(trace.WithTimestamp(clock.Later(t.At, t.began)))
}
