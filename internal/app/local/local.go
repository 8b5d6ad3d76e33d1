// Package local runs a whole fleet in one process: a private Redis, the scheduler and one worker.
//
// Nothing that matters is kept in that Redis. The job's record is in the delivery's folder, and
// what is learned of sources is in the state folder, so a fleet started on the same two goes on
// where the last one ended, however that was.
package local

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/observe/telemetry"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/ui/dashboard"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/worker"
)

const (
	slots = 256
	tabs  = 4
	// grace is how long Stop lets requests in flight finish.
	grace = 5 * time.Second
)

// Options describe a local fleet.
type Options struct {
	Config   *config.Config
	StateDir string
	Engine   Engine
	Log      *slog.Logger // nil for none
	Isolated bool         // take no proxy from the environment, send no trace or alert, and share no limits

	// Proxy, if set, chooses each request's proxy in place of the environment.
	Proxy func(*url.URL) (*url.URL, error)

	// Packed keeps bodies in the store, as a fleet does, and not as files of the delivery.
	Packed bool
	// Earlier is the folder of the delivery that the job refreshes, if it does.
	Earlier string

	// Dashboard, unless nil, is where the dashboard is served until Stop. Tokens are its passwords.
	Dashboard net.Listener
	Tokens    *api.Tokens
}

// A Fleet is a scheduler that leads, and the store that it writes.
type Fleet struct {
	*scheduler.Scheduler
	store.Reader

	record   store.Store
	storeURL string
	stops    []func() error           // in the order of starting
	trace    func(observer.Work) bool // nil if traces are off
}

// Start starts a fleet that delivers into dir, and takes up the job that is recorded there, if
// any. ctx covers only the start. The caller holds the lock of dir, and must call Stop.
func Start(ctx context.Context, dir string, o Options) (*Fleet, error) {
	return start(ctx, dir, o, true)
}

// StartForPermits starts a fleet that has no job. Its worker is there for robots.txt. The caller must
// call Stop.
func StartForPermits(ctx context.Context, o Options) (*Fleet, error) {
	return startWithoutJob(ctx, o, true)
}

func startWithoutJob(ctx context.Context, o Options, fetching bool) (*Fleet, error) {
	scratch, err := os.MkdirTemp("", "heed-")
	if err != nil {
		return nil, err
	}
	remove := func() error { return os.RemoveAll(scratch) }
	f, err := start(ctx, scratch, o, fetching)
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	f.stops = slices.Insert(f.stops, 0, remove)
	return f, nil
}

func start(ctx context.Context, dir string, o Options, fetching bool) (_ *Fleet, err error) {
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	record, err := store.OpenFolder(filepath.Join(dir, delivery.StoreFolder))
	if err != nil {
		return nil, err
	}
	state, err := openStateFolder(o.StateDir)
	if err != nil {
		return nil, err
	}
	conn, stopEngine, err := o.Engine.start(ctx, log)
	if err != nil {
		return nil, err
	}
	f := &Fleet{Reader: record, record: record, storeURL: strings.TrimSuffix(record.URL("jobs"), "jobs")}
	f.stops = append(f.stops, func() error { stopEngine(); return nil })
	defer func() {
		if err != nil {
			_ = f.Stop()
		}
	}()
	live, err := ledger.Open(ctx, conn.Client)
	if err != nil {
		return nil, err
	}

	if fetching && !o.Isolated {
		if err := f.shareLimits(ctx, live, o, log); err != nil {
			return nil, err
		}
	}

	seen := &recorder{config: o.Config, pasts: map[string]*notes.Past{}}
	f.stops = append(f.stops, func() error {
		if err := notes.AddPasts(context.Background(), state, seen.recorded(time.Now())); err != nil {
			log.Warn("`heed sources` will lack the latest limits and changes", "error", err)
		}
		return nil
	})

	var registry *prometheus.Registry
	if o.Dashboard != nil {
		registry = prometheus.NewRegistry()
	}
	loose := bodies.NewLoose(dir)
	schedule, err := f.newScheduler(ctx, fetching && !o.Isolated, registry, scheduler.Options{
		Ledger: live, Store: loose.SyncBefore(record), Memory: state, Config: o.Config, Local: true, Log: log,
		Observers: []scheduler.Observer{seen},
	})
	if err != nil {
		return nil, err
	}
	leading, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	f.stops = append(f.stops, spawn(func(ctx context.Context) error {
		err := schedule(ctx)
		giveUp(err)
		return err
	}))
	if fetching {
		var keep bodies.Writer = loose
		if o.Packed {
			keep = bodies.NewPacker(record)
		}
		proxy := o.Proxy
		if proxy == nil && !o.Isolated {
			proxy = fetch.EnvironmentProxy()
		}
		w := worker.New(worker.Options{
			Ledger: live, Store: record, Bodies: keep, Earlier: o.Earlier, Name: "local", Slots: fetch.Slots(slots), Tabs: tabs,
			Overrides: o.Config.Overrides(), Grace: grace, Proxy: proxy, Trace: f.trace, Log: log,
		})
		f.stops = append(f.stops, spawn(w.Run))
	}
	if err := f.Wait(leading); err != nil {
		return nil, cmp.Or(context.Cause(leading), err)
	}
	if o.Dashboard != nil {
		pages := http.NewServeMux()
		pages.Handle("/", dashboard.New(dashboard.Options{Scheduler: f.Scheduler, Store: record, Tokens: o.Tokens, Dir: dir, Log: log}))
		pages.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
		f.stops = append(f.stops, dashboard.Serve(o.Dashboard, pages))
	}
	return f, nil
}

// newScheduler gives f its scheduler, and returns what runs it. One that fetches nothing has
// nothing to trace, and must not alert on what it only remembers.
func (f *Fleet) newScheduler(ctx context.Context, watch bool, registry *prometheus.Registry, o scheduler.Options) (run func(context.Context) error, err error) {
	if !watch {
		f.Scheduler = scheduler.New(o)
		return f.Run, nil
	}
	watched, err := telemetry.New(ctx, o, registry)
	if err != nil {
		return nil, err
	}
	f.Scheduler = watched.Scheduler
	if watched.Tracer != nil {
		f.trace = watched.Tracer.Worked
	}
	return watched.Run, nil
}

// Feed adds a batch of rows to a job.
func (f *Fleet) Feed(ctx context.Context, job string, b input.Batch) error {
	return input.Add(ctx, f.Scheduler, job, b)
}

// PutEarlier stores one object of the index of a delivery that a job refreshes.
func (f *Fleet) PutEarlier(ctx context.Context, job, index, object string, data []byte) error {
	return store.PutBytes(ctx, f.record, previous.Key(job, index, object), data)
}

// Server is empty, since a local fleet has no API.
func (f *Fleet) Server() string { return "" }

// StoreURL returns what starts the URL of every object in the store.
func (f *Fleet) StoreURL(context.Context) (string, error) { return f.storeURL, nil }

// Stop lets requests in flight finish for a few seconds, records all that happened, and ends the
// fleet. The store can still be read. A second call does nothing.
func (f *Fleet) Stop() error {
	var errs []error
	for _, stop := range slices.Backward(f.stops) {
		errs = append(errs, stop())
	}
	f.stops = nil
	return errors.Join(errs...)
}

// spawn runs a goroutine until stop is called, which returns its error.
func spawn(run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	return func() error {
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	}
}
