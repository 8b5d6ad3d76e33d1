package ratelimit_test

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	ms        = time.Millisecond
	second    = time.Second
	lookahead = 100 * ms
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// fleet drives a Pace and a Breaker against a modelled site in virtual time, as heed's
// scheduler, gate and workers do. Turns are taken ahead of their time, the gate
// enforces the latest state and pauses at once on a throttle, and observations
// come late and out of order. It always has work.
type fleet struct {
	site    site
	pace    *ratelimit.Pace
	circuit *breaker.Breaker
	random  *rand.Rand
	start   time.Time
	now     time.Time
	agenda  agenda

	// The scheduler.
	outstanding int
	throughput  float64   // observations a second, fading
	observed    time.Time // when the last one came
	alarm       time.Time
	throttling  bool // nothing has been served since the last throttle

	// The gate.
	state       ratelimit.State
	ceiling     float64
	pausedUntil time.Time
	allowed     time.Time        // the token bucket, as its theoretical arrival time
	due         []breaker.Result // tickets whose turn has come
	busy        int
	knocking    bool

	run run
}

// simulate runs for a length of time. Equal seeds give equal runs.
func simulate(s ratelimit.Settings, site site, length time.Duration, seed uint64) run {
	f := &fleet{site: site, ceiling: s.Ceiling, random: rand.New(rand.NewPCG(seed, 1))}
	f.start = epoch.Add(f.upTo(time.Hour))
	f.now, f.observed = f.start, f.start
	f.pace = ratelimit.NewPace(s, ratelimit.Snapshot{}, f.now)
	f.circuit = breaker.New(breaker.Settings{Failures: 5, Ratio: 0.5, Successes: 3, Cooldown: second, MaxCooldown: 5 * time.Minute})
	f.run.seconds = make([]tally, length/second+1)
	f.schedule()
	for end := f.start.Add(length); f.agenda[0].at.Before(end); {
		e := heap.Pop(&f.agenda).(event)
		f.now = e.at
		e.do()
	}
	return f.run
}

func (f *fleet) upTo(d time.Duration) time.Duration {
	return time.Duration(f.random.Int64N(int64(d)))
}

func (f *fleet) at(t time.Time, do func()) { heap.Push(&f.agenda, event{t, do}) }

func (f *fleet) schedule() {
	f.state = f.pace.State(f.now)
	if f.state.PausedUntil.After(f.pausedUntil) {
		f.pausedUntil = f.state.PausedUntil
	}
	f.run.cuts += len(f.pace.Changes())
	room := f.state.Concurrency + int(f.throughput*lookahead.Seconds())
	if f.throttling {
		room = f.state.Concurrency
	}
	probe := f.circuit.State(f.now) != breaker.Closed
	if probe {
		room = 1
	}
	for f.outstanding < room {
		turn := f.pace.Next(f.now)
		if turn.Before(f.circuit.NextProbe()) {
			turn = f.circuit.NextProbe()
		}
		if wake := turn.Add(-lookahead); wake.After(f.now) {
			if !f.alarm.After(f.now) || wake.Before(f.alarm) {
				f.alarm = wake
				f.at(wake, f.schedule)
			}
			return
		}
		f.pace.Take(turn, f.circuit.Share(turn), f.random.Float64())
		f.outstanding++
		ticket := breaker.Result{Generation: f.circuit.Generation(), Probe: probe}
		f.at(turn.Add(f.upTo(2*ms)), func() { f.due = append(f.due, ticket); f.admit() })
	}
}

// admit passes the tickets that are due through the gate.
func (f *fleet) admit() {
	for ; len(f.due) > 0; f.due = f.due[1:] {
		if f.now.Before(f.pausedUntil) || f.due[0].Generation != f.circuit.Generation() {
			f.report(f.pace.Cancel)
			continue
		}
		if f.busy >= f.state.Concurrency {
			return
		}
		gap := time.Duration(float64(second) / min(1.05*f.state.Rate, f.ceiling))
		if free := f.allowed.Add(-gap - 20*ms); free.After(f.now) {
			if !f.knocking {
				f.knocking = true
				f.at(free, func() { f.knocking = false; f.admit() })
			}
			return
		}
		if f.allowed.Before(f.now) {
			f.allowed = f.now
		}
		f.allowed = f.allowed.Add(gap)
		f.send(f.due[0])
	}
}

func (f *fleet) send(ticket breaker.Result) {
	f.busy++
	sent := f.now
	f.at(sent.Add(f.upTo(ms)), func() {
		o := f.site(request{at: f.now, since: f.now.Sub(f.start), random: f.random})
		o.Sent, o.Received = sent, f.now.Add(o.Latency)
		f.run.seconds[f.now.Sub(f.start)/second].add(o)
		f.at(o.Received, func() { f.receive(ticket, o) })
	})
}

func (f *fleet) receive(ticket breaker.Result, o ratelimit.Observation) {
	wait := o.Wait
	if wait == 0 && o.Signal == ratelimit.Throttle {
		wait = f.state.BarePause
	}
	if until := f.now.Add(wait); until.After(f.pausedUntil) {
		f.pausedUntil = until
	}
	f.busy--
	f.admit()
	f.report(func() {
		f.throughput = f.throughput/(1+f.now.Sub(f.observed).Seconds()) + 1
		f.observed = f.now
		f.pace.Observe(o)
		f.throttling = o.Signal == ratelimit.Throttle || f.throttling && o.Signal != ratelimit.Success
		if o.Signal == ratelimit.Throttle {
			return
		}
		ticket.Failed = o.Signal != ratelimit.Success
		if change, moved := f.circuit.Record(ticket, f.now); moved && change.To == breaker.Open {
			f.run.openings++
		}
	})
}

// report takes a ticket's ending to the scheduler.
func (f *fleet) report(tell func()) {
	f.at(f.now.Add(10*ms+f.upTo(20*ms)), func() {
		f.outstanding--
		tell()
		f.schedule()
		f.admit()
	})
}

type event struct {
	at time.Time
	do func()
}

// agenda is a heap of events, the earliest first.
type agenda []event

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at.Before(a[j].at) }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)        { *a = append(*a, e.(event)) }

func (a *agenda) Pop() any {
	e := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return e
}
