// Package scheduler runs a fleet's Planner: it carries its orders to the ledger and the workers, their
// reports back to it, and its decisions to the store.
//
// One scheduler leads at a time, for a term; the others stand by, and follow the store. A term begins
// by reading what is new there, and ends as soon as anything about the ledger is in doubt. So a takeover,
// a Redis that has lost its data and a resumed local run are all the same thing. A report leaves Redis
// only once its events are in the journal.
package scheduler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/wire/observer"
)

const (
	campaignEvery = 250 * time.Millisecond
	// After a term that could not start, as on a full disk, the pause doubles up to longestBackoff. That
	// spares the store, and gives a sound standby its chance.
	longestBackoff = 4 * time.Second
)

// The errors of a Scheduler's methods.
var (
	ErrNotLeading = errors.New("no scheduler is leading yet")
	ErrNoJob      = errors.New("no such job")
	ErrNoSource   = errors.New("no such source")
	ErrNoSchedule = errors.New("no such schedule")
	ErrConflict   = errors.New("the job's state does not allow that")
	ErrDamaged    = errors.New("damaged")
	ErrFull       = errors.New("no room for new work")
	ErrInvalid    = errors.New("invalid request")
)

// An Observer is told of every attempt, ending and change.
type Observer = observer.Observer

// Options are what a Scheduler is made from.
type Options struct {
	Ledger *ledger.Ledger
	Store  store.Store
	Memory store.Store // for what is learned of sources; a fleet uses its Store
	Config *config.Config

	Address  string // the URL at which standbys reach this one's API
	Local    bool
	SpoolDir string
	// Traceparent, if set, gives tasks trace ids, and gives the context of each attempt's span.
	Traceparent func(traceID string, attempt int) string
	Observers   []Observer
	Log         *slog.Logger
}

// A Scheduler leads a fleet or stands by to. It is safe for concurrent use.
type Scheduler struct {
	opts  Options
	owner string
	led   chan struct{} // closed when its first term has begun, or Run has returned

	// These belong to Run.
	lastWarning string // the error that it logged last
	follower    *follower
	unfollow    func() // stops the follower and waits for it; nil if it is not running

	mu          sync.Mutex
	config      *config.Config
	configError string
	term        *term
	leader      string      // the address of whoever leads, if Redis could be asked
	redisErr    error       // why it could not be
	startErr    *startError // of its latest campaign
	reachable   bool
	fatal       error
}

// New returns a Scheduler that does nothing until Run.
func New(o Options) *Scheduler {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	f := &follower{store: o.Store, disk: backlog.NewDisk(o.SpoolDir), local: o.Local, replicas: map[string]*replica{}}
	return &Scheduler{opts: o, owner: rand.Text(), config: o.Config, led: make(chan struct{}), follower: f}
}

// Run leads whenever it can, until ctx ends; it then saves all it knows and resigns. It fails early
// only for what waiting cannot fix: data in a newer format or, in a local run, a record that
// cannot be read.
func (s *Scheduler) Run(ctx context.Context) (err error) {
	begun := sync.OnceFunc(func() { close(s.led) })
	defer func() {
		s.update(func() { s.fatal = err })
		begun()
		s.stopFollowing()
		s.follower.close()
	}()
	for pause := time.Duration(0); clock.Sleep(ctx, pause); {
		err := s.campaign(ctx, begun)
		_, newer := errors.AsType[*store.FormatError](err)
		startErr, unstarted := errors.AsType[*startError](err)
		s.update(func() { s.startErr = startErr })
		if unstarted {
			pause = min(2*max(pause, campaignEvery), longestBackoff)
		} else {
			pause = campaignEvery
		}
		switch {
		case errors.Is(err, ledger.ErrFormat), newer:
			return err
		case ctx.Err() != nil:
			return unsaved(err)
		case s.opts.Local && unstarted:
			return err
		case errors.Is(err, errRegrouped):
			s.opts.Log.Info("starting a new term", "because", err)
			pause = 0
		case err == nil:
			s.lastWarning = ""
		case err.Error() != s.lastWarning:
			s.lastWarning = err.Error()
			s.opts.Log.Warn("not leading; will try again", "error", err)
		}
	}
	return nil
}

// campaign serves one term, if no other scheduler has one.
func (s *Scheduler) campaign(ctx context.Context, begun func()) error {
	asked := time.Now()
	lease, leader, err := s.opts.Ledger.Lead(ctx, s.owner, s.opts.Address)
	s.update(func() { s.leader, s.reachable, s.redisErr = leader, err == nil && lease == nil, err })
	if lease == nil {
		s.startFollowing(ctx)
		if err == nil && !s.follower.caughtUp.Load() {
			_ = s.opts.Ledger.MarkCatchingUp(ctx) // failing that, a leader that stops only leaves sooner
		}
		return err
	}
	ctx, cancel := s.untilHandover(ctx)
	defer cancel()
	s.stopFollowing()
	t := newTerm(s.opts, lease, s.follower, s.Config(), asked)
	defer s.update(func() { s.term, s.leader = nil, "" })
	return t.serve(ctx, func() {
		s.update(func() {
			s.term, s.startErr = t, nil
			t.configure(s.config) // it may have been reloaded during the replay
		})
		s.lastWarning = ""
		s.opts.Log.Info("leading", "term", lease.ID(), "replay_took", time.Since(asked).Round(time.Millisecond).String())
		begun()
	})
}

func (s *Scheduler) startFollowing(ctx context.Context) {
	if s.unfollow == nil {
		s.unfollow = background.Start(ctx, func(ctx context.Context) { s.follower.run(ctx, s.opts.Ledger, s.Config, s.opts.Log) })
	}
}

func (s *Scheduler) stopFollowing() {
	if s.unfollow != nil {
		s.unfollow()
	}
	s.unfollow = nil
}

func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Wait returns once this scheduler has led for the first time.
func (s *Scheduler) Wait(ctx context.Context) error {
	select {
	case <-s.led:
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.fatal
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Leader returns the address of the scheduler that leads, if known, and whether that is this one.
func (s *Scheduler) Leader() (address string, self bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.term != nil {
		return s.opts.Address, true
	}
	if !s.reachable {
		return "", false
	}
	return s.leader, false
}

// WhyNotLeading says why this scheduler could not ask Redis who leads, or could not start its last term.
// It is nil if nothing has failed.
func (s *Scheduler) WhyNotLeading() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.redisErr != nil:
		return fmt.Errorf("the scheduler cannot use Redis: %w", s.redisErr)
	case s.startErr != nil:
		return fmt.Errorf("the scheduler cannot start to lead: %w", s.startErr)
	}
	return nil
}

// Ready reports whether this scheduler leads, or is standing by with Redis in reach.
func (s *Scheduler) Ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term != nil || s.reachable
}

// Config is the config in force.
func (s *Scheduler) Config() *config.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config
}

// Reload puts a config in force. Given an error instead, it keeps the old one and shows the error in
// the fleet's status.
func (s *Scheduler) Reload(c *config.Config, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.configError = err.Error()
		return
	}
	s.config, s.configError = c, ""
	if s.term != nil {
		s.term.configure(c)
	}
}

func (s *Scheduler) leading() (*term, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.term == nil || !s.term.valid() {
		return nil, ErrNotLeading
	}
	return s.term, nil
}

// inTerm runs a call that writes to the store. Its term does not close until it returns. If the term
// ends meanwhile, the next may have read the store too early, so the caller is told to call again.
func (s *Scheduler) inTerm(ctx context.Context, call func(context.Context, *term) error) error {
	t, err := s.leading()
	if err != nil {
		return err
	}
	t.calls.RLock()
	defer t.calls.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	if t.valid() {
		err = call(ctx, t)
	}
	if !t.valid() && (err == nil || errors.Is(err, context.Canceled)) {
		return ErrNotLeading
	}
	return err
}

// administer runs change in the term, with sole charge of a job's record.
func (s *Scheduler) administer(ctx context.Context, name string, change func(context.Context, *term, *job) error) error {
	return s.inTerm(ctx, func(ctx context.Context, t *term) error {
		return t.administer(name, func(j *job) error { return change(ctx, t, j) })
	})
}
