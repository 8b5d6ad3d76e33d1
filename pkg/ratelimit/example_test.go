package ratelimit_test

import (
	"encoding/json"
	"fmt"
	"log"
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

// A pause and a learned limit outlive the process.
func ExamplePace_Snapshot() {
	now, settings := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), ratelimit.Settings{Start: 10}
	pace := ratelimit.NewPace(settings, ratelimit.Snapshot{}, now)
	pace.Take(now, 1, 0)
	pace.Observe(ratelimit.Observation{Sent: now, Received: now, Signal: ratelimit.Throttle, Wait: time.Hour})

	now = now.Add(time.Minute)
	restarted := ratelimit.NewPace(settings, pace.Snapshot(), now)
	fmt.Println("paused until", restarted.State(now).PausedUntil.Format(time.TimeOnly))
	// Output: paused until 13:00:00
}

func ExamplePace_Configure() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	pace := ratelimit.NewPace(ratelimit.Settings{Start: 10, Concurrency: 4}, ratelimit.Snapshot{}, now)
	pace.Configure(ratelimit.Settings{Start: 2, Ceiling: 5, Concurrency: 2})

	state := pace.State(now)
	fmt.Printf("%g/s, %d at once\n", state.Rate, state.Concurrency)
	// Output: 5/s, 2 at once
}

// A turn that goes unused still leaves its gap.
func ExamplePace_Cancel() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	pace := ratelimit.NewPace(ratelimit.Settings{Start: 2}, ratelimit.Snapshot{}, now)
	pace.Take(now, 1, 0)
	pace.Cancel()
	fmt.Println(pace.Next(now).Sub(now))
	// Output: 500ms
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

// The buckets tell when a spent budget has room again, also after a restart.
func ExampleWindow_Buckets() {
	volume := ratelimit.NewWindow(64 * time.Minute)
	volume.Add(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), 200)
	saved, err := json.Marshal(volume)
	if err != nil {
		log.Panic(err)
	}

	var loaded ratelimit.Window
	if err := json.Unmarshal(saved, &loaded); err != nil {
		log.Panic(err)
	}
	for _, b := range loaded.Buckets() {
		fmt.Println(b.Count, "count until", b.End.Add(loaded.Span()).Format(time.TimeOnly))
	}
	// Output: 200 count until 13:05:00
}
