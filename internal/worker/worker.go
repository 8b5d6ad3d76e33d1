// Package worker sends the requests that the scheduler releases, and reports what came of each.
// It states facts, and decides nothing about a task's fate.
//
// A ticket goes through four steps, on a goroutine of its own:
//
//	prepare   build the request; what this worker lacks is found before a turn is spent
//	acquire   wait for the send time, a slot and the source's gate
//	perform   send one request, and publish a pause as soon as the headers show it
//	judge     classify the answer, free the source's slot, store the body
//
// A page for the browser is fetched in the same way, and rendered once it has left the gate.
//
// Every ticket that is taken ends in exactly one report, unless the lease is lost first. The ledger
// then reports in the worker's place.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/cores"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/observer"
)

const rejoinAfter = 250 * time.Millisecond

// Options is what a worker is made of.
type Options struct {
	Ledger *ledger.Ledger
	Store  store.Store // takes the claims of requests that must not be repeated
	Bodies bodies.Writer
	Name   string
	// Earlier is the folder of the delivery that a local run refreshes, if it does.
	Earlier string
	// Slots bounds the requests in flight. The limit on open files may lower it.
	Slots int
	// Tabs bounds the pages that a browser loads at once. It counts only if Chromium is found.
	Tabs int
	// Memory is the limit that bodies and parsing must keep within, in bytes. 0 is the runtime's.
	Memory int64
	// Overrides are the flags of a local run, which the config's text does not show.
	Overrides config.Overrides
	// Grace is how long requests in flight may go on once the worker is told to stop.
	Grace time.Duration
	// Proxy, if set, chooses the proxy for sources that have no pool.
	Proxy func(*url.URL) (*url.URL, error)
	// Dial, if set, replaces the network on the way to sites.
	Dial fetch.Dialer
	// Trace, if set, takes the course of each traced ticket, and says whether it will be sent as spans.
	Trace func(observer.Work) bool
	Log   *slog.Logger
}

// A Worker serves one ledger. Its methods are safe for concurrent use.
type Worker struct {
	opts     Options
	client   *fetch.Client
	slots    chan struct{} // holds an item for each slot that is taken
	storing  chan struct{} // and one for each body that waits for the store outside its slot
	configs  *documentCache[*config.Config]
	jobRules *documentCache[*config.JobRules]
	keeper   *keeper
	budget   *budget
	judging  cores.Limiter
	browser  *browser.Browser // nil without one
	earlier  *previous.Library
	serving  atomic.Pointer[ledger.Lease] // nil between shifts, and while draining
}

// New returns a worker that does nothing until Run.
func New(o Options) *Worker {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	slots := fetch.Slots(max(o.Slots, 1))
	chromium := findBrowser(o)
	if chromium == nil {
		o.Tabs = 0
	}
	budget, client := newBudget(o.Memory), fetch.NewClient(slots+o.Tabs*(requestsPerTab-1))
	client.LimitMemory(budget.forBodies())
	if o.Dial != nil {
		client.DialWith(o.Dial)
	}
	parseConfig := func(text []byte) (*config.Config, error) {
		return config.Parse("the fleet's config", text, o.Overrides)
	}
	parseRules := func(text []byte) (*config.JobRules, error) { return config.ParseJob("the job's rules", text) }
	return &Worker{
		opts:     o,
		client:   client,
		budget:   budget,
		judging:  cores.NewLimiter(),
		browser:  chromium,
		slots:    make(chan struct{}, slots),
		storing:  make(chan struct{}, slots),
		configs:  newDocumentCache(o.Ledger, configsKept, parseConfig),
		jobRules: newDocumentCache(o.Ledger, rulesKept, parseRules),
		earlier:  previous.NewLibrary(o.Store, o.Earlier),
		keeper:   &keeper{bodies: o.Bodies, log: o.Log},
	}
}

// Run works until ctx ends, and then lets what is in flight finish for at most Grace. It outlasts
// any loss of Redis or the store, and fails only on a ledger in a format that it cannot read.
// It may be called once.
func (w *Worker) Run(ctx context.Context) error {
	defer w.client.Close()
	if w.browser != nil {
		defer w.browser.Close()
	}
	if cap(w.slots) < w.opts.Slots {
		w.opts.Log.Warn("the limit on open files allows fewer slots; raise it with ulimit -n", "wanted", w.opts.Slots, "slots", cap(w.slots))
	}
	for away := false; ctx.Err() == nil; {
		lease, err := w.opts.Ledger.Join(ctx, dispatch.Member{Name: w.opts.Name, Slots: cap(w.slots), Tabs: w.opts.Tabs})
		if err == nil {
			if away {
				w.opts.Log.Info("joined the fleet again")
			}
			away, err = false, w.serve(ctx, lease)
		}
		switch {
		case errors.Is(err, ledger.ErrFormat):
			return err
		case ctx.Err() == nil && !away:
			w.opts.Log.Warn("fetching nothing until this worker can join the fleet", "error", err)
			away = true
		}
		clock.Sleep(ctx, rejoinAfter)
	}
	return nil
}

// Ready reports whether the worker is taking tickets.
func (w *Worker) Ready() bool {
	lease := w.serving.Load()
	return lease != nil && lease.Valid()
}

// Busy is how many slots are in use.
func (w *Worker) Busy() int { return len(w.slots) }
