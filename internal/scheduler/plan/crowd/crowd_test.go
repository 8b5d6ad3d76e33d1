package crowd_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/scheduler/plan/crowd"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func TestThreeSourcesThrottledAtOnceShareALimit(t *testing.T) {
	var w crowd.Watch
	for _, step := range []struct {
		place, source string
		want          []string
	}{
		{"here", "a", nil}, {"here", "a", nil}, {"there", "x", nil}, {"here", "b", nil},
		{"here", "c", []string{"a", "b", "c"}}, {"here", "d", []string{"d"}}, {"there", "y", nil},
	} {
		if got := w.Throttled(noon, step.place, step.source); !slices.Equal(got, step.want) {
			t.Fatalf("%s at %s gives %v, want %v", step.source, step.place, got, step.want)
		}
	}
	if got := w.Throttled(noon.Add(time.Minute), "here", "e"); got != nil {
		t.Errorf("a throttle a minute later gives %v", got)
	}
}

// alarms plays 5,000 answers from 50 sources at one place, and counts the alarms.
func alarms(seed uint64, throttled func(r *rand.Rand, source int) bool) (n int) {
	var w crowd.Watch
	r := rand.New(rand.NewPCG(seed, 0))
	for i := range 5000 {
		source := r.IntN(50)
		if !throttled(r, source) {
			w.Answered("here")
		} else if together := w.Throttled(noon.Add(time.Duration(i)*10*time.Millisecond), "here", fmt.Sprint(source)); together != nil {
			n++
		}
	}
	return n
}

func TestOnlyASharedLimitRaisesTheAlarm(t *testing.T) {
	var strict, stray, shared int
	for seed := range uint64(20) {
		strict += min(1, alarms(seed, func(_ *rand.Rand, source int) bool { return source < 2 }))
		stray += min(1, alarms(seed, func(r *rand.Rand, _ int) bool { return r.IntN(100) == 0 }))
		shared += min(1, alarms(seed, func(r *rand.Rand, _ int) bool { return r.IntN(8) == 0 }))
	}
	if strict > 0 || stray > 1 || shared < 20 {
		t.Errorf("of 20 runs, %d with two strict hosts had an alarm, %d with stray throttles, and %d with a shared limit", strict, stray, shared)
	}
}
