package ledger

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/base/clock"
)

// DetectFailover is the OnConnect hook of a fleet's Redis clients. A replica that was promoted, or a server that
// was restarted, may lack the last writes: it would give away slots that are in use, and a term that is not over.
// So the first connection to each new server ends the term and shuts the gates. As every connection asks before
// its first command, nothing gets in ahead of that.
func DetectFailover(ctx context.Context, conn *redis.Conn) error { return noteServer(ctx, conn) }

// A server is a client, or one of its connections.
type server interface {
	redis.Scripter
	Process(context.Context, redis.Cmder) error
}

// noteServer tells the ledger the run_id of the server that has it. One that will not give that is taken on trust.
func noteServer(ctx context.Context, s server) error {
	info := redis.NewInfoCmd(ctx, "info", "server")
	err := s.Process(ctx, info)
	if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
		return err
	}
	id := info.Item("Server", "run_id")
	mode := cmp.Or(info.Item("Server", "redis_mode"), info.Item("Server", "server_mode")) // the second is Valkey's
	if id == "" || mode != "standalone" {
		return nil // the hook is called for Sentinels too
	}
	return failoverScript.Run(ctx, s, nil, "", Format, id, clock.Milliseconds(DoubtLength)).Err()
}
