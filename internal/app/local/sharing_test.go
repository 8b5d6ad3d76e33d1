package local

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/wire/dispatch"
)

type alone struct{ ledger.Peers }

func (alone) Exchange(dispatch.Orders) map[string]int { return nil }

func TestARunSaysWhenMoreSourcesAreHeldBackThanItNames(t *testing.T) {
	for held, wantMore := range map[int]int{maxReminders: 0, maxReminders + 3: 1} {
		var said strings.Builder
		r := &reminder{Peers: alone{}, log: slog.New(slog.NewTextHandler(&said, nil)), pending: map[string]string{}}
		var orders dispatch.Orders
		for i := range held {
			source := fmt.Sprintf("shop%d.test", i)
			r.pending[source] = "it was down"
			orders.Tune = append(orders.Tune, dispatch.Tuning{Source: source})
		}
		r.Exchange(orders)
		r.Exchange(orders)
		if text := said.String(); strings.Count(text, "source forget") != maxReminders || strings.Count(text, "more sources") != wantMore {
			t.Errorf("of %d sources it said:\n%s", held, text)
		}
	}
}
