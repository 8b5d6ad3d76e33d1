package ratelimit_test

import (
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

// run is what a site saw in each second, and what the controllers did.
type run struct {
	seconds  []tally
	cuts     int // and other changes
	openings int // of the circuit
}

type tally struct {
	served, refused int
	latency         time.Duration // summed over those served
}

func (t *tally) add(o ratelimit.Observation) {
	if o.Signal != ratelimit.Success {
		t.refused++
		return
	}
	t.served++
	t.latency += o.Latency
}

func (r run) between(from, to time.Duration) (sum tally) {
	for _, t := range r.seconds[from/second : to/second] {
		sum.served += t.served
		sum.refused += t.refused
		sum.latency += t.latency
	}
	return sum
}

// used is the percentage of a limit that was served between two times.
func (r run) used(limit float64, from, to time.Duration) float64 {
	return 100 * float64(r.between(from, to).served) / (limit * (to - from).Seconds())
}

func (t tally) refusedPercent() float64 {
	return 100 * float64(t.refused) / float64(t.served+t.refused)
}
