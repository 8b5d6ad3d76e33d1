package ratelimit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

// A site answers a request with a signal, a latency, and perhaps a wait and a
// quota. Most of the models here wrap another site.
type site func(request) answer

type answer = ratelimit.Observation

type request struct {
	at     time.Time
	since  time.Duration // the start of the run
	random *rand.Rand
}

// spread is log-normal around a median.
func (r request) spread(median time.Duration, sigma float64) time.Duration {
	return time.Duration(float64(median) * math.Exp(sigma*r.random.NormFloat64()))
}

func (r request) answer(s ratelimit.Signal) answer {
	return answer{Signal: s, Latency: r.spread(20*ms, 0.3)}
}

func wholeSeconds(d time.Duration) time.Duration { return (d + second - 1).Truncate(second) }

func healthy(r request) answer { return r.answer(ratelimit.Success) }

func failing(s ratelimit.Signal) site { return func(r request) answer { return r.answer(s) } }

// bucket is a token bucket. Each refusal costs the given number of tokens.
func bucket(rate, burst, refusalCost float64) site {
	var used float64
	var last time.Time
	return func(r request) answer {
		used, last = max(0, used-r.at.Sub(last).Seconds()*rate), r.at
		if used+1 > burst {
			used += refusalCost
			return r.answer(ratelimit.Throttle)
		}
		used++
		return healthy(r)
	}
}

// advertised is a fixed window that tells what is left and, in whole seconds, for how long.
func advertised(limit int, window time.Duration) site {
	var end time.Time
	var used int
	return func(r request) answer {
		if !r.at.Before(end) {
			end, used = r.at.Truncate(window).Add(window), 0
		}
		a := healthy(r)
		if used++; used > limit {
			a.Signal = ratelimit.Throttle
		}
		a.Quota = classify.Quota{Limit: limit, Remaining: max(limit-used, 0), Reset: wholeSeconds(end.Sub(r.at))}
		if a.Quota.Remaining == 0 {
			a.Wait = a.Quota.Reset
		}
		return a
	}
}

// advertisedBucket is a token bucket that tells its tokens and when it will be full.
func advertisedBucket(rate, burst float64) site {
	var used float64
	var last time.Time
	return func(r request) answer {
		used, last = max(0, used-r.at.Sub(last).Seconds()*rate), r.at
		a := r.answer(ratelimit.Throttle)
		if used+1 <= burst {
			used, a.Signal = used+1, ratelimit.Success
		}
		full := time.Duration(used / rate * float64(second))
		a.Quota = classify.Quota{Limit: int(burst), Remaining: int(burst - used), Reset: wholeSeconds(full)}
		if a.Quota.Remaining == 0 {
			a.Wait = a.Quota.Reset
		}
		return a
	}
}

func fixedWindow(limit int, window time.Duration) site {
	return edited(advertised(limit, window), func(_ request, a *answer) { a.Quota, a.Wait = classify.Quota{}, 0 })
}

func slidingWindow(limit int, window time.Duration) site {
	var served []time.Time
	return func(r request) answer {
		for len(served) > 0 && r.at.Sub(served[0]) >= window {
			served = served[1:]
		}
		if len(served) >= limit {
			return r.answer(ratelimit.Throttle)
		}
		served = append(served, r.at)
		return healthy(r)
	}
}

// queue refuses nothing: requests wait for one of its servers.
func queue(servers int, service time.Duration, sigma float64) site {
	free := make([]time.Time, servers)
	return func(r request) answer {
		slices.SortFunc(free, time.Time.Compare)
		if free[0].Before(r.at) {
			free[0] = r.at
		}
		free[0] = free[0].Add(r.spread(service, sigma))
		return answer{Latency: free[0].Sub(r.at)}
	}
}

// busyLoopback is a healthy site on a busy machine. Its latency moves between
// 0.3 and 40 ms in spells, and now and then everything stalls.
func busyLoopback() site {
	var level time.Duration
	var spellEnd, stallEnd time.Time
	return func(r request) answer {
		if r.at.After(spellEnd) {
			level = time.Duration(0.3 * math.Pow(40/0.3, r.random.Float64()) * float64(ms))
			spellEnd = r.at.Add(r.spread(second, 0.5))
			if r.random.IntN(5) == 0 {
				stallEnd = r.at.Add(300 * ms)
			}
		}
		return answer{Latency: max(min(r.spread(level, 0.3), 40*ms), stallEnd.Sub(r.at))}
	}
}

// broken fails every nth request with an error that says nothing of load.
func broken(nth int) site {
	count := 0
	return func(r request) answer {
		if count++; count%nth == 0 {
			return r.answer(ratelimit.Failure)
		}
		return healthy(r)
	}
}

func edited(s site, edit func(request, *answer)) site {
	return func(r request) answer {
		a := s(r)
		edit(r, &a)
		return a
	}
}

// refusingWith replaces a site's throttles by another signal.
func refusingWith(signal ratelimit.Signal, s site) site {
	return edited(s, func(_ request, a *answer) {
		if a.Signal == ratelimit.Throttle {
			a.Signal = signal
		}
	})
}

// slow gives a site another latency.
func slow(median time.Duration, sigma float64, s site) site {
	return edited(s, func(r request, a *answer) { a.Latency = r.spread(median, sigma) })
}

// jittery delays each request on its way by a random time, with that mean. The sender cannot see it.
func jittery(mean time.Duration, s site) site {
	var last time.Time
	return func(r request) answer {
		delay := max(time.Duration(r.random.ExpFloat64()*float64(mean)), last.Sub(r.at))
		r.at = r.at.Add(delay)
		last = r.at
		a := s(r)
		a.Latency += delay
		return a
	}
}

// flaky fails a share of requests at random.
func flaky(share float64, signal ratelimit.Signal, s site) site {
	return func(r request) answer {
		if r.random.Float64() < share {
			return r.answer(signal)
		}
		return s(r)
	}
}

// penalising follows each throttle with a wait, which it states and enforces.
func penalising(wait time.Duration, s site) site {
	var until time.Time
	return func(r request) answer {
		a := r.answer(ratelimit.Throttle)
		if !r.at.Before(until) {
			if a = s(r); a.Signal == ratelimit.Success {
				return a
			}
			until = r.at.Add(wait)
		}
		a.Wait = wholeSeconds(until.Sub(r.at))
		return a
	}
}

// banning refuses everything for ten minutes after so many refusals in one.
func banning(refusals int, s site) site {
	var until time.Time
	tolerance := slidingWindow(refusals, time.Minute)
	return func(r request) answer {
		if r.at.Before(until) {
			return r.answer(ratelimit.Throttle)
		}
		a := s(r)
		if a.Signal != ratelimit.Success && tolerance(r).Signal != ratelimit.Success {
			until = r.at.Add(10 * time.Minute)
		}
		return a
	}
}

// switching is one site until a time, and then another.
func switching(before site, at time.Duration, after site) site {
	return func(r request) answer {
		if r.since < at {
			return before(r)
		}
		return after(r)
	}
}
