// Command worker fetches what a fleet's scheduler releases to it.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/observe/metrics"
	"github.com/heed/heed/internal/observe/traces"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/worker"
)

func main() {
	var o worker.Options
	cmd := service.Command(&cobra.Command{
		Use: "worker --redis URL --store URL",
		Long: `Fetches what the fleet's scheduler releases, and stores the bodies. Run any number.
It serves /healthz, /readyz and /metrics. On SIGTERM it finishes what is in flight.`,
		Example: "  worker --redis redis://localhost:6379 --store file:///var/lib/heed --listen :8081",
	}, "127.0.0.1:0", func(ctx context.Context, set service.Settings) error { return serve(ctx, set, o) })
	cmd.Flags().IntVar(&o.Slots, "slots", 256, "how many requests may be in flight")
	cmd.Flags().IntVar(&o.Tabs, "tabs", 4, "how many pages may be open in a browser")
	cmd.Flags().DurationVar(&o.Grace, "grace", 2*time.Minute, "how long requests in flight may take to finish after SIGTERM")
	service.Main(cmd)
}

func serve(ctx context.Context, set service.Settings, o worker.Options) error {
	if o.Slots < 1 || o.Tabs < 0 || o.Grace < 0 {
		return exit.Usagef("--slots must be at least 1, and --tabs and --grace at least 0")
	}
	s, err := service.Open(ctx, set)
	if err != nil {
		return err
	}
	defer s.Close()
	o.Name = uniqueName()
	s.Log = s.Log.With("worker", o.Name)
	if allowed := fetch.Slots(o.Slots); allowed < o.Slots {
		s.Log.Warn("the limit on open files allows fewer slots", "wanted", o.Slots, "slots", allowed)
		o.Slots = allowed
	}
	o.Ledger, o.Store, o.Bodies, o.Log = s.Ledger, s.Store, bodies.NewPacker(s.Store), s.Log
	defer startTracing(ctx, &o)()
	w := worker.New(o)
	s.Metrics.MustRegister(metrics.Worker(o.Slots, w.Busy)...)
	return s.Serve(ctx, w.Run, w.Ready)
}

// startTracing has the worker send spans, if the OTEL_ variables ask for that. stop sends the last.
// A mistake in them is not fatal, since the scheduler then traces this worker's requests.
func startTracing(ctx context.Context, o *worker.Options) (stop func()) {
	if !traces.Wanted() {
		return func() {}
	}
	tracer, err := traces.NewWorker(ctx, o.Log, o.Name)
	if err != nil {
		o.Log.Error("this worker sends no spans", "error", err)
		return func() {}
	}
	o.Trace = tracer.Worked
	return background.Start(context.WithoutCancel(ctx), tracer.Run)
}

// uniqueName tells a worker from the others on its host, and from its own earlier lives.
func uniqueName() string {
	host, _ := os.Hostname() // empty if it fails
	return cmp.Or(host, "worker") + "-" + strings.ToLower(rand.Text()[:6])
}
