package scheduler

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/backlog"
)

const (
	// A standby looks at the store often while much is written there, since what it has not read delays a
	// takeover. Otherwise it spares the requests.
	busyFollowEvery  = 500 * time.Millisecond
	quietFollowEvery = 5 * time.Second
	busyFrom         = 500 // rows and steps in one look
	quickLook        = time.Second

	// rereadEvery is how often at most it reads a job that was damaged.
	rereadEvery = time.Minute
	jobsAtOnce  = 16
)

// A replica is what a scheduler knows of one job from the store.
type replica struct {
	record  journal.Job
	backlog *backlog.Backlog    // nil if the job has finished, is damaged, or has not been read
	listed  *journal.Record     // the latest listing, if it has a backlog
	hosts   map[string]struct{} // that its list names; only in a local run
	damage  error
	readAt  time.Time
}

func (r *replica) close() {
	if r.backlog != nil {
		_ = r.backlog.Close() // nothing in it is needed
	}
	r.backlog, r.listed = nil, nil
}

// A follower keeps a replica of each running job while its scheduler does not lead. A term takes them over when it
// begins, and hands them back when it ends, so neither reads more than what is new. Its methods must not overlap.
type follower struct {
	store    store.Reader
	disk     *backlog.Disk
	local    bool
	replicas map[string]*replica
	caughtUp atomic.Bool // its latest look at the store was a quick one; this may be read at any time
}

// run follows the store until ctx ends.
func (f *follower) run(ctx context.Context, live *ledger.Ledger, current func() *config.Config, log *slog.Logger) {
	for pause, failing := time.Duration(0), false; clock.Sleep(ctx, pause); {
		began := time.Now()
		read, err := f.catchUp(ctx, current(), live.RunningJobs(ctx))
		f.caughtUp.Store(err != nil || read < busyFrom || time.Since(began) < quickLook) // there is no point in waiting for one that fails
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("cannot follow the store, so a takeover may be slow", "error", err)
		}
		pause, failing = quietFollowEvery, err != nil
		if read >= busyFrom {
			pause = busyFollowEvery
		}
	}
}

// catchUp reads what is new of the running jobs, and counts the rows and steps. A fleet may keep many thousands
// of others. If running is nil, it looks at each of those once.
func (f *follower) catchUp(ctx context.Context, c *config.Config, running map[string]bool) (int, error) {
	if err := f.list(ctx); err != nil {
		return 0, err
	}
	return f.updateAll(ctx, c, f.pick(func(r *replica) bool {
		return running[r.record.Name] || r.backlog != nil || running == nil && r.readAt.IsZero()
	}))
}

// list sees that each job in the store has a replica, and no other has.
func (f *follower) list(ctx context.Context) error {
	names, err := journal.Names(ctx, f.store)
	if err != nil {
		return err
	}
	deleted := maps.Clone(f.replicas)
	for _, name := range names {
		delete(deleted, name)
		if f.replicas[name] == nil {
			f.replicas[name] = &replica{record: journal.Job{Name: name}}
		}
	}
	for name, r := range deleted {
		r.close()
		delete(f.replicas, name)
	}
	return nil
}

func (f *follower) pick(wanted func(*replica) bool) (some []*replica) {
	for _, r := range f.replicas {
		if wanted(r) {
			some = append(some, r)
		}
	}
	return some
}

func (f *follower) updateAll(ctx context.Context, c *config.Config, replicas []*replica) (read int, err error) {
	var reading errgroup.Group
	reading.SetLimit(jobsAtOnce)
	var total atomic.Int64
	for _, r := range replicas {
		reading.Go(func() error {
			read, err := f.update(ctx, c, r)
			total.Add(int64(read))
			return err
		})
	}
	err = reading.Wait()
	return int(total.Load()), err
}

// update brings one replica up to date. Damage is no error: it stays with its job.
func (f *follower) update(ctx context.Context, c *config.Config, r *replica) (read int, err error) {
	record, err := journal.LoadListed(ctx, f.store, r.record.Name)
	same := record.Nonce == r.record.Nonce && record.Created.Equal(r.record.Created)
	switch {
	case err != nil:
	case same && r.damage != nil && time.Since(r.readAt) <= rereadEvery:
		return 0, nil // reading it all again would hold a takeover up, and the leader will do that
	case !record.Finished.IsZero() && !record.Receiving:
		r.close()
		r.record = record
	default:
		if !same {
			r.close()
		}
		r.record = record
		read, err = f.read(ctx, c, r)
	}
	if err != nil && !store.Damaged(err) {
		return read, err
	}
	r.damage, r.readAt = err, time.Now()
	if r.damage != nil {
		r.close()
	}
	return read, nil
}

// read gives a replica a backlog that holds all of its job's record. It touches none of the follower's own state.
func (f *follower) read(ctx context.Context, c *config.Config, r *replica) (read int, err error) {
	if _, err := parseRules(r.record.Rules); err != nil {
		return 0, &store.DamageError{Key: journal.Prefix(r.record.Name) + "job.json", Err: err}
	}
	listed, err := r.record.Open(ctx, f.store)
	if err != nil {
		return 0, err
	}
	if r.backlog == nil || r.backlog.Err() != nil || r.backlog.Missed(listed) {
		r.close()
		r.backlog, r.hosts = backlog.New(f.disk, c), map[string]struct{}{}
	}
	var note func(host string)
	if f.local {
		note = func(host string) {
			if _, known := r.hosts[host]; !known {
				r.hosts[strings.Clone(host)] = struct{}{}
			}
		}
	}
	r.record, r.listed = listed.Job, listed
	r.backlog.Configure(c)
	return r.backlog.Follow(ctx, listed, note)
}

func (f *follower) close() {
	for _, r := range f.replicas {
		r.close()
	}
	clear(f.replicas)
}
