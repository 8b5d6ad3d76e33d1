package ratelimit_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

func below(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// arbitrary is an answer that follows no model of a site.
func arbitrary(r *rand.Rand, trouble float64) answer {
	a := answer{Latency: below(r, 50*ms)}
	if r.Float64() < trouble {
		a.Signal, a.Latency = ratelimit.Signal(r.IntN(int(ratelimit.Neutral)+1)), below(r, 5*second)
	}
	if r.Float64() < trouble/4 {
		a.Wait = below(r, 10*minute)
	}
	if r.Float64() < trouble/4 {
		a.Quota = classify.Quota{Limit: r.IntN(100), Remaining: r.IntN(100), Reset: below(r, minute), Window: below(r, minute)}
	}
	return a
}

func TestCeilingAndWaitsHoldWhateverIsAnswered(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := ratelimit.Settings{Start: 100 * r.Float64(), Ceiling: 0.01 + 100*r.Float64(), Concurrency: 1 + r.IntN(16), Jitter: float64(r.IntN(3)) / 2}
		p := ratelimit.NewPace(s, ratelimit.Snapshot{Limit: float64(r.IntN(2)) * 200 * r.Float64()}, epoch)
		trouble := r.Float64() * r.Float64()
		now, waitEnd := epoch, epoch
		var drained time.Time // when a bucket that leaks at the ceiling is empty
		var inFlight []time.Time
		gap := time.Duration(float64(second) / s.Ceiling)

		for step := range 2000 {
			switch n := len(inFlight); {
			case r.IntN(200) == 0:
				p.Configure(s)
			case n == 0 || n < s.Concurrency && r.IntN(2) == 0:
				turn := p.Next(now)
				if turn.Before(now) || turn.Before(waitEnd) {
					t.Fatalf("seed %d step %d: a turn at %s, with a wait until %s", seed, step, turn, waitEnd)
				}
				if drained.Sub(turn) > gap+time.Microsecond {
					t.Fatalf("seed %d step %d: more than one request ahead of the ceiling", seed, step)
				}
				drained = slices.MaxFunc([]time.Time{drained, turn}, time.Time.Compare).Add(gap)
				p.Take(turn, 2*r.Float64(), r.Float64())
				now, inFlight = turn, append(inFlight, turn)
			case r.IntN(20) == 0:
				p.Cancel()
				inFlight = inFlight[1:]
			default:
				i, a := r.IntN(n), arbitrary(r, trouble)
				a.Sent, a.Received = inFlight[i], now
				p.Observe(a)
				inFlight = slices.Delete(inFlight, i, i+1)
				if end := now.Add(a.Wait); end.After(waitEnd) {
					waitEnd = end
				}
			}
			state := p.State(now)
			if !(state.Rate > 0 && state.Rate <= s.Ceiling && state.Limit >= 0) || state.Concurrency < 1 || state.Concurrency > s.Concurrency {
				t.Fatalf("seed %d step %d: %+v is outside %+v", seed, step, state, s)
			}
			if waitEnd.After(now) && (state.PausedUntil.Before(waitEnd) || p.Snapshot().PausedUntil.Before(waitEnd)) {
				t.Fatalf("seed %d step %d: a wait until %s was shortened to %s", seed, step, waitEnd, state.PausedUntil)
			}
		}
	}
}
