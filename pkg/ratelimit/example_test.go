package ratelimit_test

import (
	"fmt"
	"time"

	"github.com/heed/heed/pkg/ratelimit"
)

// A real caller sleeps until each turn. This one moves its own clock.
func ExamplePace() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	pace := ratelimit.NewPace(ratelimit.Settings{Start: 10, Ceiling: 10, Concurrency: 4}, ratelimit.Snapshot{}, now)

	for _, o := range []ratelimit.Observation{
		{Signal: ratelimit.Success},
		{Signal: ratelimit.Throttle, Wait: 30 * time.Second},
		{Signal: ratelimit.Success},
	} {
		now = pace.Next(now)
		pace.Take(now, 1, 0)
		fmt.Println("sent at", now.Format("15:04:05.0"))
		o.Sent, o.Received = now, now
		pace.Observe(o)
	}
	for _, c := range pace.Changes() {
		fmt.Printf("%s: now %.0f/s\n", c.Reason, c.Rate)
	}
	// Output:
	// sent at 12:00:00.0
	// sent at 12:00:00.1
	// sent at 12:00:30.1
	// throttling at 10/s: now 7/s
}

func ExampleWindow() {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	volume := ratelimit.NewWindow(time.Hour)
	volume.Add(noon, 150)
	volume.Add(noon.Add(30*time.Minute), 50)

	fmt.Println(volume.Count(noon.Add(45 * time.Minute)))
	fmt.Println(volume.Count(noon.Add(75 * time.Minute)))
	// Output:
	// 200
	// 50
}
