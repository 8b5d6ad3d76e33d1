package ledger

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// A lossy hook lets the next script run, and drops its reply.
type lossy struct {
	testClock
	armed atomic.Bool
}

func (l *lossy) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if err == nil && strings.Contains(fmt.Sprintf("%s", cmd.Args()), `"tick"`) && l.armed.Swap(false) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
}

func TestExchangeOutlivesALostReply(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		var hook lossy
		r.rdb.AddHook(&hook)
		kept, revoked := ticket.Token{Serial: "kept"}, ticket.Token{Serial: "revoked"}
		_, err := r.term.Exchange(r.Context(), dispatch.Orders{Release: []ticket.Token{revoked}})
		r.must(err)
		hook.armed.Store(true)
		news, err := r.term.Exchange(r.Context(), dispatch.Orders{Release: []ticket.Token{kept}, Revoke: []ticket.Token{revoked}})
		if err != nil || hook.armed.Load() || !slices.Equal(news.Revoked, []ticket.Token{revoked}) {
			r.Fatalf("got %+v, %v", news, err)
		}
		news, err = r.term.Exchange(r.Context(), dispatch.Orders{Revoke: []ticket.Token{kept, revoked}})
		if err != nil || !slices.Equal(news.Revoked, []ticket.Token{kept}) {
			r.Fatalf("next got %+v, %v", news, err)
		}
	})
}
