package scheduler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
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

// takeOver gives a new planner the follower's jobs, once that has read the last of the store. Its cost follows
// the tickets that are out, and not the size of the jobs.
func (t *term) takeOver(ctx context.Context, tickets []ticket.Token) error {
	if _, err := t.follower.catchUp(ctx, t.Config, true); err != nil {
		return err
	}
	for name, r := range t.follower.take() {
		j := &job{record: r.record, damage: r.damage}
		t.jobs[name] = j
		if r.damage != nil {
			t.logDamage(j, r.damage)
		}
		if r.backlog != nil {
			t.install(t.now(), j, r)
			t.planner.Adopt(j.live, tickets)
		}
	}
	return nil
}

// findLateSaves fails with errLateSave if a journal holds more than this term knows of. An emptied or rewound Redis
// lets a term begin while the last leader is still saving. Call it once that leader's time has run out.
func (t *term) findLateSaves(ctx context.Context) error {
	var live []*job
	t.look(func(time.Time) { live = slices.Collect(maps.Keys(t.live)) })
	for _, j := range live {
		j.admin.Lock()
		listed, err := j.record.Open(ctx, t.Store)
		late := err == nil && j.live != nil && listed.Job.Extent.Exceeds(j.extent())
		j.admin.Unlock()
		switch {
		case late:
			return errLateSave
		case err != nil && !store.Damaged(err): // keepChecking sees to that
			return err
		}
	}
	return nil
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
