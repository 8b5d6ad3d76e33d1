package simulation

import (
	"slices"
	"sync"
	"time"
)

const (
	rateWindow = 3 * time.Second
	// publishing is how long a wait may take from the site to the gate.
	publishing = 6 * latency
	// callTimeout is how long a call that a fault has caught can hold up those behind it.
	callTimeout = 3500 * time.Millisecond
	// staleTurn is how old a turn at the gate may be when its request is sent.
	staleTurn = time.Second
)

// A wait is one Retry-After.
type wait struct {
	to           *process
	given, until time.Time
}

// A watch checks the promises that a site can see, as each request arrives.
type watch struct {
	world *world

	mu       sync.Mutex
	inFlight int
	arrivals []time.Time // in the last rateWindow
	waits    []wait
	unsaved  int // requests since the store should have been missed
}

func (s *watch) arrive(sender *process, url string) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight++
	s.checkLimits(url)
	s.checkWaits(sender, url)
	s.checkOutages(sender, url)
	if _, kind := jobAndKind(url); kind == privatePage {
		s.world.broke(refusalHolds, "robots.txt forbids %s", url)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight--
	}
}

func (s *watch) checkLimits(url string) {
	if s.inFlight > concurrency {
		s.world.broke(oneClient, "with %s, %d requests are in flight", url, s.inFlight)
	}
	s.arrivals = append(slices.DeleteFunc(s.arrivals, func(at time.Time) bool { return time.Since(at) >= rateWindow }), time.Now())
	// One more for the bucket's burst, and one for a turn that was given before the window.
	if most := int(rate*rateWindow.Seconds()) + 2; len(s.arrivals) > most {
		s.world.broke(oneClient, "with %s, %d requests came within %s", url, len(s.arrivals), rateWindow)
	}
}

func (s *watch) checkWaits(sender *process, url string) {
	s.waits = slices.DeleteFunc(s.waits, func(w wait) bool { return !time.Now().Before(w.until) })
	grace := publishing
	if sender.cannotPublish.within(staleTurn) || sender.storeSlow.within(staleTurn) || s.world.disk.hung.within(staleTurn) {
		grace += staleTurn
	}
	for _, w := range s.waits {
		if time.Since(w.given) > grace {
			s.world.broke(neverEarly, "%s was asked for %s before the end of the wait given at %s", url, time.Until(w.until), s.world.clock(w.given))
		}
	}
}

func (s *watch) checkOutages(sender *process, url string) {
	w := s.world
	if away := max(w.redis.down.lasted(), w.redis.frozen.lasted(), sender.redisCut.lasted()); away > staleTurn+publishing {
		w.broke(noFetching, "%s has been without Redis for %s, and asked for %s", sender.name, away, url)
	}

	// The fleet learns of the store's failure from its next save, and released tickets are good for two seconds.
	// A site that was quiet then gets the requests from whose bodies the fleet learns it.
	noticing := 4 * time.Second
	if w.disk.remote {
		noticing += 10 * time.Second
	}
	away := max(w.disk.down.lasted(), w.disk.full.lasted())
	if away <= noticing {
		s.unsaved = 0
		return
	}
	s.unsaved++
	if s.unsaved > rate*int(noticing.Seconds()) {
		w.broke(noFetching, "the store has failed for %s, and the requests go on with %s", away, url)
	}
}

// askToWait holds the fleet to a wait, if the worker that hears it can pass it on.
func (s *watch) askToWait(to *process, d time.Duration) {
	s.world.note("%s is told to wait", to.name)
	if to.dead.Load() || to.cannotPublish.within(callTimeout) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waits = append(s.waits, wait{to, time.Now(), time.Now().Add(d)})
}

func (s *watch) excuse(matches func(wait) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waits = slices.DeleteFunc(s.waits, matches)
}
