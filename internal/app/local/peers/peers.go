// Package peers makes one client of the runs and proxies that use a state folder at the same time.
//
// Each is a fleet with a Redis of its own, which ends with it. So what they share is kept in files,
// where it outlives whichever of them ends or is killed, and no process has to serve the others.
// A request passes this gate before its own fleet's.
//
// A process that is alone keeps its records in memory and refuses nothing, so that it pays for no
// file. When it sees another, it writes them out, and from then on goes by the files.
package peers

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	lookEvery = 100 * time.Millisecond
	// handOverTime is how long a newcomer waits for a process that was alone to write its records out.
	handOverTime = 2 * time.Second
)

// A Gate is one process's side of the shared limits. It is safe for concurrent use.
type Gate struct {
	folder *folder
	log    *slog.Logger
	now    func() time.Time
	stop   func() // ends the goroutine that looks for the others

	mu           sync.Mutex
	shared       bool            // the records are in the folder
	live         map[string]bool // the other members
	lookedAt     time.Time       // when those were last listed
	sources      map[string]*source
	held         map[string]route // by the name of a request that has a slot
	unsaved      map[*place]bool  // those whose records lack a change
	sentByOthers map[string]int   // by source, since the last Exchange
	warned       bool
}

// Join makes this process one of those that use the folder dir. The caller must call Close.
func Join(dir string, log *slog.Logger) (*Gate, error) { return join(dir, log, time.Now) }

func join(dir string, log *slog.Logger, now func() time.Time) (*Gate, error) {
	f, err := joinFolder(dir)
	if err != nil {
		return nil, err
	}
	g := &Gate{
		folder: f, log: log, now: now, lookedAt: now(),
		sources: map[string]*source{}, held: map[string]route{}, unsaved: map[*place]bool{},
	}
	for deadline := time.Now().Add(handOverTime); ; time.Sleep(lookEvery / 10) {
		allShare := g.look()
		if allShare || !time.Now().Before(deadline) {
			break
		}
	}
	g.stop = background.Start(context.Background(), func(ctx context.Context) {
		for clock.Sleep(ctx, lookEvery) {
			g.look()
		}
	})
	return g, nil
}

// Close frees this process's slots, and lifts its limits from the others.
func (g *Gate) Close() error {
	g.stop()
	return g.folder.leave()
}

// look finds who else is running, and reports whether all of them go by the files.
func (g *Gate) look() (allShare bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	others, allShare, err := g.folder.others()
	if errors.Is(err, errBusy) && g.now().Sub(g.lookedAt) >= frozenAfter {
		err = errStuck
	}
	if err != nil {
		g.warn(err)
		return false
	}
	g.live, g.lookedAt = others, g.now()
	if len(others) > 0 && !g.shared {
		g.shared = true
		for _, s := range g.sources {
			for _, p := range s.places {
				g.unsaved[p] = true
			}
		}
	}
	for p := range g.unsaved {
		saved := g.update(route{p}, nil)
		if !saved {
			return false
		}
	}
	g.warn(g.folder.beat(g.shared))
	return allShare
}

// warn logs the first error that is more than a moment's contention for the lock.
func (g *Gate) warn(err error) {
	if err != nil && !g.warned && !errors.Is(err, errBusy) {
		g.warned = true
		g.log.Warn("cannot share limits with other runs; while there are any, requests wait", "error", err)
	}
}

// Exchange takes this fleet's new limits. It returns how many requests the others have sent to each of
// its sources since the last call.
func (g *Gate) Exchange(o dispatch.Orders) (sentByOthers map[string]int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range o.Drop {
		delete(g.sources, name)
	}
	for _, t := range o.Tune {
		s := g.sources[t.Source]
		if s == nil {
			s = newSource(t.Source)
			g.sources[t.Source] = s
		}
		s.limits, s.groups = t.Limits, strings.Fields(t.Groups)
		slices.Sort(s.groups)
		if t.Spent != nil {
			s.spent = t.Spent
		}
		g.pause(s, t.PausedUntil)
	}
	sentByOthers, g.sentByOthers = g.sentByOthers, nil
	return sentByOthers
}

// Pause silences a source for wait, or for its own bare pause if wait is 0.
func (g *Gate) Pause(sourceName string, wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.sources[sourceName]; s != nil {
		if wait <= 0 {
			wait = s.limits.BarePause
		}
		g.pause(s, g.now().Add(wait))
	}
}

func (g *Gate) pause(s *source, until time.Time) {
	if !until.After(clock.Later(s.pausedUntil, g.now())) {
		return
	}
	s.pausedUntil = until
	for _, p := range s.places {
		g.update(route{p}, nil)
	}
}

// Acquire takes a turn and a slot for the named request to a URL of a source, or says why not. With no
// URL, the request goes where the source's last one did.
func (g *Gate) Acquire(name, sourceName, url string) (stop *ticket.Stop) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.sources[sourceName]
	if s == nil || g.held[name] != nil { // the fleet's own gate refuses the one, and has seen the other
		return nil
	}
	r, now := s.routeTo(url), g.now()
	if r == nil {
		return nil
	}
	for _, groupName := range s.groups {
		if group := g.sources[groupName]; group != nil {
			r = append(r, group.place(groupName))
		}
	}
	saved := g.update(r, func(records []*record) {
		if g.shared {
			stop = g.ask(r, records, now)
		}
		if stop == nil {
			g.take(name, r, records, now)
		}
	})
	if !saved {
		g.free(name)
		return &ticket.Stop{Cause: ticket.Full}
	}
	return stop
}

// ask returns the stop of the first record that refuses, and leaves the route in the lines up to that one.
// So a host that must wait keeps nobody from its group's turns. And since all processes meet the records
// in one order, no two can each be waiting for the other to go first.
func (g *Gate) ask(r route, records []*record, now time.Time) *ticket.Stop {
	for i, rec := range records {
		if stop := rec.refusal(g.folder.id, now); stop != nil {
			for _, p := range r[:i+1] {
				p.wait(now, stop.Until)
			}
			return stop
		}
	}
	return nil
}

func (g *Gate) take(name string, r route, records []*record, now time.Time) {
	g.held[name] = r
	for i, rec := range records {
		rec.count(g.folder.id, now)
		r[i].took(now, rec.Sent)
	}
}

// Release frees a request's slot, if it has one, and counts the bytes that came in the time that it took.
func (g *Gate) Release(name string, bytes int64, took time.Duration) {
	g.end(name, func(rec *record) { rec.countBytes(g.folder.id, g.now(), bytes, took) })
}

// Cancel is Release for a request that was not sent after all. It gives back its share of the volume.
// Its turn is lost, which errs only toward a slower pace.
func (g *Gate) Cancel(name string) { g.end(name, (*record).uncount) }

// end frees a request's slot, if it has one, and makes a change to each record that it passed.
func (g *Gate) end(name string, change func(*record)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.free(name)
	if r == nil {
		return
	}
	g.update(r, func(records []*record) {
		for _, rec := range records {
			change(rec)
		}
	})
}

func (g *Gate) free(name string) route {
	r := g.held[name]
	delete(g.held, name)
	for _, p := range r {
		p.busy--
	}
	return r
}

// update brings a route's records up to date with what this process knows, around a change, which may be
// nil. If it reports false, the folder could not be had, and the next look tries again without the change.
func (g *Gate) update(r route, change func([]*record)) (saved bool) {
	apply := func(records []*record) {
		g.merge(r, records)
		if change != nil {
			change(records)
			g.merge(r, records)
		}
	}
	if !g.shared {
		apply(r.ownRecords())
		return true
	}
	err := g.folder.edit(r.keys(), apply)
	g.warn(err)
	for _, p := range r {
		if err != nil {
			g.unsaved[p] = true
		} else {
			delete(g.unsaved, p)
		}
	}
	return err == nil
}

func (g *Gate) hasEnded(id string) bool {
	return id != g.folder.id && !g.live[id] && !g.folder.isRunning(id)
}

// merge writes this process's side into the records, and counts what the others have sent meanwhile.
func (g *Gate) merge(r route, records []*record) {
	now, others := g.now(), map[string]int{}
	for i, rec := range records {
		p := r[i]
		rec.dropMembers(g.hasEnded)
		p.writeTo(rec, g.folder.id)
		if sent := p.catchUp(rec.Sent, now); sent > others[p.source.name] { // a source's records count the same requests
			others[p.source.name] = sent
		}
	}
	for name, sent := range others {
		if g.sentByOthers == nil {
			g.sentByOthers = map[string]int{}
		}
		g.sentByOthers[name] += sent
	}
}
