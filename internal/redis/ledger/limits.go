package ledger

import (
	"context"
	"time"

	json "github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

// tuningArgs is a Tuning as tune.lua reads it.
type tuningArgs struct {
	Source      string        `json:"source"`
	Limits      string        `json:"limits"`
	Hold        dispatch.Hold `json:"hold"`
	Groups      string        `json:"groups"`
	Circuit     breaker.State `json:"circuit"`
	Position    string        `json:"position"`
	NextProbe   int64         `json:"next_probe,string"`
	MaxFailures int           `json:"max_failures"`
	MaxRefusals int           `json:"max_refusals"`
	Pause       int64         `json:"pause,omitzero"`
	Span        int64         `json:"span"`
	Spent       []int64       `json:"spent,omitempty"`
}

func newTuningArgs(t dispatch.Tuning) tuningArgs {
	limits := ratelimit.Limits{
		Rate: t.Rate, Slots: t.Slots, BarePause: t.BarePause,
		RetryRate: t.RetryRate, RetryReserve: t.RetryReserve + 1, // the scheduler plans to the reserve exactly
		Volume: t.Volume, VolumeSpan: t.VolumeSpan, Bandwidth: t.Bandwidth,
	}
	position, _ := json.Marshal(t.Position) // its times are the ledger's, and cannot fail
	a := tuningArgs{
		Source: t.Source, Limits: limits.ScriptArg(), Hold: t.Hold, Groups: t.Groups, Span: clock.Milliseconds(t.VolumeSpan),
		Circuit: t.Circuit, Position: string(position), NextProbe: max(t.Position.NextProbe.UnixMilli(), 0),
		MaxFailures: t.MaxFailures, MaxRefusals: t.MaxRefusals,
	}
	if !t.PausedUntil.IsZero() {
		a.Pause = t.PausedUntil.Add(time.Millisecond - 1).UnixMilli()
	}
	for _, b := range t.Spent {
		a.Spent = append(a.Spent, b.End.Add(time.Millisecond-1).UnixMilli(), int64(b.Count))
	}
	return a
}

// PublishLimits states the limits of the fleet's config, by source, and under "" for any other. They
// hold for other programs on this Redis wherever the scheduler has no work, and so has set no gate.
func (l *Ledger) PublishLimits(ctx context.Context, bySource map[string]ratelimit.Limits) error {
	var args []any
	for source, limits := range bySource {
		args = append(args, source, limits.ScriptArg())
	}
	_, err := l.run(ctx, configureScript, args...)
	return err
}
