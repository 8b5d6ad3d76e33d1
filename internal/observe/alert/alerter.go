package alert

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
)

const (
	lookEvery = 250 * time.Millisecond
	// flushTime bounds how long Run goes on after its context has ended.
	flushTime = 2 * time.Second
	// storeTimeout bounds a round of saves. After one has failed, alerts go out unsaved for storeRest.
	storeTimeout = 5 * time.Second
	storeRest    = 10 * time.Second
	loadTimeout  = 2 * time.Minute
)

// A Scheduler says what is wrong, or fails if it does not lead.
type Scheduler interface {
	Config() *config.Config
	Troubles(context.Context) ([]status.Trouble, error)
	Jobs(ctx context.Context, after string, limit int) ([]status.Job, error)
	Source(ctx context.Context, name string) (status.Source, error)
}

// Options are what an Alerter is made from.
type Options struct {
	Store store.Store
	// Local says that Store is a state folder. Other runs use it too, so an incident of a source or
	// job that this one has no work for is left open.
	Local bool
	Log   *slog.Logger
}

// An Alerter is an observer.Observer, and must be among its scheduler's. It does nothing until Run.
type Alerter struct {
	recoveries
	pending, delivered, failed atomic.Int64

	// The rest belongs to Run.
	opts      Options
	scheduler Scheduler
	saved     incidentStore
	current   bool        // it leads, and has read the store since it began to
	incidents []*incident // oldest first
	open      map[subject]*incident
	deadlines deadlines
	storeAt   time.Time // when the store may be tried again

	client   *http.Client
	answers  chan answer
	posting  bool
	failures int       // in a row
	postAt   time.Time // when the hook may be tried again
}

// An answer is how the POST of an alert went.
type answer struct {
	Alert
	err error
}

// New returns an Alerter.
func New(o Options) *Alerter {
	return &Alerter{
		opts: o, recoveries: recoveries{watched: map[string]map[subject]time.Time{}},
		client: newClient(), answers: make(chan answer, 1),
	}
}

// Run watches s until ctx ends. It then takes a last look, for which s should still lead, and
// spends at most two seconds on the alerts that are unsent.
func (a *Alerter) Run(ctx context.Context, s Scheduler) {
	a.scheduler = s
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, stop) })()
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	if a.opts.Local {
		a.load(work) // before any task is served: a short run may be over by the first look
	}
	for last := false; !last; {
		select {
		case <-ticker.C:
			a.look(work, false)
		case answer := <-a.answers:
			a.handleAnswer(answer)
		case <-ctx.Done():
			last, a.postAt, a.storeAt = true, time.Time{}, time.Time{}
			a.look(work, true)
		}
		a.advance(work)
	}
	for a.posting {
		a.handleAnswer(<-a.answers)
		a.advance(work)
	}
}

// load replaces what is known with what the store holds, since another scheduler may have led meanwhile.
func (a *Alerter) load(ctx context.Context) {
	hook := a.scheduler.Config().Webhook
	if hook == "" || time.Now().Before(a.storeAt) {
		return
	}
	a.saved = incidentStore{a.opts.Store, "alerts/"}
	if a.opts.Local {
		a.saved.prefix += hookFolder(hook)
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	stored, err := a.saved.load(ctx, a.opts.Log)
	if err != nil {
		a.storeFailed("alerts wait until their incidents can be read", err)
		return
	}
	a.adopt(stored)
	a.current = true
}

// advance saves what has changed, and then starts the next POST.
func (a *Alerter) advance(ctx context.Context) {
	unsent := 0
	if a.current {
		a.save(ctx)
		for _, i := range a.incidents {
			unsent += i.unsent()
		}
	}
	a.pending.Store(int64(unsent))
	if unsent == 0 || a.posting || time.Now().Before(a.postAt) {
		return
	}
	hook := a.scheduler.Config().Alerts
	for _, i := range a.incidents {
		if alert, ok := i.nextAlert(); ok {
			a.posting = true
			go func() { a.answers <- answer{alert, post(ctx, a.client, hook, alert)} }()
			return
		}
	}
}

func (a *Alerter) handleAnswer(r answer) {
	a.posting = false
	log := a.opts.Log.With("kind", r.Kind, "incident", r.Incident, "source", r.Source)
	switch {
	case r.err == nil:
		a.delivered.Add(1)
		log.Info("sent an alert")
	case isFinal(r.err):
		a.failed.Add(1)
		log.Error("dropped an alert that the webhook will not take", "error", r.err)
	default:
		a.failed.Add(1)
		wait := retryWait(a.failures, r.err)
		a.failures++
		if a.failures == 1 {
			log.Warn("alerts wait for the webhook", "error", r.err)
		}
		a.postAt = time.Now().Add(wait)
		return
	}
	a.failures = 0
	for _, i := range a.incidents {
		if i.Alert.Incident == r.Incident {
			i.Announced, i.done, i.unsaved = true, i.done || r.Kind == Recovered, true
		}
	}
}

func (a *Alerter) save(ctx context.Context) {
	if time.Now().Before(a.storeAt) || !slices.ContainsFunc(a.incidents, func(i *incident) bool { return i.unsaved }) {
		return
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for _, i := range a.incidents {
		if !i.unsaved {
			continue
		}
		if err := a.saved.save(ctx, i); err != nil {
			a.storeFailed("cannot save an incident, so a restart may repeat its alert", err)
			break
		}
		i.unsaved, i.savedAt = false, time.Now()
		if i.savedAt.Sub(began) > lookEvery {
			break // the rest can follow the next look
		}
	}
	a.incidents = slices.DeleteFunc(a.incidents, func(i *incident) bool { return i.done && !i.unsaved })
}

func (a *Alerter) storeFailed(consequence string, err error) {
	a.storeAt = time.Now().Add(storeRest)
	a.opts.Log.Warn(consequence, "error", err)
}

// Pending counts the alerts that the hook has yet to take.
func (a *Alerter) Pending() int64 { return a.pending.Load() }

// Delivered counts the alerts that the hook has taken.
func (a *Alerter) Delivered() int64 { return a.delivered.Load() }

// Failed counts the POSTs that the hook did not take.
func (a *Alerter) Failed() int64 { return a.failed.Load() }
