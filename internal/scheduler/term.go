package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
)

// closingTime is how long a term that has ended has to save what it knows.
const closingTime = 10 * time.Second

// errRegrouped ends a term, and the next begins at once.
var errRegrouped = errors.New("the new config takes URLs from a source that is in use")

// A startError is a failure to rebuild the fleet's state from the store.
type startError struct{ error }

func (e *startError) Unwrap() error { return e.error }

// A closeError is a failure to save what a term knew when it ended.
type closeError struct{ error }

func (e *closeError) Unwrap() error { return e.error }

// unsaved picks from a term's ending what matters to a process that is shutting down.
func unsaved(err error) error {
	if closing, ok := errors.AsType[*closeError](err); ok {
		return closing
	}
	return nil
}

// A term is one unbroken time in the lead. It starts and stops its parts, and runs the loop between
// the planner and the ledger.
//
// Locks are taken in this order: calls, a job's admin, the saver's, then the core's.
type term struct {
	Options
	*core
	election election
	saver    *saver
	permits  *permits
	follower *follower

	lease     *ledger.Term
	sender    *queue.Sender
	life      context.Context // ends with the term
	end       context.CancelCauseFunc
	calls     slow.Mutex  // shared by the calls in hand; see Scheduler.inTerm
	unsettled atomic.Bool // workers may hold slots that Redis has forgotten
	drained   bool        // its last exchange found the ledger as it should be
}

func newTerm(o Options, lease *ledger.Term, f *follower, c *config.Config, asked time.Time) *term {
	o.Config = c
	t := &term{Options: o, core: newCore(o.Ledger.Now), lease: lease, sender: queue.NewSender(o.Ledger.Redis()), follower: f}
	t.documents, t.election.renew = [][]byte{c.Text()}, lease.Renew
	t.election.granted(asked)
	t.saver = &saver{core: t.core, store: o.Store, remote: store.Remote(o.Store), log: o.Log, expired: t.election.expired, hurry: background.NewSignal()}
	if !o.Local {
		t.saver.bound = t.election.bound
	}
	t.permits = &permits{core: t.core, ledger: o.Ledger, out: map[string]*issued{}}
	return t
}

// serve takes over the jobs, calls begun, and leads until ctx ends or the term does. It then stops
// whatever could still change the planner, and only then saves for the last time and resigns.
func (t *term) serve(parent context.Context, begun func()) error {
	ctx, end := context.WithCancelCause(parent)
	t.life, t.end = ctx, end
	var helpers sync.WaitGroup
	helpers.Go(func() { end(t.election.keep(ctx)) })

	err := t.start(ctx)
	started := err == nil
	if started {
		helpers.Go(func() { t.settle(ctx) })
		helpers.Go(func() { t.saver.run(ctx, t.Local) })
		helpers.Go(func() { t.keepJobs(ctx, begun) })
		err = t.loop(ctx)
	} else if ctx.Err() == nil {
		err = &startError{err}
	}
	end(err)
	helpers.Wait()
	t.permits.close()
	t.calls.Lock()
	defer t.calls.Unlock()

	closing, cancel := context.WithTimeout(context.WithoutCancel(parent), closingTime)
	defer cancel()
	stopping := parent.Err() != nil
	if started {
		err = errors.Join(err, t.close(closing, stopping))
	}
	if _, unstarted := errors.AsType[*startError](err); stopping || unstarted || !started {
		_ = t.lease.Resign(closing) // failing that, the term runs out by itself
	}
	return err
}

// keepJobs takes over the rest of the jobs, calls begun, and looks after the stored jobs until ctx ends.
func (t *term) keepJobs(ctx context.Context, begun func()) {
	if err := t.takeOverRest(ctx); err != nil {
		t.end(&startError{err})
		return
	}
	begun()
	if t.Local { // a local run has one job, and repairs that itself
		return
	}
	var keepers sync.WaitGroup
	keepers.Go(func() { t.keepTidy(ctx) })
	keepers.Go(func() { t.keepChecking(ctx) })
	keepers.Go(func() { t.keepScrubbing(ctx) })
	keepers.Wait()
}

// close saves what a term that has ended knows, and makes the next one's start as short as it can.
func (t *term) close(ctx context.Context, stopping bool) error {
	err := t.saver.save(ctx, true)
	if err == nil && stopping { // otherwise another scheduler may own the records by now
		err = t.saver.markExtents(ctx)
	}
	if t.drained && !t.unsettled.Load() {
		_ = t.lease.Vouch(ctx) // failing that, the next term waits for the workers' renewals
	}
	t.handBack(err == nil && !t.Local) // a local replica would lack its hosts
	if err != nil {
		return &closeError{err}
	}
	return nil
}

// start builds the planner from the notes, the unfinished jobs and what the ledger still holds.
func (t *term) start(ctx context.Context) error {
	if t.lease.InDoubt && !t.Local {
		if err := t.outwaitLastLeader(ctx); err != nil {
			return err
		}
	}
	memory, err := notes.Open(ctx, t.Memory)
	if err != nil {
		return err
	}
	for _, damage := range memory.Damaged() {
		if t.Local {
			return fmt.Errorf("%w: remove it, and heed will learn again what it held", damage)
		}
		t.Log.Error("some of what was learned of sources is lost, and may have included a pause", "error", damage)
	}
	t.saver.memory = memory
	t.planner = plan.New(t.now(), plan.Options{
		Config: t.Config, Notes: memory.Notes(), Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Term: t.lease.ID(), Local: t.Local, Traced: t.Traceparent != nil, Observers: t.Observers,
	})
	// A term in doubt reads every job first, since it must know whether any has work before it settles.
	var running map[string]bool
	if !t.lease.InDoubt {
		running = t.Ledger.RunningJobs(ctx)
	}
	err = t.takeOver(ctx, running, inherited(t.lease))
	t.lease.Running, t.lease.Reported = nil, nil
	mayHaveWork := len(t.live) > 0 || len(t.follower.replicas) > 0
	t.unsettled.Store(mayHaveWork && !t.Local) // a local run's workers died with its Redis
	return err
}

// settle lets releases begin, once Redis knows of every request that a worker still has in hand.
func (t *term) settle(ctx context.Context) {
	if err := t.lease.Settle(ctx, t.unsettled.Load()); err != nil {
		t.end(err)
		return
	}
	t.unsettled.Store(false)
	t.nudge.Raise()
}

func (t *term) valid() bool { return t.life.Err() == nil && !t.election.expired() }

func (t *term) configure(c *config.Config) {
	t.with(func(now time.Time) {
		switch {
		case c == t.planner.Config:
		case t.planner.CanFollow(c):
			t.documents = append(t.documents, c.Text())
			t.planner.Configure(now, c)
		default:
			t.end(errRegrouped)
		}
	})
}
