// Package ledger keeps in Redis what is live in a fleet: who leads, the tickets that are released or
// running, and the reports that have yet to reach the journal. The sources' gates and the workers'
// leases are those of package ratelimit.
//
// A ticket moves one way, each step in a script that is safe to run twice:
//
//	released → running → reported
//	    ↓         ↓
//	revoked      lost
//
// It leaves by exactly one of those three ends. The store, not the ledger, is the record: a Redis
// that comes back empty or rewound ends the scheduler's Term, and the next one rebuilds it.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/ratelimit"
)

// Format is the version of the keys in Redis.
const Format = 1

const (
	formatKey    = "heed:format"
	documentsKey = "heed:documents"
)

// ErrFormat means that Redis holds a ledger which this release cannot read.
var ErrFormat = errors.New("unknown ledger format")

// A Ledger is a connection to a fleet's shared state. It is safe for concurrent use.
type Ledger struct {
	rdb     redis.UniversalClient
	limiter *ratelimit.Limiter
	peers   Peers
}

// Open checks the ledger's format, and sets the clock by it. The client must not re-send commands
// by itself, and must honour context deadlines.
func Open(ctx context.Context, rdb redis.UniversalClient) (*Ledger, error) {
	l := &Ledger{rdb: rdb, limiter: ratelimit.NewLimiter(rdb), peers: noPeers{}}
	if err := l.checkFormat(ctx); err != nil {
		return nil, err
	}
	if _, err := l.run(ctx, forceScript, "PING"); err != nil {
		return nil, fmt.Errorf("reading Redis's clock: %w", err)
	}
	return l, nil
}

func (l *Ledger) checkFormat(ctx context.Context) error {
	found, err := l.rdb.Get(ctx, formatKey).Result()
	if errors.Is(err, redis.Nil) {
		found, err = strconv.Itoa(Format), l.rdb.SetNX(ctx, formatKey, Format, 0).Err()
	}
	if err != nil {
		return fmt.Errorf("reading the ledger's format: %w", err)
	}
	if found != strconv.Itoa(Format) {
		return fmt.Errorf("%w: Redis holds format %q and this heed reads %d; upgrade heed", ErrFormat, found, Format)
	}
	return nil
}

// Redis is the client that the ledger was opened with.
func (l *Ledger) Redis() redis.UniversalClient { return l.rdb }

// Now is the time by Redis's clock, which the whole fleet goes by. It makes no call.
func (l *Ledger) Now() time.Time { return l.limiter.Now() }

// Full reports whether Redis has used nine tenths of its maxmemory. A Redis that will not say is
// taken to have room.
func (l *Ledger) Full(ctx context.Context) bool {
	info := redis.NewInfoCmd(ctx, "info", "memory")
	if l.rdb.Process(ctx, info) != nil {
		return false
	}
	used, _ := strconv.ParseFloat(info.Item("Memory", "used_memory"), 64)
	limit, _ := strconv.ParseFloat(info.Item("Memory", "maxmemory"), 64)
	return limit > 0 && used >= 0.9*limit
}

// Publish makes a config or a job's rules readable by workers, under its DocumentKey, until an
// Orders.Keep leaves it out.
func (l *Ledger) Publish(ctx context.Context, text []byte) error {
	_, err := l.run(ctx, forceScript, "HSET", documentsKey, dispatch.DocumentKey(text), text)
	return err
}

// Document reads what Publish wrote.
func (l *Ledger) Document(ctx context.Context, key string) ([]byte, error) {
	text, err := l.rdb.HGet(ctx, documentsKey, key).Bytes()
	if err != nil {
		return nil, fmt.Errorf("reading document %s from the ledger: %w", key, err)
	}
	return text, nil
}
