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
//
// A server is known by its run_id. One that will not tell it is taken on trust.
func DetectFailover(ctx context.Context, conn *redis.Conn) error {
	info := conn.InfoMap(ctx, "server")
	if _, refused := errors.AsType[redis.Error](info.Err()); info.Err() != nil && !refused {
		return info.Err()
	}
	id := info.Item("Server", "run_id")
	mode := cmp.Or(info.Item("Server", "redis_mode"), info.Item("Server", "server_mode")) // the second is Valkey's
	if id == "" || mode != "standalone" {                                                 // the hook is called for Sentinels too
		return nil
	}
	return failoverScript.Run(ctx, conn, nil, "", Format, id, clock.Milliseconds(leaseAbort)).Err()
}
