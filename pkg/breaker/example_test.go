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

// A caller that knows better opens and closes the circuit itself.
func ExampleBreaker_Trip() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	b := breaker.New(breaker.Settings{Cooldown: time.Minute})

	b.Trip(now, "announced maintenance")
	fmt.Println(b.State(now), "for", b.Reason())
	b.Reset()
	fmt.Println(b.State(now))
	// Output:
	// open for announced maintenance
	// closed
}

// An open circuit outlives the process, with its cool-down.
func ExampleBreaker_Snapshot() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	settings := breaker.Settings{Cooldown: time.Minute, MaxCooldown: time.Hour}
	b := breaker.New(settings)
	b.Trip(now, "no answer")
	b.Record(breaker.Result{Generation: b.Generation(), Probe: true, Failed: true}, b.NextProbe())

	restarted := breaker.New(settings)
	restarted.Restore(b.Snapshot())
	fmt.Println(restarted.FailedProbes(), "failed; the next is at", restarted.NextProbe().Format(time.TimeOnly))
	// Output: 1 failed; the next is at 12:03:00
}

func ExampleBreaker_Configure() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	b := breaker.New(breaker.Settings{Failures: 5, Cooldown: time.Minute})
	b.Configure(breaker.Settings{Failures: 1, Cooldown: time.Minute})

	b.Record(breaker.Result{Generation: b.Generation(), Failed: true}, now)
	fmt.Println(b.State(now))
	// Output: open
}
