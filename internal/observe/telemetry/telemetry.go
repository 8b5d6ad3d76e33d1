// Package telemetry gives a scheduler its traces, metrics, alerts and log lines. A fleet and a local
// run use it alike.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/observe/metrics"
	"github.com/heed/heed/internal/observe/traces"
	"github.com/heed/heed/internal/scheduler"
)

// Watched is a scheduler with all that watches it.
type Watched struct {
	Scheduler *scheduler.Scheduler
	Tracer    *traces.Tracer // nil if traces are off

	alerter *alert.Alerter
	logger  *logger
}

// New is scheduler.New with telemetry. Traces follow the OTEL_ variables, incidents are kept in
// o.Memory, and metrics are added to registry unless that is nil. Its errors are bad usage.
func New(ctx context.Context, o scheduler.Options, registry *prometheus.Registry) (_ *Watched, err error) {
	if err := alert.CheckHook(o.Config); err != nil {
		return nil, exit.Usage(err)
	}
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	w := &Watched{alerter: alert.New(alert.Options{Store: o.Memory, Local: o.Local, Log: log}), logger: newLogger(log)}
	o.Observers = append(slices.Clone(o.Observers), w.alerter)
	if log.Enabled(ctx, slog.LevelInfo) {
		o.Observers = append(o.Observers, w.logger)
	}
	if traces.Wanted() {
		w.Tracer, err = traces.New(ctx, log)
		if err != nil {
			return nil, exit.Usage(err)
		}
		o.Traceparent, o.Observers = w.Tracer.Traceparent, append(o.Observers, w.Tracer)
	}
	if registry == nil {
		w.Scheduler = scheduler.New(o)
		return w, nil
	}
	counts := metrics.NewCounts(o.Config)
	o.Observers = append(o.Observers, counts)
	w.Scheduler = scheduler.New(o)
	registry.MustRegister(counts, metrics.Levels{Scheduler: w.Scheduler, Counts: counts})
	w.registerOwn(registry)
	return w, nil
}

// registerOwn adds the metrics that say whether alerts and traces are getting out.
func (w *Watched) registerOwn(registry *prometheus.Registry) {
	counter := func(name, help string, value func() int64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help},
			func() float64 { return float64(value()) }))
	}
	registry.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "heed_alerts_pending", Help: "How many alerts the webhook has yet to take."},
		func() float64 { return float64(w.alerter.Pending()) }))
	counter("heed_alerts_delivered_total", "Alerts that the webhook took.", w.alerter.Delivered)
	counter("heed_alert_failures_total", "POSTs that the webhook did not take.", w.alerter.Failed)
	if w.Tracer != nil {
		counter("heed_trace_events_dropped_total", "Attempts and endings that were not traced for lack of room.", w.Tracer.Dropped)
		counter("heed_spans_lost_total", "Spans that the collector did not take.", w.Tracer.Lost)
	}
}

// Run is the scheduler's Run. When ctx ends the alerter has its last look while the scheduler still
// leads, and spans and log lines are flushed once it has stopped. A webhook and a collector that do
// not answer each add at most two seconds.
func (w *Watched) Run(ctx context.Context) error {
	flushLog := background.Start(context.WithoutCancel(ctx), w.logger.run)
	defer flushLog()
	if w.Tracer != nil {
		flushSpans := background.Start(context.WithoutCancel(ctx), w.Tracer.Run)
		defer flushSpans()
	}
	leading, resign := context.WithCancel(context.WithoutCancel(ctx))
	stopAlerting := background.Start(ctx, func(ctx context.Context) {
		defer resign()
		w.alerter.Run(ctx, w.Scheduler)
	})
	defer stopAlerting()
	return w.Scheduler.Run(leading)
}
