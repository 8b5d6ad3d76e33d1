package alert

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

// A rig stands in for the scheduler and the hook, so that time can be moved. The store is real.
type rig struct {
	t       *testing.T
	store   *faultyStore
	local   bool
	alerter *Alerter
	stop    func()

	mu       sync.Mutex
	config   *config.Config
	standby  bool
	troubles []status.Trouble
	jobs     []status.Job
	backlog  int
	status   func(Alert) int // of the hook; 0 is no answer at all
	posts    int
	heard    []Alert
	log      strings.Builder
}

func inRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		folder, err := store.OpenFolder(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{t: t, store: &faultyStore{Store: folder}, backlog: 1}
		r.configure(`alerts: {webhook: "http://hook.example/s3cret"}`)
		r.answer(http.StatusOK)
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) start() {
	r.alerter = New(Options{Store: r.store, Local: r.local, Log: slog.New(slog.NewTextHandler(r, nil))})
	r.alerter.client.Transport = r
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.alerter.Run(ctx, r) })
	r.stop = func() { cancel(); running.Wait() }
	synctest.Wait()
}

func (r *rig) restart() { r.stop(); r.start() }

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) configure(text string) {
	c, err := config.Parse("heed.yaml", []byte(text), config.Overrides{})
	if err != nil {
		r.t.Fatal(err)
	}
	r.set(func() { r.config = c })
}

func (r *rig) answer(status int) { r.set(func() { r.status = func(Alert) int { return status } }) }

// trouble lists these troubles, and lets some time pass.
func (r *rig) trouble(d time.Duration, troubles ...status.Trouble) {
	r.set(func() { r.troubles = troubles })
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) attempt(source, route string, class classify.Class) {
	r.alerter.Attempted(observer.Attempted{Attempt: &journal.Attempt{
		Source: source, Route: route, Status: http.StatusOK, Verdict: classify.Verdict{Class: class},
	}})
}

// wants checks the kinds of all the alerts that the hook has taken, and returns those.
func (r *rig) wants(kinds ...string) (heard []Alert) {
	r.t.Helper()
	r.set(func() { heard = slices.Clone(r.heard) })
	if !slices.EqualFunc(heard, kinds, func(a Alert, kind string) bool { return a.Kind == kind }) {
		r.t.Fatalf("want alerts %v, got %+v", kinds, heard)
	}
	return heard
}

func (r *rig) stored() (keys []string) {
	for key, err := range r.store.List(r.t.Context(), "alerts/") {
		if err != nil {
			r.t.Fatal(err)
		}
		keys = append(keys, key)
	}
	return keys
}

func (r *rig) Config() (c *config.Config) {
	r.set(func() { c = r.config })
	return c
}

func ask[T any](r *rig, answer func() T) (value T, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standby {
		return value, scheduler.ErrNotLeading
	}
	return answer(), nil
}

func (r *rig) Troubles(context.Context) ([]status.Trouble, error) {
	return ask(r, func() []status.Trouble { return r.troubles })
}

func (r *rig) Jobs(context.Context, string, int) ([]status.Job, error) {
	return ask(r, func() []status.Job { return r.jobs })
}

func (r *rig) Source(context.Context, string) (status.Source, error) {
	return ask(r, func() status.Source { return status.Source{Backlog: r.backlog} })
}

func (r *rig) Write(line []byte) (n int, err error) {
	r.set(func() { n, err = r.log.Write(line) })
	return n, err
}

func (r *rig) logged() (text string) {
	r.set(func() { text = r.log.String() })
	return text
}

func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	var a Alert
	if err := json.NewDecoder(req.Body).Decode(&a); err != nil {
		return nil, err
	}
	var status int
	r.set(func() {
		r.posts++
		if status = r.status(a); status == http.StatusOK {
			r.heard = append(r.heard, a)
		}
	})
	if status == 0 {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	header := http.Header{"Location": {"/login"}}
	if status == http.StatusTooManyRequests {
		header.Set("Retry-After", "60")
	}
	return &http.Response{StatusCode: status, Header: header, Body: http.NoBody}, nil
}

type faultyStore struct {
	store.Store
	full bool // changed only while the alerter is stopped
}

func (s *faultyStore) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	if s.full {
		return errors.New("no space left")
	}
	return s.Store.Put(ctx, key, r, size)
}
