// Package queue moves tickets from the scheduler to the workers, in Asynq tasks of [tasks.TypeFetch].
//
// Each worker has a queue of its own, so the scheduler chooses who sends what. Delivery is at most a
// hint: a ticket that never arrives is revoked, and one that arrives twice passes the gate once.
package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

const (
	queuePrefix = "heed-"
	// sendsAtOnce leaves a few of the pool's connections for renewals.
	sendsAtOnce = 20
)

func queueOf(holder string) string { return queuePrefix + holder }

// A Sender is the scheduler's end. It is safe for concurrent use.
type Sender struct {
	rdb       redis.UniversalClient
	client    atomic.Pointer[asynq.Client]
	inspector *asynq.Inspector
}

// NewSender sends through rdb, which stays the caller's to close.
func NewSender(rdb redis.UniversalClient) *Sender {
	s := &Sender{rdb: rdb, inspector: asynq.NewInspectorFromRedisClient(rdb)}
	s.client.Store(asynq.NewClientFromRedisClient(rdb))
	return s
}

// Send queues tickets for one worker.
func (s *Sender) Send(ctx context.Context, holder string, tickets []ticket.Ticket) error {
	task, err := tasks.NewFetch(tickets)
	if err != nil {
		return err
	}
	_, err = s.client.Load().EnqueueContext(ctx, task, asynq.Queue(queueOf(holder)))
	return err
}

// SendAll queues each worker's tickets, and returns the first error. Asynq has no batch enqueue, so
// the calls are made side by side.
func (s *Sender) SendAll(ctx context.Context, byHolder map[string][]ticket.Ticket) error {
	var sends errgroup.Group
	sends.SetLimit(sendsAtOnce)
	for holder, tickets := range byHolder {
		sends.Go(func() error { return s.Send(ctx, holder, tickets) })
	}
	return sends.Wait()
}

// Tidy deletes the tasks that Asynq has archived, and the queues of workers that have gone. Asynq
// keeps a few counters of a deleted queue, but a new worker takes a name that is free, so they do not add up.
func (s *Sender) Tidy(ctx context.Context, holders func(context.Context) ([]string, error)) error {
	queues, err := s.inspector.Queues()
	if err != nil {
		return err
	}
	var failures []error
	for _, queue := range queues {
		if strings.HasPrefix(queue, queuePrefix) && ctx.Err() == nil {
			failures = append(failures, s.tidy(ctx, queue, holders))
		}
	}
	_, err = s.inspector.Servers() // listing them drops the heartbeats that have run out
	return errors.Join(append(failures, err)...)
}

// tidy asks who holds a lease just before it deletes, so that a worker that has joined meanwhile loses nothing.
func (s *Sender) tidy(ctx context.Context, queue string, holders func(context.Context) ([]string, error)) error {
	active, err := s.inspector.ListActiveTasks(queue, asynq.PageSize(1))
	if err != nil {
		return err
	}
	leased, err := holders(ctx)
	switch {
	case err != nil:
		return err
	case slices.Contains(leased, strings.TrimPrefix(queue, queuePrefix)):
		_, err = s.inspector.DeleteAllArchivedTasks(queue)
		return err
	case len(active) > 0:
		return s.archiveOrphans(queue) // a later Tidy deletes the queue
	}
	err = s.inspector.DeleteQueue(queue, true)
	s.client.Store(asynq.NewClientFromRedisClient(s.rdb)) // a client lists each queue only once
	return err
}

// archiveOrphans ends the tasks that a killed worker left active. Only a server of their queue does
// that, as it starts, and only a minute after their worker's last heartbeat.
func (s *Sender) archiveOrphans(queue string) error {
	retired := make(chan struct{})
	server := asynq.NewServerFromRedisClient(unsubscribed{s.rdb, retired}, asynq.Config{
		Queues: map[string]int{queue: 1}, Concurrency: 1, TaskCheckInterval: briskPoll, LogLevel: asynq.FatalLevel,
	})
	err := server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { return nil }))
	close(retired)
	briefly(server.Shutdown)
	return err
}
