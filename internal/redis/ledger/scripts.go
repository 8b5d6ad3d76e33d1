package ledger

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	gateScript     = join(bucketFunction(), lua("bucket"), lua("volume"), lua("enter"), lua("leave"), lua("visit"), lua("gate"))
	exchangeScript = join(lua("tune"), lua("exchange"))
	leaseScript    = join(lua("lease"))
	leadScript     = join(lua("lead"))
	extendScript   = join(lua("extend"))
	forceScript    = join(lua("force"))
)

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func join(parts ...string) *redis.Script {
	return redis.NewScript(lua("prelude") + strings.Join(parts, "\n"))
}

// bucketFunction is redis_rate's own script as a Lua function, so that its token buckets run
// inside the gate's one atomic call.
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

// A reply is what a script returned after the time. A missing item reads as the zero value.
type reply []any

// run calls a script. Each takes the time first, and returns the time first.
func (l *Ledger) run(ctx context.Context, script *redis.Script, args ...any) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	override := ""
	if l.fixed != nil {
		override = strconv.FormatInt(l.fixed().UnixMicro(), 10)
	}
	asked := time.Now()
	items, err := script.Run(ctx, l.rdb, nil, append([]any{override}, args...)...).Slice()
	if err != nil {
		return nil, fmt.Errorf("the ledger: %w", err)
	}
	l.clock.set(time.UnixMicro(reply(items).number(0)), asked, time.Now())
	return items[1:], nil
}

func item[T any](r reply, i int) (value T) {
	if i < len(r) {
		value, _ = r[i].(T)
	}
	return value
}

func (r reply) number(i int) int64 { return item[int64](r, i) }
func (r reply) text(i int) string  { return item[string](r, i) }

func (r reply) texts(i int) []string {
	list := reply(item[[]any](r, i))
	texts := make([]string, len(list))
	for j := range list {
		texts[j] = list.text(j)
	}
	return texts
}

// millis rounds up, so that no wait is shortened.
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}
