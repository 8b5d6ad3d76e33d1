package ledger

import (
	"strconv"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/breaker"
)

// Requests that wake late may catch up by one gap, within these bounds: enough to reach a high
// rate, and too little for a slow source to get two back to back.
const minSlack, maxSlack = 20 * time.Millisecond, 50 * time.Millisecond

// slowestRate, one request a year, stands in for a rate of 0, whose gap no script could hold.
const slowestRate = 1.0 / (365 * 24 * 60 * 60)

// tuningArgs is a Tuning as tune.lua reads it. Fractions travel as text, which both engines keep
// exactly.
type tuningArgs struct {
	Source      string        `json:"source"`
	Gap         string        `json:"gap"`
	Burst       string        `json:"burst"`
	Slots       int           `json:"slots"`
	Hold        dispatch.Hold `json:"hold"`
	Circuit     breaker.State `json:"circuit"`
	BarePause   int64         `json:"bare_pause"`
	RetryGap    string        `json:"retry_gap"`
	Reserve     int           `json:"reserve"`
	Volume      int           `json:"volume"`
	Span        int64         `json:"span"`
	Bandwidth   int64         `json:"bandwidth"`
	MaxFailures int           `json:"max_failures"`
	MaxRefusals int           `json:"max_refusals"`
	Pause       int64         `json:"pause,omitzero"`
	Spent       []int64       `json:"spent,omitempty"`
}

func newTuningArgs(t dispatch.Tuning) tuningArgs {
	decimal := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	gap := 1 / max(t.Rate, slowestRate)
	slack := min(max(gap, minSlack.Seconds()), maxSlack.Seconds())
	a := tuningArgs{
		Source: t.Source, Gap: decimal(gap), Burst: decimal(1 + slack/gap), Slots: t.Slots,
		Hold: t.Hold, Circuit: t.Circuit, BarePause: millis(t.BarePause),
		RetryGap: decimal(1 / max(t.RetryRate, slowestRate)), Reserve: t.RetryReserve + 1, // the scheduler plans to the reserve exactly
		Volume: t.Volume, Span: millis(t.VolumeSpan), Bandwidth: t.Bandwidth,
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
