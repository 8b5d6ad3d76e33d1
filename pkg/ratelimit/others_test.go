package ratelimit

import (
	"testing"
	"time"
)

func TestAPaceThatOthersHelpToFillStillRises(t *testing.T) {
	// It gets every other turn, for a minute.
	rateAfter := func(others int) float64 {
		now := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
		p := NewPace(Settings{Start: 4, Ceiling: 20, Concurrency: 4}, Snapshot{}, now)
		for end := now.Add(time.Minute); now.Before(end); now = now.Add(seconds(2 / p.State(now).Rate)) {
			p.Take(now, 1, 0)
			p.Observe(Observation{Sent: now, Received: now.Add(time.Millisecond), Latency: time.Millisecond, Signal: Success})
			p.CountOthers(others)
		}
		return p.State(now).Rate
	}
	if told, untold := rateAfter(1), rateAfter(0); told < 20 || untold > 10 {
		t.Errorf("the pace came to %.1f/s when told of the others, and %.1f/s when not", told, untold)
	}
}
