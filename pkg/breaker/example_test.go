package breaker_test

import (
	"fmt"
	"time"

	"github.com/heed/heed/pkg/breaker"
)

func Example() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	b := breaker.New(breaker.Settings{Failures: 3, Successes: 1, Cooldown: 5 * time.Second, MaxCooldown: time.Minute})

	for _, failed := range []bool{true, true, true, true, false} {
		if b.State(now) == breaker.Open {
			now = b.NextProbe() // a real caller sleeps
		}
		result := breaker.Result{Generation: b.Generation(), Probe: b.State(now) == breaker.HalfOpen, Failed: failed}
		if change, moved := b.Record(result, now); moved {
			fmt.Printf("%s %s: %s\n", now.Format(time.TimeOnly), change.To, change.Reason)
		}
	}
	fmt.Println("share of the pace:", b.Share(now))
	// Output:
	// 12:00:00 open: 3 requests in a row failed
	// 12:00:05 open: probe 1 failed; the next is in 10s
	// 12:00:15 closed: a probe succeeded
	// share of the pace: 0.1
}
