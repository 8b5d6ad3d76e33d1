package ledger

import (
	"context"
	"embed"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/pkg/ratelimit"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// The ledger's own keys, beside those that ratelimit's prelude.lua lists:
//
//	heed:documents   hash   key -> a config, or a job's rules
//	heed:catching_up flag   a standby is still reading the store
//	heed:jobs        text   the names of the running jobs, between spaces
//	heed:led         flag   a term has settled since Redis was last empty, or failed over
//	heed:server      text   the run_id of the server that has had the ledger last
//	heed:leader      hash   the active scheduler: owner, term, address, tick
var (
	exchangeScript  = script("tune", "exchange")
	leadScript      = script("lead")
	extendScript    = script("extend")
	settledScript   = script("settled")
	failoverScript  = script("failover")
	forceScript     = script("force")
	configureScript = script("configure")
)

func script(files ...string) *redis.Script {
	var body []byte
	for _, name := range files {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		body = append(body, text...)
	}
	return ratelimit.NewScript(string(body))
}

// A reply is what a script returned after the time. A missing item reads as the zero value.
type reply []any

func (l *Ledger) run(ctx context.Context, script *redis.Script, args ...any) (reply, error) {
	return l.limiter.Run(ctx, script, args...)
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
