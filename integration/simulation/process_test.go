package simulation

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/redisconn"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/worker"
)

// A process is one life of a scheduler or a worker.
//
// Goroutines cannot be killed or frozen, so it is done at their edges. A killed process reaches nothing
// ever again, and winds down unheard. A frozen one hears nothing and begins no call to the store, and what it
// sends to Redis arrives when it thaws, however late that is. Its timers run on.
type process struct {
	world *world
	name  string
	place int // in world.processes
	links links

	stop     context.CancelFunc // as SIGTERM does
	exited   chan struct{}
	dead     atomic.Bool
	replaced atomic.Bool // another is to take its place

	frozen        outage
	redisCut      outage // nothing passes, and nothing says so
	redisLossy    outage // replies are lost with their connections
	storeCut      outage
	storeSlow     outage // calls arrive when it is over, unless their callers have given up
	storeLossy    outage // writes are made, and said to have failed
	cannotPublish outage // any fault that may keep it from telling Redis of a wait

	unreadable atomic.Pointer[string] // the key of an object that it fails to get
	inputReads atomic.Int64

	scheduler atomic.Pointer[scheduler.Scheduler] // once it has started, if it is one
	worker    atomic.Pointer[worker.Worker]
}

// start puts a new process in a place.
func (w *world) start(place int) {
	ctx, stop := context.WithCancel(w.ctx)
	p := &process{world: w, place: place, name: fmt.Sprint("scheduler", place+1), stop: stop, exited: make(chan struct{})}
	if place >= schedulers {
		p.name = fmt.Sprint("worker", place-schedulers+1)
	}
	w.mu.Lock()
	w.processes[place] = p
	w.mu.Unlock()
	w.running.Go(func() {
		defer close(p.exited)
		defer p.kill()
		for err := p.run(ctx); ctx.Err() == nil; err = p.run(ctx) {
			w.note("%s exits, and is started again: %v", p.name, err)
			clock.Sleep(ctx, time.Second)
		}
	})
}

func (p *process) run(ctx context.Context) error {
	w := p.world
	conn, err := redisconn.Open(ctx, redisconn.Private(redisAddress, "").Through(p.dialRedis).OnConnect(ledger.DetectFailover))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	live, err := ledger.Open(ctx, conn.Client)
	if err != nil {
		return err
	}
	record, log := mount{w.disk, p}, w.logger(p.name)
	if p.place >= schedulers {
		p.worker.Store(worker.New(worker.Options{
			Ledger: live, Store: record, Bodies: bodies.NewPacker(record), Name: p.name, Slots: 16,
			Memory: 1 << 30, Grace: 5 * time.Second, Dial: p.dialSite, Log: log,
		}))
		return p.worker.Load().Run(ctx)
	}
	w.mu.Lock()
	s := scheduler.New(scheduler.Options{Ledger: live, Store: record, Memory: record, Config: w.config, Address: p.name, Log: log})
	p.scheduler.Store(s)
	w.mu.Unlock()
	return s.Run(ctx)
}

func (p *process) kill() {
	p.dead.Store(true)
	p.links.reset()
	p.stop()
}
