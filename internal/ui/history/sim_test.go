package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
	"github.com/heed/heed/pkg/tasks"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A world is one simulated source, and the attempts that were made at it.
type world struct {
	*rand.Rand
	site     site
	latency  time.Duration
	now      time.Time
	tasks    int
	attempts []*journal.Attempt
	ends     []journal.Event
}

// A site answers with a status, and perhaps a wait.
type site func(w *world, a *journal.Attempt) (int, time.Duration)

func newWorld(seed uint64, s site) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 1)), site: s, latency: 40 * time.Millisecond, now: epoch}
}

func (w *world) task() *journal.Attempt {
	w.tasks++
	url := fmt.Sprintf("https://shop.example/item/%d", w.tasks)
	return &journal.Attempt{ID: tasks.Task{URL: url}.ID(), URL: url, Source: "shop", Number: 1}
}

// send makes an attempt now. A refusal comes back sooner than a page.
func (w *world) send(a *journal.Attempt) *journal.Attempt {
	a.At, a.Duration = w.now, w.latency/20
	a.Status, a.Verdict.Wait = w.site(w, a)
	switch a.Status {
	case 200:
		a.Verdict.Class, a.Duration = classify.OK, time.Duration(float64(w.latency)*(0.5+w.Float64()))
	case 429:
		a.Verdict.Class = classify.Throttled
	case 403:
		a.Verdict.Class = classify.Refused
	case 407:
		a.Verdict.Class = classify.Route
	default:
		a.Verdict.Class = classify.Server
	}
	a.Latency, w.attempts = a.Duration, append(w.attempts, a)
	return a
}

// ask sends n requests at each of some paces in turn, whatever the answers.
func (w *world) ask(n int, paces ...float64) {
	for _, pace := range paces {
		for range n {
			w.send(w.task())
			w.now = w.now.Add(time.Duration(float64(time.Second) / pace * (0.9 + 0.2*w.Float64())))
		}
	}
}

// adapt sends n requests under heed's own pace control.
func (w *world) adapt(n int, ceiling float64) {
	pace := ratelimit.NewPace(ratelimit.Settings{Start: min(2, ceiling), Ceiling: ceiling, Concurrency: 4}, ratelimit.Snapshot{}, w.now)
	w.latency = 4 * time.Millisecond
	for range n {
		w.now = pace.Next(w.now)
		pace.Take(w.now, 1, w.Float64())
		a, signal := w.send(w.task()), ratelimit.Success
		switch a.Status {
		case 429:
			signal = ratelimit.Throttle
		case 503:
			signal = ratelimit.Unavailable
		}
		w.now = w.now.Add(a.Duration)
		pace.Observe(ratelimit.Observation{Sent: a.At, Received: w.now, Latency: a.Latency, Signal: signal, Wait: a.Verdict.Wait})
	}
}

// persist gives each of n tasks up to some attempts.
func (w *world) persist(n, attempts int) {
	for range n {
		first := w.task()
		for number := 1; ; number++ {
			w.now = w.now.Add(time.Second)
			a := w.send(&journal.Attempt{ID: first.ID, URL: first.URL, Source: first.Source, Number: number})
			if a.Status == 200 {
				break
			}
			if a.Progress.Charged.Server = number; number == attempts {
				w.ends = append(w.ends, journal.Event{End: &journal.End{Task: journal.Task{ID: a.ID, Source: a.Source}, Outcome: tasks.Failed}})
				break
			}
		}
	}
}

// history has the attempts in the order of their answers, as a journal does.
func (w *world) history() *history.Source {
	var d history.Digest
	for _, a := range slices.SortedStableFunc(slices.Values(w.attempts), func(a, b *journal.Attempt) int {
		return a.At.Add(a.Duration).Compare(b.At.Add(b.Duration))
	}) {
		d.Add(journal.Event{Attempt: a})
	}
	for _, e := range w.ends {
		d.Add(e)
	}
	return d.Source("shop")
}

func bucket(rate, burst float64, status int, wait time.Duration) site {
	tokens, last := burst, epoch
	return func(w *world, _ *journal.Attempt) (int, time.Duration) {
		if tokens, last = min(burst, tokens+rate*w.now.Sub(last).Seconds()), w.now; tokens < 1 {
			return status, wait
		}
		tokens--
		return 200, 0
	}
}

func windows(quota int, period time.Duration, sayWait bool) site {
	used := map[time.Time]int{}
	return func(w *world, _ *journal.Attempt) (int, time.Duration) {
		start := w.now.Truncate(period)
		switch used[start]++; {
		case used[start] <= quota:
			return 200, 0
		case sayWait:
			return 429, start.Add(period).Sub(w.now)
		}
		return 429, 0
	}
}

func budget(requests int, ban time.Duration) site {
	used, until := 0, epoch
	return func(w *world, _ *journal.Attempt) (int, time.Duration) {
		if used == requests {
			used, until = 0, w.now.Add(ban)
		}
		if w.now.Before(until) {
			return 403, 0
		}
		used++
		return 200, 0
	}
}

func connections(limit int) site {
	return func(w *world, _ *journal.Attempt) (int, time.Duration) {
		open := 0
		for _, a := range w.attempts[max(0, len(w.attempts)-100):] {
			if a.Status == 200 && a.At.Add(a.Duration).After(w.now) {
				open++
			}
		}
		if open >= limit {
			return 429, 0
		}
		return 200, 0
	}
}

func chance(share float64, status int) site {
	return func(w *world, _ *journal.Attempt) (int, time.Duration) {
		if w.Float64() < share {
			return status, 0
		}
		return 200, 0
	}
}

// when fails the attempts that pick picks.
func when(status int, pick func(*world, *journal.Attempt) bool) site {
	return func(w *world, a *journal.Attempt) (int, time.Duration) {
		if pick(w, a) {
			return status, 0
		}
		return 200, 0
	}
}

// through takes some routes in turn, and fails those that are bad.
func through(routes []string, status int, bad ...string) site {
	return when(status, func(w *world, a *journal.Attempt) bool {
		a.Route = routes[w.tasks%len(routes)]
		return slices.Contains(bad, a.Route)
	})
}
