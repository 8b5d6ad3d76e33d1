package telemetry

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

const (
	linesPerSecond = 10 // of each kind
	lineBurst      = 100
)

// A logger is the observer.Observer that logs failed attempts and changes. It writes from a goroutine of
// its own, so a log that blocks holds up nothing.
type logger struct {
	log               *slog.Logger
	lines             chan slog.Record
	failures, changes quota
}

// A quota bounds one kind of line. The next line that it lets through says how many were left out.
type quota struct {
	limiter *rate.Limiter
	leftOut int
}

func newLogger(log *slog.Logger) *logger {
	return &logger{
		log: log, lines: make(chan slog.Record, 4*lineBurst),
		failures: quota{limiter: rate.NewLimiter(linesPerSecond, lineBurst)},
		changes:  quota{limiter: rate.NewLimiter(linesPerSecond, lineBurst)},
	}
}

func (l *logger) Attempted(a observer.Attempted) {
	v := a.Verdict
	if v.Class == classify.OK {
		return
	}
	l.write(&l.failures, "an attempt failed",
		slog.String("trace_id", a.TraceID), slog.String("job", a.Job), slog.String("source", a.Source),
		slog.String("id", a.ID.String()), slog.String("url", weburl.Scrub(a.URL)), slog.Int("attempt", a.Number),
		slog.String("worker", a.Worker), slog.String("route", a.Route), slog.Int("status", a.Status),
		slog.String("class", string(v.Class)), slog.String("scope", string(v.Scope)), slog.String("code", v.Code),
		slog.String("reason", v.Reason), slog.String("decision", a.Decision), slog.Time("next_at", a.NextAt))
}

func (*logger) Ended(observer.Ended) {}

func (l *logger) Changed(c journal.Change) {
	l.write(&l.changes, "a source changed", slog.String("source", c.Source), slog.String("kind", c.Kind),
		slog.String("reason", c.Reason), slog.Float64("pace", c.Rate), slog.Time("until", c.Until))
}

func (l *logger) write(q *quota, message string, attrs ...slog.Attr) {
	if !q.limiter.Allow() {
		q.leftOut++
		return
	}
	line := slog.NewRecord(time.Now(), slog.LevelInfo, message, 0)
	for _, attr := range append(attrs, slog.Int("left_out", q.leftOut)) {
		if !blank(attr.Value) {
			line.AddAttrs(attr)
		}
	}
	select {
	case l.lines <- line:
		q.leftOut = 0
	default:
		q.leftOut++
	}
}

func blank(v slog.Value) bool {
	return v.Equal(slog.StringValue("")) || v.Equal(slog.IntValue(0)) || v.Equal(slog.TimeValue(time.Time{}))
}

// run returns once ctx has ended and every line is written.
func (l *logger) run(ctx context.Context) {
	for ctx.Err() == nil || len(l.lines) > 0 {
		select {
		case line := <-l.lines:
			_ = l.log.Handler().Handle(ctx, line) // there is nowhere to report it
		case <-ctx.Done():
		}
	}
}
