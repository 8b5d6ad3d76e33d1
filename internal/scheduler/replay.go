package scheduler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
)

// inherited lists the tickets of the term before that will yet be reported, oldest first.
func inherited(lease *ledger.Term) (tokens []ticket.Token) {
	for i := range lease.Reported {
		tokens = append(tokens, lease.Reported[i].Token)
	}
	return append(tokens, lease.Running...)
}

// outwaitLastLeader is for a term that is InDoubt. A Redis that has lost writes may grant a term while the last
// leader's still runs, and that leader may write to the store until it ends.
func (t *term) outwaitLastLeader(ctx context.Context) error {
	ended := time.Now().Add(ledger.TermLength)
	if err := t.follower.list(ctx); err != nil || len(t.follower.replicas) == 0 { // a new fleet need not wait
		return err
	}
	t.Log.Info("Redis is empty, or has restarted or failed over, so this term waits for what it may have forgotten",
		"leads_in", ledger.TermLength.String(), "fetches_in", ledger.DoubtLength.String())
	clock.Sleep(ctx, time.Until(ended))
	return ctx.Err()
}

// takeOver gives a new planner the jobs that are known to be running, once the follower has read the last of
// them. So it waits neither for a job's size nor for those that have finished. If running is nil, it takes them all.
func (t *term) takeOver(ctx context.Context, running map[string]bool, tickets []ticket.Token) error {
	if err := t.follower.list(ctx); err != nil {
		return err
	}
	ticketed := map[string]bool{}
	for _, token := range tickets {
		ticketed[token.Job] = true
	}
	urgent := t.follower.pick(func(r *replica) bool {
		return running == nil || running[r.record.Name] || ticketed[r.record.Name] || r.backlog != nil
	})
	return t.adoptAll(ctx, urgent, tickets)
}

// takeOverRest takes the jobs that takeOver left, while the others are being fetched. Until it returns,
// the term does not know all its jobs, and must take no calls.
func (t *term) takeOverRest(ctx context.Context) error {
	return t.adoptAll(ctx, slices.Collect(maps.Values(t.follower.replicas)), nil)
}

func (t *term) adoptAll(ctx context.Context, replicas []*replica, tickets []ticket.Token) error {
	if _, err := t.follower.updateAll(ctx, t.Config, replicas); err != nil {
		return err
	}
	t.with(func(now time.Time) {
		for _, r := range replicas {
			t.adopt(now, r, tickets)
		}
	})
	return nil
}

// adopt takes a job from the follower, with those of the tickets that are its own. The caller holds the lock.
func (t *term) adopt(now time.Time, r *replica, tickets []ticket.Token) {
	delete(t.follower.replicas, r.record.Name)
	j := &job{record: r.record, damage: r.damage}
	t.jobs[r.record.Name] = j
	if r.damage != nil {
		t.logDamage(j, r.damage)
	}
	if r.backlog != nil {
		t.install(now, j, r)
		t.planner.Adopt(j.live, tickets)
	}
}

// load brings a job that is not live into the planner. The other jobs go on while it is read. The caller
// holds admin.
func (t *term) load(ctx context.Context, j *job) error {
	var c *config.Config
	t.look(func(time.Time) { c = t.planner.Config })
	r := &replica{record: j.record}
	if _, err := t.follower.read(ctx, c, r); err != nil {
		r.close()
		return err
	}
	t.with(func(now time.Time) { t.install(now, j, r) })
	return nil
}

// install makes a job live. The caller holds the lock.
func (t *term) install(now time.Time, j *job, r *replica) {
	j.record, j.backlog, j.writer = r.record, r.backlog, r.listed.NewWriter(t.Store)
	j.live, t.live[j] = plan.NewJob(r.record.Name, r.record.Nonce, r.backlog), struct{}{}
	t.announced = false
	for host := range r.hosts {
		t.planner.Trust(host)
	}
	rules, _ := parseRules(r.record.Rules) // as the follower has
	t.govern(now, j, rules)
}

// handBack takes every job out of the planner. If all that the term decided has been saved, the follower gets
// their backlogs, which then match the store.
func (t *term) handBack(saved bool) {
	t.look(func(time.Time) {
		for j := range t.live {
			r := &replica{record: j.record, backlog: j.backlog}
			r.backlog.Wrote(j.writer, j.input)
			sound := saved && j.live.Unwritten() == 0
			j.backlog = nil
			t.unload(j)
			if sound {
				t.follower.replicas[r.record.Name] = r
			} else {
				r.close()
			}
		}
	})
}
