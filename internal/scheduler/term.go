package scheduler

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
)

const (
	renewEvery = time.Second
	// closingTime is how long a term that has ended has to save what it knows.
	closingTime = 10 * time.Second
)

var errRegrouped = errors.New("the new config groups hosts into other sources")

// A startError is a failure to rebuild the fleet's state from the store.
type startError struct{ error }

func (e *startError) Unwrap() error { return e.error }

// A closeError is a failure to save what a term knew when it ended.
type closeError struct{ error }

func (e *closeError) Unwrap() error { return e.error }

// unsaved picks from a term's ending what matters to a process that is shutting down.
func unsaved(err error) error {
	var closing *closeError
	if errors.As(err, &closing) {
		return closing
	}
	return nil
}

// A term is one unbroken time in the lead, and all the state that goes with it.
//
// Locks are taken in the order of the fields: calls, a job's own, saving, then mu. Only mu is never
// held across a call to Redis or the store.
type term struct {
	Options
	lease   *ledger.Term
	sender  *queue.Sender
	spool   *backlog.Spool
	expires atomic.Pointer[time.Time] // on this machine's clock
	life    context.Context           // ends with the term
	end     context.CancelCauseFunc
	nudge   chan struct{} // wakes the loop
	hurry   chan struct{} // wakes the saver

	desk  desk
	calls sync.RWMutex // shared by the calls in hand; see Scheduler.inTerm

	saving sync.Mutex
	memory *notes.Memory
	notes  []plan.Note // taken from the planner, and not saved yet

	mu        sync.Mutex
	planner   *plan.Planner
	jobs      map[string]*job
	live      map[*job]struct{} // those in the planner
	documents [][]byte          // that workers must be able to read before the next tickets go
	heard     int               // reports whose events the saver has not taken yet
	saved     int               // reports that Redis may drop
	stall     *status.Wait
	unsettled bool // workers may hold slots that Redis has forgotten
}

func newTerm(o Options, lease *ledger.Term, c *config.Config, asked time.Time) *term {
	o.Config = c
	t := &term{
		Options: o, lease: lease, sender: queue.NewSender(o.Ledger.Redis()), spool: backlog.NewSpool(o.SpoolDir),
		nudge: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		desk: desk{out: map[string]*issued{}},
		jobs: map[string]*job{}, live: map[*job]struct{}{}, documents: [][]byte{c.Text()},
	}
	t.renewed(asked)
	return t
}

// serve replays the store, calls begun, and leads until ctx ends or the term does.
func (t *term) serve(parent context.Context, begun func()) error {
	ctx, end := context.WithCancelCause(parent)
	t.life, t.end = ctx, end
	var helpers sync.WaitGroup
	helpers.Go(func() { t.renew(ctx) })

	err := t.start(ctx)
	started := err == nil
	if started {
		begun()
		helpers.Go(func() { t.settle(ctx) })
		helpers.Go(func() { t.keepSaving(ctx) })
		helpers.Go(func() { t.keepTidy(ctx) })
		err = t.loop(ctx)
	} else if ctx.Err() == nil {
		err = &startError{err}
	}
	end(err)
	helpers.Wait()
	t.desk.close()
	t.calls.Lock()
	defer t.calls.Unlock()

	closing, cancel := context.WithTimeout(context.WithoutCancel(parent), closingTime)
	defer cancel()
	if started {
		if failure := t.save(closing, true); failure != nil {
			err = errors.Join(err, &closeError{failure})
		}
	}
	if parent.Err() != nil || !started {
		_ = t.lease.Resign(closing) // failing that, the term runs out by itself
	}
	return errors.Join(err, t.spool.Close())
}

// start rebuilds the planner from the notes, the unfinished jobs and what the ledger still holds.
func (t *term) start(ctx context.Context) (err error) {
	if t.memory, err = notes.Open(ctx, t.Memory); err != nil {
		return err
	}
	t.planner = plan.New(t.Ledger.Now(), plan.Options{
		Config: t.Config, Notes: t.memory.Notes(), Spool: t.spool, Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Term: t.lease.ID(), Local: t.Local, Traced: t.Traced, Observers: t.Observers,
	})
	names, err := journal.Names(ctx, t.Store)
	if err != nil {
		return err
	}
	inherited := false
	for _, name := range names {
		record, err := journal.LoadJob(ctx, t.Store, name)
		if err != nil {
			return err
		}
		j := &job{record: record}
		t.jobs[name] = j
		if record.Finished.IsZero() || record.Receiving {
			if err := t.replay(ctx, j, t.inherited()); err != nil {
				return err
			}
			inherited = !t.Local // whose workers died with its Redis
		}
	}
	t.lease.Running, t.lease.Reported, t.unsettled = nil, nil, inherited
	return nil
}

func (t *term) settle(ctx context.Context) {
	if err := t.lease.Settle(ctx, t.unsettled); err != nil {
		t.end(err)
		return
	}
	t.with(func(time.Time) { t.unsettled = false })
}

// renew rides out failed calls for as long as the term lasts, so that one costs no replay.
func (t *term) renew(ctx context.Context) {
	for clock.Sleep(ctx, renewEvery) {
		asked := time.Now()
		switch err := t.lease.Renew(ctx); {
		case err == nil:
			t.renewed(asked)
		case errors.Is(err, ledger.ErrDeposed) || t.fenced():
			t.end(err)
		}
	}
}

func (t *term) renewed(asked time.Time) {
	expires := asked.Add(ledger.TermLength)
	t.expires.Store(&expires)
}

// fenced reports whether another scheduler may have taken over, as after this process was frozen.
func (t *term) fenced() bool { return time.Now().After(*t.expires.Load()) }

func (t *term) valid() bool { return t.life.Err() == nil && !t.fenced() }

// with runs use under the planner's lock, and has the loop look at what it did.
func (t *term) with(use func(now time.Time)) {
	t.look(use)
	signal(t.nudge)
}

// look is with, for a use that changes nothing.
func (t *term) look(use func(now time.Time)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.Ledger.Now())
}

func (t *term) configure(c *config.Config) {
	t.with(func(now time.Time) {
		switch old := t.planner.Config; {
		case c == old:
		case c.SameSources(old):
			t.documents = append(t.documents, c.Text())
			t.planner.Configure(now, c)
		default:
			t.end(errRegrouped)
		}
	})
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
