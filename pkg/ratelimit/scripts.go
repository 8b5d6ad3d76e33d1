package ratelimit

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/pkg/breaker"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// callTimeout bounds each call, on a client that honours deadlines.
const callTimeout = 3 * time.Second

var (
	stepsScript = NewScript(bucketFunction() + lua("batch") + lua("bucket") + lua("volume") + lua("acquire") + lua("release") + lua("steps"))
	leaseScript = NewScript(lua("lease"))
)

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// NewScript returns a script for [Limiter.Run], in which body can call the Lua functions that set
// limits, pauses and circuits. heed's scheduler changes them that way, atomically with the check that
// it still leads. The functions may change with any release.
func NewScript(body string) *redis.Script {
	return redis.NewScript(lua("prelude") + breaker.Lua() + lua("limits") + body)
}

// bucketFunction is redis_rate's own script as a Lua function, so that its token buckets run
// inside the gate's one atomic call.
//
// redis_rate does not export its script, so it is captured. Calling Limiter.Allow instead is a round
// trip for each request, where the gate takes hundreds in one: on small pages that costs a fleet a
// third more CPU (see docs/performance.md). It would also spend the pace on requests that another
// limit then stops.
func bucketFunction() string {
	var tap scriptTap
	_, _ = redis_rate.NewLimiter(&tap).Allow(context.Background(), "", redis_rate.PerSecond(1))
	return "local function redis_rate(redis, KEYS, ARGV)\n" + tap.source + "\nend\n"
}

// scriptTap poses as a Redis that knows no scripts, to be handed the source of one.
type scriptTap struct {
	redis.UniversalClient
	source string
}

func (*scriptTap) EvalSha(context.Context, string, []string, ...any) *redis.Cmd {
	return redis.NewCmdResult(nil, redis.ErrNoScript)
}

func (t *scriptTap) Eval(_ context.Context, source string, _ []string, _ ...any) *redis.Cmd {
	t.source = source
	return redis.NewCmdResult(nil, errors.ErrUnsupported)
}

// Run calls a script of [NewScript], and sets the clock by it. args are its ARGV from 2 on. It
// must return a list that starts with its variable micros, and Run returns the rest.
func (l *Limiter) Run(ctx context.Context, script *redis.Script, args ...any) ([]any, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	asked := time.Now()
	reply, err := script.Run(ctx, l.rdb, nil, append([]any{""}, args...)...).Slice()
	if err != nil {
		return nil, fmt.Errorf("calling Redis: %w", err)
	}
	l.clock.set(time.UnixMicro(reply[0].(int64)), asked, time.Now())
	return reply[1:], nil
}
