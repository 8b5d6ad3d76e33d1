package telemetry

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

func TestAFloodOfFailuresIsLoggedInPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := newLogger(slog.New(slog.NewTextHandler(&out, nil)))
		attempt := func(class classify.Class) {
			l.Attempted(observer.Attempted{TraceID: "abc", Attempt: &journal.Attempt{
				URL: "https://ann:hunter2@shop.example/", Verdict: classify.Verdict{Class: class},
			}})
		}
		for range lineBurst + 500 {
			attempt(classify.OK)
			attempt(classify.Server)
		}
		l.Changed(journal.Change{Source: "shop", Kind: journal.ChangeCircuitOpen})
		time.Sleep(time.Second)
		attempt(classify.Server)
		ctx, stop := context.WithCancel(t.Context())
		stop()
		l.run(ctx)

		for text, want := range map[string]int{"trace_id=abc": lineBurst + 1, "left_out=500": 1, "kind=circuit_open": 1, "hunter2": 0, "next_at": 0} {
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%s is logged %d times, want %d", text, got, want)
			}
		}
	})
}
