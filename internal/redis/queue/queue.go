// Package queue moves tickets from the scheduler to the workers, through Asynq.
//
// Each worker has a queue of its own, so the scheduler chooses who sends what, and one Asynq task
// carries all the tickets that were released to a worker together. Delivery is at most a hint: a
// ticket that never arrives is revoked, and one that arrives twice passes the gate once.
package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	json "github.com/goccy/go-json"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/wire/ticket"
)

// Format is the version of the payload.
const Format = 1

const (
	taskType    = "heed:tickets"
	queuePrefix = "heed-"
	pollEvery   = 30 * time.Millisecond

	// A queue that has been empty for dozeAfter is asked only every dozeFor, well within a ticket's life.
	dozeAfter = 3 * time.Second
	dozeFor   = 250 * time.Millisecond
)

type payload struct {
	Format  int             `json:"format"`
	Tickets []ticket.Ticket `json:"tickets"`
}

func queueOf(holder string) string { return queuePrefix + holder }

// A Sender is the scheduler's end.
type Sender struct {
	rdb    redis.UniversalClient
	client *asynq.Client
}

// NewSender sends through rdb, which stays the caller's to close.
func NewSender(rdb redis.UniversalClient) *Sender {
	return &Sender{rdb, asynq.NewClientFromRedisClient(rdb)}
}

// Send queues tickets for one worker.
func (s *Sender) Send(ctx context.Context, holder string, tickets []ticket.Ticket) error {
	text, err := json.Marshal(payload{Format, tickets})
	if err != nil {
		return err
	}
	_, err = s.client.EnqueueContext(ctx, asynq.NewTask(taskType, text), asynq.Queue(queueOf(holder)), asynq.MaxRetry(0))
	return err
}

// Tidy deletes all that Asynq keeps for workers that have gone. It scans the whole keyspace, and
// only then asks who holds a lease, so a worker that joins meanwhile loses nothing. Asynq's own
// DeleteQueue refuses a queue with an active task, which is just what a killed worker leaves.
func (s *Sender) Tidy(ctx context.Context, holders func(context.Context) ([]string, error)) error {
	scan := s.rdb.Scan(ctx, 0, "asynq:{"+queuePrefix+"*}:*", 1000).Iterator()
	keys := slices.Collect(scan.Vals(ctx))
	queues, err := s.rdb.SMembers(ctx, "asynq:queues").Result()
	if err := errors.Join(scan.Err(), err); err != nil {
		return err
	}
	leased, err := holders(ctx)
	if err != nil {
		return err
	}
	abandoned := func(queue string) bool {
		holder, ours := strings.CutPrefix(queue, queuePrefix)
		return ours && !slices.Contains(leased, holder)
	}

	batch := s.rdb.Pipeline()
	for _, key := range keys {
		if queue, _, _ := strings.Cut(strings.TrimPrefix(key, "asynq:{"), "}"); abandoned(queue) {
			batch.Del(ctx, key)
		}
	}
	for _, queue := range queues {
		if abandoned(queue) {
			batch.SRem(ctx, "asynq:queues", queue)
		}
	}
	// Only Asynq's Inspector drops heartbeats that have run out.
	now := strconv.FormatInt(time.Now().Unix(), 10)
	batch.ZRemRangeByScore(ctx, "asynq:servers", "-inf", now)
	batch.ZRemRangeByScore(ctx, "asynq:workers", "-inf", now)
	_, err = batch.Exec(ctx)
	return err
}

// Listen passes each ticket for holder to take, which must not block. Once stop has returned, which
// takes a second at most, take is not called again.
func Listen(rdb redis.UniversalClient, holder string, log *slog.Logger, take func(*ticket.Ticket)) (stop func(), err error) {
	client := &patient{UniversalClient: rdb}
	client.stir()
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Queues:            map[string]int{queueOf(holder): 1},
		Concurrency:       4,
		TaskCheckInterval: pollEvery,
		LogLevel:          asynq.FatalLevel, // the lease reports a lost Redis, once
	})
	var taking sync.RWMutex // stop locks it for good
	err = server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		if !taking.TryRLock() {
			return nil
		}
		defer taking.RUnlock()
		client.stir()
		tickets, err := decode(task.Payload())
		if err != nil {
			log.Error("tickets refused", "error", err)
		}
		for i := range tickets {
			take(&tickets[i])
		}
		return nil // an error would only fill Asynq's archive
	}))
	return sync.OnceFunc(func() {
		shutDown(server)
		taking.Lock()
	}), err
}

// shutDown leaves Asynq to finish alone if Redis has hung: each of its last calls would wait out a
// timeout, and its subscription has none.
func shutDown(server *asynq.Server) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		server.Shutdown()
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

func decode(text []byte) ([]ticket.Ticket, error) {
	var p payload
	err := json.Unmarshal(text, &p)
	switch {
	case p.Format > Format:
		return nil, fmt.Errorf("the scheduler sends format %d and this worker reads %d; upgrade it", p.Format, Format)
	case err != nil:
		return nil, err
	}
	return p.Tickets, nil
}

// patient slows Asynq's polling, which has one fixed pace and none at all after an error: it would be
// most of an idle fleet's work, and spin for as long as Redis was away.
type patient struct {
	redis.UniversalClient
	stirred atomic.Pointer[time.Time] // when tickets last came
}

func (p *patient) stir() { p.stirred.Store(new(time.Now())) }

func (p *patient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	cmd := p.UniversalClient.EvalSha(ctx, sha, keys, args...)
	switch err := cmd.Err(); {
	case errors.Is(err, redis.Nil):
		if time.Since(*p.stirred.Load()) > dozeAfter {
			time.Sleep(dozeFor)
		}
	case err != nil && !redis.HasErrorPrefix(err, "NOSCRIPT"):
		time.Sleep(3 * pollEvery)
	}
	return cmd
}
