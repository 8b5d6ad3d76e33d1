package queue

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// A queue that has been empty for idleAfter is polled slowly, though well within a ticket's life.
	briskPoll, idlePoll = 30 * time.Millisecond, 300 * time.Millisecond
	idleAfter           = 3 * time.Second
	restartAfter        = 150 * time.Millisecond

	// mostActive is only for Asynq's sake: the scheduler bounds what a worker has in hand.
	mostActive = 1 << 14
	// longestDrain is how long a server that has been replaced keeps its tasks active. It then
	// queues them again, and they are dropped as second deliveries.
	longestDrain = 10 * time.Minute
)

// A listener runs one Asynq server after another on a worker's queue. A server polls at one fixed
// pace, and with no rest at all after an error. So it is replaced when the queue falls idle or wakes,
// and stopped for a moment when Redis fails.
type listener struct {
	rdb   redis.UniversalClient
	queue string
	log   *slog.Logger
	work  func(*ticket.Ticket)
	pool  pool

	arrived background.Signal
	working slow.Mutex     // each handler shares it, and stop locks it for good
	polling sync.WaitGroup // the servers that may still take a task
	serving sync.WaitGroup // and those that have yet to shut down
}

// Listen calls work for each ticket that is sent to holder, on a goroutine of its own. A task is
// active until work has returned for all of its tickets. stop waits for those calls, and at most a
// second more. None begins afterwards.
func Listen(rdb redis.UniversalClient, holder string, log *slog.Logger, work func(*ticket.Ticket)) (stop func()) {
	l := &listener{rdb: rdb, queue: queueOf(holder), log: log, work: work, pool: make(pool), arrived: background.NewSignal()}
	stopRunning := background.Start(context.Background(), l.run)
	return sync.OnceFunc(func() {
		stopRunning()
		briefly(l.polling.Wait)
		l.working.Lock()
		close(l.pool)
		briefly(l.serving.Wait)
	})
}

func (l *listener) run(ctx context.Context) {
	for poll := briskPoll; ctx.Err() == nil; {
		failed, retired := background.NewSignal(), make(chan struct{})
		server := l.start(poll, failed, retired)
		next, healthy := l.watch(ctx, poll, failed)
		close(retired)
		l.retire(server)
		if !healthy {
			clock.Sleep(ctx, restartAfter)
		}
		poll = next
	}
}

// start returns a server that raises failed at each error. retired must be closed before its Shutdown.
func (l *listener) start(poll time.Duration, failed background.Signal, retired <-chan struct{}) *asynq.Server {
	server := asynq.NewServerFromRedisClient(unsubscribed{l.rdb, retired}, asynq.Config{
		Queues: map[string]int{l.queue: 1}, Concurrency: mostActive, TaskCheckInterval: poll, ShutdownTimeout: longestDrain,
		Logger: errorWatch{failed}, LogLevel: asynq.ErrorLevel,
		DelayedTaskCheckInterval: time.Hour, JanitorInterval: time.Hour, // no task is delayed, or kept once done
	})
	_ = server.Start(l) // it fails only if started twice
	return server
}

// watch returns when a server that polls at this pace must go, with the pace of the next.
func (l *listener) watch(ctx context.Context, poll time.Duration, failed background.Signal) (next time.Duration, healthy bool) {
	for {
		var idle <-chan time.Time
		if poll == briskPoll {
			idle = time.After(idleAfter)
		}
		select {
		case <-ctx.Done():
			return poll, true
		case <-failed:
			return poll, false
		case <-idle:
			return idlePoll, true
		case <-l.arrived:
			if poll == idlePoll {
				return briskPoll, true
			}
		}
	}
}

// retire has a server take no more tasks, and shut down once those that it has are done.
func (l *listener) retire(server *asynq.Server) {
	l.polling.Add(1)
	l.serving.Go(func() {
		server.Stop()
		l.polling.Done()
		server.Shutdown()
	})
}

// ProcessTask implements asynq.Handler. It returns no error, which would only fill Asynq's archive.
func (l *listener) ProcessTask(_ context.Context, task *asynq.Task) error {
	open := l.working.TryRLock()
	if !open {
		return nil
	}
	defer l.working.RUnlock()
	l.arrived.Raise()
	tickets, err := tasks.ParseFetch[ticket.Ticket](task.Payload())
	if err != nil {
		l.log.Error("tickets refused", "error", err)
	}
	var inHand sync.WaitGroup
	inHand.Add(len(tickets))
	for i := range tickets {
		l.pool.start(func() {
			defer inHand.Done()
			l.work(&tickets[i])
		})
	}
	inHand.Wait()
	return nil
}

// briefly leaves Asynq to finish alone if Redis has hung: each of its last calls would wait out a
// timeout.
func briefly(wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	select {
	case <-done:
	case <-time.After(500 * time.Millisecond):
	}
}

// errorWatch is an asynq.Logger that only signals errors. The lease reports a lost Redis, once.
type errorWatch struct{ failed background.Signal }

func (errorWatch) Debug(...any)   {}
func (errorWatch) Info(...any)    {}
func (errorWatch) Warn(...any)    {}
func (w errorWatch) Error(...any) { w.failed.Raise() }
func (w errorWatch) Fatal(...any) { w.failed.Raise() }

// unsubscribed keeps an Asynq server from listening for cancellations, which heed does not use. One that listens
// panics when its client is closed, and a process that is stopping cannot wait for it while Redis hangs.
type unsubscribed struct {
	redis.UniversalClient
	retired <-chan struct{}
}

// Subscribe fails, but not until the server is retired, when the error that it logs no longer counts against it.
func (u unsubscribed) Subscribe(ctx context.Context, _ ...string) *redis.PubSub {
	<-u.retired
	closed := u.UniversalClient.Subscribe(ctx) // with no channels, it does not connect
	_ = closed.Close()
	return closed
}
