package heedhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/heed/heed/heedhttp"
	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/redisconn"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/worker"
	"github.com/heed/heed/pkg/tasks"
)

const token = "a-token-for-tests"

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fleet is a real scheduler on a real Redis, and one site.
type fleet struct {
	*scheduler.Scheduler
	t           *testing.T
	site        *testkit.Site
	redis, addr string
	store       store.Store
	config      *config.Config
	stop        func() // the scheduler
}

// startFleet starts a fleet with no worker. defaults is that part of its config, less the braces.
func startFleet(t *testing.T, defaults string, site http.HandlerFunc) *fleet {
	t.Parallel()
	text := "allow_networks: [127.0.0.0/8]\ndefaults: {" + defaults + "}"
	f := &fleet{
		t: t, site: testkit.NewSite(t, site), redis: testkit.Redis(t), addr: testkit.FreeAddr(t),
		store: must(store.OpenFolder(t.TempDir())), config: must(config.Parse("test", []byte(text), config.Overrides{})),
	}
	f.start()
	return f
}

func (f *fleet) start() {
	s := scheduler.New(scheduler.Options{
		Ledger: f.connect(), Store: f.store, Memory: f.store, Config: f.config, Address: "http://" + f.addr, Log: quiet,
	})
	tokens := &api.Tokens{}
	f.check(tokens.Set(token))
	server := &http.Server{Handler: api.New(api.Options{Scheduler: s, Store: f.store, Tokens: tokens, Log: quiet})}
	listener := must(net.Listen("tcp", f.addr))
	go func() { _ = server.Serve(listener) }()
	stop := f.run(s.Run)
	f.Scheduler, f.stop = s, func() { _ = server.Close(); stop() }
	f.t.Cleanup(f.stop)
	f.check(s.Wait(f.t.Context()))
}

func (f *fleet) addWorker() {
	f.run(worker.New(worker.Options{Ledger: f.connect(), Store: f.store, Bodies: bodies.NewPacker(f.store), Name: "w", Slots: 8, Log: quiet}).Run)
}

func (f *fleet) run(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = run(ctx) })
	f.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func (f *fleet) connect() *ledger.Ledger {
	conn := must(redisconn.Open(f.t.Context(), redisconn.Private(f.redis, "")))
	f.t.Cleanup(func() { _ = conn.Close() })
	return must(ledger.Open(f.t.Context(), conn.Client))
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) client(o heedhttp.Options) *http.Client {
	o.Server, o.Token = f.addr, token
	c := &http.Client{Transport: must(heedhttp.New(o))}
	f.t.Cleanup(c.CloseIdleConnections)
	return c
}

func (f *fleet) request(method, path string, body io.Reader) *http.Request {
	return must(http.NewRequestWithContext(f.t.Context(), method, f.site.URL+path, body))
}

func (f *fleet) get(c *http.Client, path string) (string, error) {
	return read(c, f.request(http.MethodGet, path, nil))
}

// read returns a response as its status, a space and its body.
func read(c *http.Client, req *http.Request) (string, error) {
	resp, err := c.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s", resp.StatusCode, body), err
}

// failure returns the Error in err, which must have this code.
func failure(t *testing.T, err error, code string) *heedhttp.Error {
	t.Helper()
	e, ok := errors.AsType[*heedhttp.Error](err)
	if !ok || e.Code != code {
		t.Fatalf("got %v, want the code %s", err, code)
	}
	return e
}

func (f *fleet) submit(urls ...string) {
	var rows []journal.Task
	for i, u := range urls {
		task := tasks.Task{URL: u}
		rows = append(rows, journal.Task{ID: task.ID(), Task: task, Line: i + 1})
	}
	_, _, err := f.Open(f.t.Context(), scheduler.Spec{Name: "job"})
	f.check(errors.Join(err, f.Add(f.t.Context(), "job", "list", rows), f.Seal(f.t.Context(), "job")))
}

func (f *fleet) job() status.Job { return must(f.Job(f.t.Context(), "job")) }

func (f *fleet) sourceName() string { return strings.TrimPrefix(f.site.URL, "http://") }

func (f *fleet) source() status.Source {
	s, _ := f.Source(f.t.Context(), f.sourceName())
	return s
}

// crowd has a job and two clients, of three goroutines each, fetch n pages apiece.
func (f *fleet) crowd(n int) {
	f.addWorker()
	f.submit(f.site.URLs("/job/", n)...)
	var all sync.WaitGroup
	for name := range 2 {
		c := f.client(heedhttp.Options{})
		for first := range 3 {
			all.Go(func() {
				for i := first; i < n; i += 3 {
					path := fmt.Sprintf("/client%d/%d", name, i)
					if got, err := f.get(c, path); err != nil || !strings.Contains(got, path) {
						f.t.Errorf("%s: got %q, %v", path, got, err)
					}
				}
			})
		}
	}
	all.Wait()
	testkit.Eventually(f.t, "the job to complete", func() bool { return f.job().Completed == n })
}
