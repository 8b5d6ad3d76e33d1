package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

const (
	mostInBout = 8
	longestGap = time.Second
	// recovery is how long after a bout work must go on: past a lease, a term, and a look at a damaged job.
	recovery = 90 * time.Second
)

// lengths lie on both sides of a repeated exchange (1 s), a call (3 s), a term (4 s) and a lease (10 s).
var lengths = []time.Duration{50e6, 300e6, 700e6, 1200e6, 2500e6, 3500e6, 6e9, 12e9}

// A fault strikes for about so long. Those of one process strike the victim.
type fault struct {
	name   string
	strike func(b *bout, victim *process, d time.Duration)
}

var allFaults = []fault{
	{"kill VICTIM", func(b *bout, p *process, d time.Duration) {
		b.silence(p, d)
		p.kill()
		b.replace(p, d, nil)
	}},
	{"stop VICTIM", func(b *bout, p *process, d time.Duration) {
		b.silence(p, 6*time.Second) // it aborts what is in flight after its grace
		p.stop()
		b.replace(p, d, p.exited)
	}},
	{"freeze VICTIM", func(b *bout, p *process, d time.Duration) {
		b.silence(p, d)
		p.frozen.begin(d)
	}},
	{"cut VICTIM off from Redis", func(b *bout, p *process, d time.Duration) {
		b.silence(p, d)
		p.redisCut.begin(d)
	}},
	{"lose Redis's replies to VICTIM", func(b *bout, p *process, d time.Duration) {
		b.silence(p, d)
		p.redisLossy.begin(d)
	}},
	{"cut VICTIM off from the store", func(_ *bout, p *process, d time.Duration) { p.storeCut.begin(d) }},
	{"hold up VICTIM's calls to the store", func(_ *bout, p *process, d time.Duration) { p.storeSlow.begin(d) }},
	{"lose the store's replies to VICTIM", func(_ *bout, p *process, d time.Duration) { p.storeLossy.begin(d) }},
	{"drop Redis's connections", func(b *bout, _ *process, d time.Duration) {
		b.silenceAll(d)
		b.redis.disconnect(d)
	}},
	{"restart Redis", func(b *bout, _ *process, d time.Duration) {
		b.silenceAll(d)
		b.redis.restart(d)
	}},
	{"freeze Redis", func(b *bout, _ *process, d time.Duration) {
		b.silenceAll(d)
		b.redis.frozen.begin(d)
	}},
	{"empty Redis", func(b *bout, _ *process, d time.Duration) {
		b.loseRedis(d)
		b.redis.FlushAll()
	}},
	{"rewind Redis", func(b *bout, _ *process, d time.Duration) {
		b.redis.replicate()
		time.Sleep(min(d, 2*time.Second))
		b.loseRedis(d / 4)
		b.redis.promote()
	}},
	{"take the store down", func(b *bout, _ *process, d time.Duration) { b.disk.down.begin(d) }},
	{"fill the store", func(b *bout, _ *process, d time.Duration) { b.disk.full.begin(d) }},
	{"hang the store", func(b *bout, _ *process, d time.Duration) { b.disk.hung.begin(d) }},
	{"reload the config", func(b *bout, _ *process, _ time.Duration) { b.reload() }},
}

// someFaults draws the kinds that one seed plays. The fewer there are, the more often any two of them meet.
func someFaults(plan *rand.Rand) []fault {
	some := slices.Clone(allFaults)
	plan.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
	return some[:3+plan.IntN(len(some)-2)]
}

// A bout is some faults that overlap. When they are over, work must go on.
type bout struct {
	*world
	plan    *rand.Rand
	began   time.Time
	mended  time.Time // when its last fault ends
	restore func()    // undoes its damage
}

// playBout counts its faults. It draws the same from plan whatever the fleet does.
func (w *world) playBout(plan *rand.Rand, faults []fault) (struck int) {
	b := &bout{world: w, plan: plan, restore: func() {}}
	damaging, choice := plan.IntN(4) == 0, plan.IntN(1<<20)
	if damaging {
		w.auditing.Lock()
	}
	b.began = time.Now()
	if damaging && b.damage(choice) {
		struck++
	}
	for range 1 + plan.IntN(mostInBout) {
		time.Sleep(time.Duration(plan.Int64N(int64(longestGap))))
		f, victim, d := faults[plan.IntN(len(faults))], b.chooseVictim(), lengths[plan.IntN(len(lengths))]
		w.note("FAULT: %s, %s", strings.Replace(f.name, "VICTIM", victim.name, 1), d)
		f.strike(b, victim, d)
		b.mended = clock.Later(b.mended, time.Now().Add(d))
		struck++
	}
	time.Sleep(time.Until(b.mended))
	if damaging {
		b.restore()
		w.auditing.Unlock()
	}
	w.note("all is mended")
	before := w.web.requests()
	if !eventually(recovery, func() bool { return w.t.Failed() || w.web.requests() >= before+2*rate && w.leader() != nil }) {
		w.broke(workGoesOn, "%d requests came in the %s after the faults", w.web.requests()-before, recovery)
	}
	w.checkRedisIsSmall()
	return struck
}

// chooseVictim favours the leader.
func (b *bout) chooseVictim() *process {
	all := b.all()
	place := b.plan.IntN(len(all) + 2)
	if leader := b.leader(); place >= len(all) && leader != nil {
		return leader
	}
	return all[place%len(all)]
}

// replace starts a process in p's place, d after a moment that is now if nil.
func (b *bout) replace(p *process, d time.Duration, moment <-chan struct{}) {
	if p.replaced.Swap(true) {
		return
	}
	b.running.Go(func() {
		if moment != nil {
			<-moment
		}
		if clock.Sleep(b.ctx, d) {
			b.start(p.place)
		}
	})
}

// crash kills a process outside any bout. Another takes its place in a second.
func (w *world) crash(p *process) {
	b := &bout{world: w}
	b.silence(p, time.Second)
	p.kill()
	b.replace(p, time.Second, nil)
}

// silence notes that p may be unable to tell the fleet of a wait.
func (b *bout) silence(p *process, d time.Duration) {
	p.cannotPublish.begin(d)
	b.web.excuse(func(w wait) bool { return w.to == p && time.Since(w.given) <= publishing })
}

func (b *bout) silenceAll(d time.Duration) {
	for _, p := range b.all() {
		b.silence(p, d)
	}
}

// loseRedis excuses the waits that the bout may have kept from the store. All earlier ones must hold.
func (b *bout) loseRedis(d time.Duration) {
	b.silenceAll(d)
	b.redis.restart(d)
	b.web.excuse(func(w wait) bool { return w.given.After(b.began.Add(-2 * publishing)) })
}

// reload declares a source that no job uses, or takes it away again.
func (b *bout) reload() {
	b.mu.Lock()
	text := settings
	if len(b.config.Names()) == 0 {
		text += "sources: {unused: {hosts: [unused.test]}}"
	}
	b.mu.Unlock()
	b.configure(text)
}

// configure gives a config to the schedulers that run, and to those that start later.
func (w *world) configure(yaml string) {
	c := w.parse(yaml)
	w.mu.Lock()
	w.config = c
	w.mu.Unlock()
	for _, p := range w.all() {
		if s := p.scheduler.Load(); s != nil {
			s.Reload(c, nil)
		}
	}
}

// damage removes one object of a job's record, which the leader must notice, and reports whether there was one.
// The operator restores it from a backup when the bout is over.
func (b *bout) damage(choice int) bool {
	ctx, leader := context.Background(), b.leader()
	objects := slices.DeleteFunc(keys(b.disk, "jobs/"), func(key string) bool {
		path := strings.Split(key, "/")
		return !b.web.tracks(path[1]) || !slices.Contains([]string{"job.json", "input", "journal"}, path[2])
	})
	if len(objects) == 0 || leader == nil {
		return false
	}
	key := objects[choice%len(objects)]
	job := strings.Split(key, "/")[1]
	backup, err := store.ReadAll(ctx, b.disk, key)
	if err != nil {
		return false
	}
	b.note("FAULT: remove %s", key)
	_ = b.disk.Delete(ctx, key)
	b.restore = func() { _ = b.disk.Create(ctx, key, backup) } // unless the fleet has written it anew

	err = leader.scheduler.Load().Flush(ctx, job)
	_, unsound := journal.Open(ctx, b.disk, job)
	if err == nil && unsound != nil {
		b.broke(missingSaid, "the leader finds job %s sound, though %v", job, unsound)
	}
	if !errors.Is(err, scheduler.ErrDamaged) || unsound == nil {
		// The newest segments are known only to their writer. If it died now, their tasks would be done again.
		b.restore()
	}
	return true
}
